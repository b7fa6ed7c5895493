package wal

import (
	"cmp"
	"slices"

	"flume-agent/internal/event"
)

const (
	// cacheBytes holds a whole group of puts while the sink works on the group before.
	cacheBytes = 9 << 20
	// eventOverhead is what an event takes in memory besides its cost.
	eventOverhead = 48
)

// run is consecutive events of one record, with a reference to their batch.
type run struct {
	segment *segment
	first   int
	batch   *event.Batch
	events  []event.Event
	bytes   int
}

func (r run) size() event.Size { return event.Size{Events: len(r.events), Bytes: r.bytes} }

func (r run) compare(other run) int {
	return cmp.Or(r.segment.compare(other.segment), cmp.Compare(r.first, other.first))
}

// cache is the events that are ready to be taken, oldest first.
type cache struct {
	runs []run
	size event.Size
}

func (c *cache) hasRoom() bool { return c.size.Bytes+c.size.Events*eventOverhead < cacheBytes }

func (c *cache) push(r run) { c.runs, c.size = append(c.runs, r), c.size.Plus(r.size()) }

// restore puts back the runs of a lease.
func (c *cache) restore(runs []run) {
	for _, r := range runs {
		c.push(r)
	}
	slices.SortFunc(c.runs, run.compare)
}

// take removes the oldest events, up to limit but at least one, and appends them to dst.
func (c *cache) take(dst []run, limit event.Size) ([]run, event.Size) {
	var taken event.Size
	for len(c.runs) > 0 {
		oldest := &c.runs[0]
		if taken.Plus(oldest.size()).Within(limit) || taken.Events == 0 && len(oldest.events) == 1 {
			dst, taken = append(dst, *oldest), taken.Plus(oldest.size())
			*oldest, c.runs = run{}, c.runs[1:]
			continue
		}
		part := event.Fit(oldest.events, limit.Minus(taken))
		if taken.Events+part.Events == 0 {
			part = event.SizeOf(oldest.events[:1])
		}
		if part.Events > 0 {
			dst, taken = append(dst, oldest.cut(part)), taken.Plus(part)
		}
		break
	}
	c.size = c.size.Minus(taken)
	return dst, taken
}

// cut splits off the first events.
func (r *run) cut(part event.Size) run {
	front := run{r.segment, r.first, r.batch.Retain(), r.events[:part.Events], part.Bytes}
	r.first, r.events, r.bytes = r.first+part.Events, r.events[part.Events:], r.bytes-part.Bytes
	return front
}

func (c *cache) drop() {
	for _, r := range c.runs {
		r.batch.Release()
	}
	*c = cache{}
}
