package wal

import (
	"cmp"
	"slices"

	"flume-agent/flume"
	"flume-agent/internal/store/queue"
)

const (
	// cacheBytes holds a whole group of puts while the sink works on the group before.
	cacheBytes = 9 << 20
	// maxCacheBytes bounds what rollbacks add to that. A sink that retries a usual batch stays below it, and causes no reads.
	maxCacheBytes = 12 << 20
	// eventOverhead is what an event takes in memory besides its cost.
	eventOverhead = 48
)

// run is consecutive events of one record, with a reference to their batch.
type run struct {
	segment *segment
	// record is where the record starts, and first is the number of the run's first event.
	record position
	first  int
	batch  *flume.Batch
	events []flume.Event
	bytes  int
	putAt  queue.PutTime
}

func (r run) size() queue.Size { return queue.Size{Events: len(r.events), Bytes: r.bytes} }

func (r run) interval() interval { return interval{r.first, r.first + len(r.events)} }

// detach gives the run its own copies of its events, so that it keeps no others in memory.
func (r *run) detach() {
	copies := queue.CopyOf(r.events)
	r.batch.Release()
	r.batch, r.events = copies, copies.Events
}

func (r run) compare(other run) int {
	return cmp.Or(r.segment.compare(other.segment), cmp.Compare(r.first, other.first))
}

// cache is the events that are ready to be taken, oldest first.
type cache struct {
	runs []run
	size queue.Size
}

func (c *cache) bytes() int { return c.size.Bytes + c.size.Events*eventOverhead }

func (c *cache) hasRoom() bool { return c.bytes() < cacheBytes }

func (c *cache) push(r run) { c.runs, c.size = append(c.runs, r), c.size.Plus(r.size()) }

// restore puts back the runs of a lease, and sorts only the stretch that they fall in.
func (c *cache) restore(runs []run) {
	if len(runs) == 0 {
		return
	}
	from, _ := slices.BinarySearchFunc(c.runs, slices.MinFunc(runs, run.compare), run.compare)
	to, _ := slices.BinarySearchFunc(c.runs, slices.MaxFunc(runs, run.compare), run.compare)
	c.runs = slices.Insert(c.runs, from, runs...)
	slices.SortFunc(c.runs[from:max(from, to)+len(runs)], run.compare)
	for _, r := range runs {
		c.size = c.size.Plus(r.size())
	}
}

// dropNewest removes the last run.
func (c *cache) dropNewest() {
	last := len(c.runs) - 1
	c.runs[last].batch.Release()
	c.size = c.size.Minus(c.runs[last].size())
	c.runs = slices.Delete(c.runs, last, last+1)
}

// take removes the oldest events, up to limit but at least one, and appends them to dst.
func (c *cache) take(dst []run, limit queue.Size) ([]run, queue.Size) {
	var taken queue.Size
	for len(c.runs) > 0 {
		oldest := &c.runs[0]
		if taken.Plus(oldest.size()).Within(limit) || taken.Events == 0 && len(oldest.events) == 1 {
			dst, taken = append(dst, *oldest), taken.Plus(oldest.size())
			*oldest, c.runs = run{}, c.runs[1:]
			continue
		}
		part := queue.Fit(oldest.events, limit.Minus(taken))
		if taken.Events+part.Events == 0 {
			part = queue.SizeOf(oldest.events[:1])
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
func (r *run) cut(part queue.Size) run {
	front := run{r.segment, r.record, r.first, r.batch.Retain(), r.events[:part.Events], part.Bytes, r.putAt}
	r.first, r.events, r.bytes = r.first+part.Events, r.events[part.Events:], r.bytes-part.Bytes
	return front
}

func (c *cache) drop() {
	for _, r := range c.runs {
		r.batch.Release()
	}
	*c = cache{}
}
