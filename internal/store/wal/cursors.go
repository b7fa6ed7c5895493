package wal

import (
	"maps"
	"slices"

	"go.uber.org/zap"

	"flume-agent/internal/store/queue"
)

// ID implements queue.Log.
func (l *Log) ID() uint64 { return l.id }

// Settle implements queue.Log.
func (l *Log) Settle(note queue.Note, done func()) {
	if note.Kind == queue.End {
		l.warnOfKept(note.Stream)
	}
	l.enqueue(put{share: &queue.Share{Note: note}, settle: func(int) { done() }})
}

func (l *Log) warnOfKept(stream queue.Stream) {
	events := 0
	for _, e := range l.pendingEvents(queue.Note{Stream: stream}) {
		events += e.len()
	}
	if events > 0 {
		l.report.log.Warn("delivering puts that were left unfinished; their source may repeat them",
			zap.String("source", stream.Source), zap.Int("events", events))
	}
}

// pendingEvents returns the queued events of a stream's pending puts, from first on.
func (l *Log) pendingEvents(first queue.Note) (events []entry) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, p := range l.streams.pending {
		if p.note.Stream == first.Stream && p.note.Version >= first.Version {
			events = slices.AppendSeq(events, l.queuedOf(p.events))
		}
	}
	return events
}

// Committed implements queue.Log.
func (l *Log) Committed(source string) (commit queue.Note) {
	l.locked(func() {
		if s := l.streams.sources[source]; s != nil {
			commit = s.committed
		}
	})
	return commit
}

// Cursors implements queue.Log.
func (l *Log) Cursors(source string) (notes []queue.Note) {
	l.locked(func() {
		if s := l.streams.sources[source]; s != nil {
			notes = slices.AppendSeq(make([]queue.Note, 0, len(s.cursors)), maps.Values(s.cursors))
		}
	})
	return notes
}

// Forget implements queue.Log.
func (l *Log) Forget(notes []queue.Note) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, note := range notes {
		if s := l.streams.sources[note.Source]; s != nil && s.cursors[note.Cursor.Key].Version == note.Version {
			delete(s.cursors, note.Cursor.Key)
		}
	}
}

// KeepOnly implements queue.Log.
func (l *Log) KeepOnly(sources []string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	maps.DeleteFunc(l.streams.sources, func(name string, _ *source) bool { return !slices.Contains(sources, name) })
}

// Unfinished implements queue.Log.
func (l *Log) Unfinished() []queue.Note { return l.unfinished }

// Void implements queue.Log.
func (l *Log) Void(first queue.Note) {
	if events := l.dropRepeats(l.pendingEvents(first)); events > 0 {
		l.report.log.Info("dropped puts that a crash left unfinished; their source sends them again",
			zap.String("source", first.Source), zap.Int("events", events))
	}
	l.flushCheckpoint()
}
