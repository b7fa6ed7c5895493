package wal

import (
	"slices"

	"flume-agent/internal/store/queue"
)

// streams is what the notes so far add up to. The writer and a start's replay build it alike.
type streams struct {
	sources map[string]*source
	// pending is the puts that are not committed, oldest first. Only the last can still get events.
	pending []*pending
}

type source struct {
	committed queue.Note
	cursors   map[string]queue.Note
}

// pending is a put whose events count as loaded, so that neither the reader nor a taker finds them.
type pending struct {
	note    queue.Note
	events  []entry
	missing int

	// A put of this process keeps its events in memory. It has settle once all of them are stored.
	runs   []run
	settle func(stored int)
}

func (p *pending) stored() (events int) {
	for _, e := range p.events {
		events += e.len()
	}
	return events
}

func (t *streams) source(name string) *source {
	if t.sources[name] == nil {
		t.sources[name] = &source{cursors: map[string]queue.Note{}}
	}
	return t.sources[name]
}

// addNote takes a stored note, and returns the puts that it settles.
func (t *streams) addNote(note queue.Note, events int) []*pending {
	switch note.Kind {
	case queue.Single, queue.Prepare:
		t.pending = append(t.pending, &pending{note: note, missing: events})
		return nil
	case queue.Commit:
		return t.commit(note)
	default:
		return t.remove(func(p *pending) bool { return p.note.Stream == note.Stream })
	}
}

// open returns the put that still lacks events, or nil.
func (t *streams) open() *pending {
	if last := len(t.pending) - 1; last >= 0 && t.pending[last].missing > 0 {
		return t.pending[last]
	}
	return nil
}

// addEvents takes stored events of the open put, and returns the puts that they settle.
func (t *streams) addEvents(p *pending, events entry) []*pending {
	p.events, p.missing = append(p.events, events), p.missing-events.len()
	if p.missing == 0 && p.note.Kind == queue.Single {
		return t.commit(p.note)
	}
	return nil
}

func (t *streams) commit(upTo queue.Note) []*pending {
	s := t.source(upTo.Source)
	if upTo.Version > s.committed.Version {
		s.committed = queue.Note{Kind: queue.Commit, Stream: upTo.Stream, Version: upTo.Version}
	}
	settled := t.remove(func(p *pending) bool { return p.note.Stream == upTo.Stream && p.note.Version <= upTo.Version })
	for _, p := range settled {
		if key := p.note.Cursor.Key; key != "" && p.missing == 0 && p.note.Version > s.cursors[key].Version {
			s.cursors[key] = p.note
		}
	}
	return settled
}

func (t *streams) remove(matches func(*pending) bool) (removed []*pending) {
	t.pending = slices.DeleteFunc(t.pending, func(p *pending) bool {
		if matches(p) {
			removed = append(removed, p)
			return true
		}
		return false
	})
	return removed
}

// dropCursors follows the loss of events, so that sources send again what they still can.
func (t *streams) dropCursors() {
	for _, s := range t.sources {
		clear(s.cursors)
	}
	for _, p := range t.pending {
		p.note.Cursor.Key = ""
	}
}
