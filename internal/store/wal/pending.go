package wal

import (
	"iter"
	"slices"
)

// queuedOf yields the parts of entries that are stored and not done. The caller holds l.mu.
func (l *Log) queuedOf(entries []entry) iter.Seq[entry] {
	return func(yield func(entry) bool) {
		for _, e := range entries {
			s := l.segments[e.key]
			if s == nil {
				continue
			}
			for gap := range s.done.gaps(interval{e.from, min(e.to, s.end.event)}) {
				if !yield(entry{e.key, gap}) {
					return
				}
			}
		}
	}
}

// hidePending keeps the puts that a start found unfinished from the reader.
func (l *Log) hidePending() {
	for _, p := range l.streams.pending {
		l.unfinished = append(l.unfinished, p.note)
		for e := range l.queuedOf(p.events) {
			l.segments[e.key].loaded.add(e.interval)
		}
	}
}

// show offers a settled put to takers. The caller holds l.mu.
func (l *Log) show(p *pending) {
	if p.runs == nil {
		for e := range l.queuedOf(p.events) {
			s := l.segments[e.key]
			s.deleted = s.keptOpen // If the file is gone, the reader has yet to count these.
			l.unload(s, firstRecord, e.interval)
		}
	}
	for i, r := range p.runs {
		if len(l.unread) == 0 && l.cache.hasRoom() || r.segment.onlyInMemory() {
			l.cache.restore(p.runs[i : i+1])
		} else {
			l.unload(r.segment, r.record, r.interval())
			r.batch.Release()
		}
	}
}

// unload leaves events to the reader, who finds them from that record on. The caller holds l.mu.
func (l *Log) unload(s *segment, record position, events interval) {
	i, found := slices.BinarySearchFunc(l.unread, s, (*segment).compare)
	if !found {
		l.unread = slices.Insert(l.unread, i, s)
	}
	// Only events that are due first undo the read under way. Or puts that never pause would keep any from ending.
	if i == 0 && (!found || record.offset <= s.next.offset) {
		l.evictions++
	}
	if record.offset < s.next.offset {
		s.next = record
	}
	s.loaded.remove(events)
}

// abandonPending gives back the puts that wait for a commit. They also stay on disk, for the next start to settle.
func (l *Log) abandonPending() {
	var all []*pending
	l.locked(func() { all = slices.Clone(l.streams.pending) })
	for _, p := range all {
		for _, r := range p.runs {
			r.batch.Release()
		}
		if p.settle != nil {
			l.workers.Call(func() { p.settle(0) })
		}
	}
}
