package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"flume-agent/flume"
)

// delivery is one Send. It knows events by their index.
type delivery struct {
	*Producer
	events    []flume.Event
	placement Placement
	failed    flume.EventErrors
}

// sendSplit sends events, and then in halves those that were refused: a broker
// refuses a whole record batch for one bad record. It reports whether there was
// no such record, so that it was the batch's size.
func (d *delivery) sendSplit(ctx context.Context, indexes []int) (tooMany bool) {
	before := len(d.failed)
	refused, cause := d.flush(ctx, indexes)
	switch len(refused) {
	case 0:
	case 1:
		if isTooLarge(cause) {
			cause = fmt.Errorf("%w: it has %d bytes", ErrTooLarge, d.events[refused[0]].Bytes())
		}
		d.fail(refused[0], cause, true)
	default:
		d.sendSplit(ctx, refused[:len(refused)/2])
		d.sendSplit(ctx, refused[len(refused)/2:])
	}
	return isTooLarge(cause) && len(d.failed) == before
}

func (d *delivery) fail(index int, err error, rejected bool) {
	d.failed = append(d.failed, flume.EventError{Index: index, Err: err, Rejected: rejected})
}

// flush sends events once. It returns those that may have been refused for a neighbour's fault, and one's error.
func (d *delivery) flush(ctx context.Context, indexes []int) (refused []int, cause error) {
	if ctx.Err() != nil {
		for _, i := range indexes {
			d.fail(i, context.Cause(ctx), false)
		}
		return nil, nil
	}
	failures := d.produce(ctx, indexes)
	if len(failures) == 0 {
		return nil, nil
	}
	for _, i := range indexes {
		r := &d.records[i]
		switch err := failures[r]; {
		case err == nil:
		case r.Partition == missingPartition:
			d.fail(i, fmt.Errorf("%w in the topic %s", ErrPartition, r.Topic), true)
		case isTooLarge(err) || isBadRecord(err):
			refused, cause = append(refused, i), err
		case ctx.Err() != nil:
			d.fail(i, context.Cause(ctx), false)
		default:
			d.fail(i, fmt.Errorf("writing to the topic %s: %w", r.Topic, err), false)
		}
	}
	return refused, cause
}

// produce returns only when franz-go has let go of every record, since they share the events' memory.
func (d *delivery) produce(ctx context.Context, indexes []int) map[*kgo.Record]error {
	failures := map[*kgo.Record]error{}
	var answers sync.WaitGroup
	answer := func(r *kgo.Record, err error) { // franz-go calls it from one goroutine at a time.
		if err != nil {
			failures[r] = err
		}
		answers.Done()
	}
	d.encoder.reset()
	d.partitioner.round.Add(1)
	answers.Add(len(indexes))
	for _, i := range indexes {
		if err := d.encoder.encode(&d.records[i], &d.events[i], d.placement); err != nil {
			d.fail(i, err, true)
			answers.Done()
			continue
		}
		d.client.Produce(context.Background(), &d.records[i], answer)
	}
	if d.client.Flush(ctx) != nil {
		d.Close()
	}
	answers.Wait()
	return failures
}

func isTooLarge(err error) bool { return isAny(err, kerr.MessageTooLarge, kerr.RecordListTooLarge) }

// isBadRecord covers such faults as no key for a compacted topic, or a time too far from the broker's.
func isBadRecord(err error) bool {
	return isAny(err, kerr.InvalidRecord, kerr.InvalidTimestamp, kerr.CorruptMessage)
}

func isAny(err error, targets ...error) bool {
	return slices.ContainsFunc(targets, func(target error) bool { return errors.Is(err, target) })
}
