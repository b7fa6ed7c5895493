package wal

import (
	"errors"
	"math"
	"path/filepath"
	"slices"

	"flume-agent/flume"
)

// An event's series is its segment's origin. Its number there has the segment's number above its own 32 bits.
const eventBits = 32

func (s *segment) rangeOf(events interval) flume.Range {
	base := s.number << eventBits
	return flume.Range{Series: uint64(s.origin), From: base + uint64(events.from), To: base + uint64(events.to)}
}

// locate returns nil for events that no segment has. The caller holds l.mu.
func (l *Log) locate(r flume.Range) (*segment, interval) {
	number := r.From >> eventBits
	s := l.segments[r.Series+number]
	if s == nil || s.number != number || r.To>>eventBits != number || r.To < r.From {
		return nil, interval{}
	}
	return s, interval{int(r.From & math.MaxUint32), int(r.To & math.MaxUint32)}
}

// AppendRanges adds the events' identities to dst.
func (e *Lease) AppendRanges(dst flume.Ranges) flume.Ranges {
	for _, r := range e.runs {
		dst = dst.Add(r.segment.rangeOf(r.interval()))
	}
	return dst
}

// Dir implements queue.Log.
func (l *Log) Dir() string { return filepath.Dir(l.checkpoint.path) }

// Holds implements queue.Log.
func (l *Log) Holds(ranges flume.Ranges) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return !slices.ContainsFunc(ranges, func(r flume.Range) bool {
		s, events := l.locate(r)
		return s == nil || s.deleted || events.to > s.end.event || s.done.lacks(events) < events.len()
	})
}

// Commit implements queue.Log.
func (l *Log) Commit(ranges flume.Ranges) { l.dropRepeats(l.withhold(ranges)) }

// Withhold implements queue.Log.
func (l *Log) Withhold(ranges flume.Ranges) { l.withhold(ranges) }

// withhold makes those of the events that nobody has count as loaded, and returns them.
func (l *Log) withhold(ranges flume.Ranges) (withheld []entry) {
	l.locked(func() {
		for _, r := range ranges {
			s, events := l.locate(r)
			if s == nil || s.done.covers(events) {
				continue
			}
			l.unloadCache()
			for _, gap := range slices.Collect(s.loaded.gaps(interval{events.from, min(events.to, s.end.event)})) {
				s.loaded.add(gap)
				withheld = append(withheld, entry{s.key(), gap})
			}
		}
		l.announce()
	})
	return withheld
}

// unloadCache leaves only leased and pending events loaded. The caller holds l.mu.
func (l *Log) unloadCache() {
	cached := l.cache.runs
	l.cache = cache{}
	for _, r := range cached {
		if r.segment.onlyInMemory() {
			l.cache.push(r)
		} else {
			l.unload(r.segment, r.record, r.interval())
			r.batch.Release()
		}
	}
}

// dropRepeats removes events that count as loaded and are not in memory, and returns their number.
func (l *Log) dropRepeats(entries []entry) (events int) {
	if len(entries) == 0 {
		return 0
	}
	l.record(entries...)
	l.locked(func() {
		for _, e := range entries {
			l.markDone(l.segments[e.key], e.interval)
			events += e.len()
		}
	})
	l.removed(events)
	l.report.repeats.Add(int64(events))
	return events
}

var errNoCheckpoint = errors.New("the checkpoint is missing")

// Sync implements queue.Log.
func (l *Log) Sync() error {
	marks := l.presentLowMarks()
	if err := l.checkpoint.flush(); err != nil {
		return err
	}
	if l.checkpoint.missing() {
		return errNoCheckpoint
	}
	l.locked(func() { l.lowMarks = marks })
	return nil
}

func (l *Log) presentLowMarks() map[uint64]uint64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	marks := map[uint64]uint64{}
	for _, s := range l.segments {
		delivered := interval{}
		if len(s.done) > 0 && s.done[0].from == 0 {
			delivered = s.done[0]
		}
		r := s.rangeOf(delivered)
		if mark, ok := marks[r.Series]; !ok || r.To < mark {
			marks[r.Series] = r.To
		}
	}
	if _, ok := marks[uint64(l.origin)]; !ok {
		marks[uint64(l.origin)] = (l.summary.through + 1) << eventBits
	}
	return marks
}

// LowMark implements queue.Log.
func (l *Log) LowMark(series uint64) (mark uint64) {
	l.locked(func() { mark = l.lowMarks[series] })
	return mark
}
