package wal

import (
	"cmp"
	"io"
	"maps"
	"os"
	"slices"
	"sort"

	"flume-agent/internal/store/queue"
)

// View is queue.View for a log. It reads from the files, past the reader and the cache,
// so it finds leased events too, and reaches any event without loading those before it.
type View struct {
	log *Log
	// ahead is what is left of each segment, up to where it ended when the view was made.
	ahead []stretch
	// page is runs of one segment.
	page cache
}

type stretch struct {
	segment *segment
	at, end position
}

// View returns a view of the events that are stored now.
func (l *Log) View() *View {
	l.mu.Lock()
	defer l.mu.Unlock()
	v := &View{log: l}
	for _, s := range slices.SortedFunc(maps.Values(l.segments), (*segment).compare) {
		v.ahead = append(v.ahead, stretch{s, firstRecord, s.end})
	}
	return v
}

// Files implements queue.View.
func (v *View) Files() (files []queue.File) {
	v.log.mu.Lock()
	defer v.log.mu.Unlock()
	for _, part := range v.ahead {
		s := part.segment
		files = append(files, queue.File{Path: s.path, Bytes: s.end.offset, Events: s.end.event, Queued: s.queued()})
	}
	return files
}

// Close implements queue.View.
func (v *View) Close() { v.page.drop() }

// Next implements queue.View.
func (v *View) Next() (page queue.Page, err error) {
	v.page.drop()
	switch {
	case v.log.running.Err() != nil:
		return page, queue.ErrClosed
	case len(v.ahead) == 0:
		return page, io.EOF
	}
	part := &v.ahead[0]
	page.Unreadable, err = v.read(part)
	if part.at == part.end {
		v.ahead = v.ahead[1:]
	}
	for _, r := range v.page.runs {
		page.Events = append(page.Events, r.events...)
	}
	return page, err
}

// read fills the page. It opens the file each time, so that a view that is left waiting keeps no disk space in use.
func (v *View) read(part *stretch) (unreadable int, _ error) {
	l, s := v.log, part.segment
	queued := func(events interval) (n int) {
		l.locked(func() { n = s.done.lacks(events) })
		return n
	}
	f, release, err := v.open(s)
	if isDeleted(err) {
		return v.readCache(part), nil
	} else if err != nil {
		return 0, err
	}
	defer release()
	scan := scanner{file: f, key: s.key(), at: part.at, end: part.end}
	for ; scan.at != scan.end && v.page.size.Within(queue.PageSize); part.at = scan.at {
		step, err := scan.next(func(events interval) bool { return queued(events) > 0 })
		if err != nil {
			return unreadable, err
		}
		unreadable += queued(step.lost)
		if step.batch == nil {
			continue
		}
		record := run{
			segment: s, record: position{step.offset + step.skipped, step.events.from}, first: step.events.from,
			batch: step.batch, events: step.batch.Events, putAt: cmp.Or(queue.PutTime(step.putAt), l.opened),
		}
		var undone []interval
		l.locked(func() { undone = slices.Collect(s.done.gaps(step.events)) })
		for _, events := range undone {
			v.page.push(record.part(events))
		}
		step.batch.Release()
	}
	return unreadable, nil
}

// open shares the segment's file if that is open, since it then outlives a deletion.
func (v *View) open(s *segment) (f file, release func(), err error) {
	l := v.log
	l.locked(func() {
		if s.onlyInMemory() {
			err = os.ErrNotExist
		} else if f = s.file; f != nil {
			s.users++
		}
	})
	if f != nil || err != nil {
		return f, func() { l.release(s) }, err
	}
	f, err = l.fs.Open(s.path, os.O_RDONLY)
	return f, func() { _ = f.Close() }, err // It was only read.
}

// readCache fills the page with all that the cache has of a segment whose file is gone.
func (v *View) readCache(part *stretch) (unreadable int) {
	v.log.mu.Lock()
	defer v.log.mu.Unlock()
	rest := interval{part.at.event, part.end.event}
	for _, r := range v.log.cache.runs {
		if events := r.interval().within(rest); r.segment == part.segment && events.len() > 0 {
			v.page.push(r.part(events))
		}
	}
	part.at = part.end
	return part.segment.done.lacks(rest) - v.page.size.Events
}

// Take leases the picked events of the page, but for those that are leased, pending or done. It returns nil if that leaves none.
func (v *View) Take(picked queue.Mask) *Lease {
	var wanted intervals
	for _, r := range v.page.runs {
		at := r.first
		for length, isPicked := range picked[:len(r.events)].Runs() {
			if isPicked {
				wanted.add(interval{at, at + length})
			}
			at += length
		}
		picked = picked[len(r.events):]
	}
	if len(wanted) == 0 {
		return nil
	}
	l := v.log
	lease := &Lease{log: l}
	l.locked(func() {
		if !l.takesEnded {
			lease.runs = append(l.cache.extract(v.page.runs[0].segment, wanted), v.load(wanted)...)
			slices.SortFunc(lease.runs, run.compare)
			l.leased.Set(lease, oldestPut(lease.runs))
			l.announce()
		}
	})
	if len(lease.runs) == 0 {
		return nil
	}
	for i := range lease.runs {
		lease.runs[i].detach()
		lease.size = lease.size.Plus(lease.runs[i].size())
	}
	return lease
}

// load returns the wanted events that were on disk alone, and keeps the reader from them. The caller holds the log's mu.
func (v *View) load(wanted intervals) (runs []run) {
	for _, r := range v.page.runs {
		// A segment ends earlier once the last events of its deleted file are counted as lost.
		for _, events := range wanted.overlap(r.interval().within(r.segment.events())) {
			for _, gap := range slices.Collect(r.segment.loaded.gaps(events)) {
				r.segment.loaded.add(gap)
				runs = append(runs, r.part(gap))
			}
		}
	}
	return runs
}

// extract removes those of a segment's wanted events that are in the cache, and returns them.
func (c *cache) extract(s *segment, wanted intervals) (taken []run) {
	from := sort.Search(len(c.runs), func(i int) bool {
		return cmp.Or(c.runs[i].segment.compare(s), c.runs[i].interval().to-wanted[0].from) > 0
	})
	to, _ := slices.BinarySearchFunc(c.runs, run{segment: s, first: wanted[len(wanted)-1].to}, run.compare)
	var kept []run
	for _, r := range c.runs[from:to] {
		for gap := range wanted.gaps(r.interval()) {
			kept = append(kept, r.part(gap))
		}
		for _, events := range wanted.overlap(r.interval()) {
			taken = append(taken, r.part(events))
			c.size = c.size.Minus(taken[len(taken)-1].size())
		}
		r.batch.Release()
	}
	c.runs = slices.Replace(c.runs, from, to, kept...)
	return taken
}

// part returns some of the run's events, with another reference to their batch.
func (r run) part(events interval) run {
	r.events = r.events[events.from-r.first:][:events.len()]
	r.first, r.batch, r.bytes = events.from, r.batch.Retain(), queue.SizeOf(r.events).Bytes
	return r
}

// overlap returns the parts of within that are in the set.
func (s intervals) overlap(within interval) []interval {
	return slices.Collect(intervals(slices.Collect(s.gaps(within))).gaps(within))
}
