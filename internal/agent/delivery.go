package agent

import (
	"slices"

	"flume-agent/flume"
	"flume-agent/internal/store/queue"
)

// delivery is leased events on their way out.
type delivery struct {
	leases []queue.Lease
	// events is those of all the leases, in order.
	events []flume.Event
}

func (d *delivery) add(lease queue.Lease) {
	d.leases, d.events = append(d.leases, lease), lease.AppendTo(d.events)
}

func (d *delivery) empty() bool { return len(d.leases) == 0 }

func (d *delivery) size() (size queue.Size) {
	for _, lease := range d.leases {
		size = size.Plus(lease.Size())
	}
	return size
}

// split moves the picked events to a delivery of their own.
func (d *delivery) split(picked queue.Mask) *delivery {
	all, other := slices.Clone(d.leases), new(delivery)
	d.reset()
	for _, lease := range all {
		mask := picked[:lease.Size().Events]
		picked = picked[len(mask):]
		if slices.Contains(mask, true) {
			other.add(lease.Split(mask))
		}
		if lease.Size().Events > 0 {
			d.add(lease)
		}
	}
	return other
}

// keep leaves in d the first events that are within limit, and at least one. It returns the others, or nil.
func (d *delivery) keep(limit queue.Size) (rest *delivery) {
	kept := max(queue.Fit(d.events, limit).Events, 1)
	if kept >= len(d.events) {
		return nil
	}
	picked := make(queue.Mask, len(d.events))
	for i := range kept {
		picked[i] = true
	}
	rest = d.split(picked)
	*d, *rest = *rest, *d
	return rest
}

// absorb moves all of other's events to d.
func (d *delivery) absorb(other *delivery) {
	d.leases, d.events = append(d.leases, other.leases...), append(d.events, other.events...)
	other.reset()
}

func (d *delivery) commit(from *channelUnit) {
	for _, lease := range d.leases {
		from.counters.TakeSuccess.Add(int64(lease.Size().Events))
		from.counters.BytesOut.Add(lease.Size().Content())
		lease.Commit()
	}
	d.reset()
}

// rollback goes from the newest lease to the oldest, so that each goes to the front of its queue.
func (d *delivery) rollback() {
	for _, lease := range slices.Backward(d.leases) {
		lease.Rollback()
	}
	d.reset()
}

func (d *delivery) reset() {
	clear(d.leases)
	clear(d.events)
	d.leases, d.events = d.leases[:0], d.events[:0]
}
