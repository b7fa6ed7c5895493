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
	l.enqueue(put{share: &queue.Share{Note: note}, settle: func(int) { done() }})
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
	var voided []entry
	l.locked(func() {
		for _, p := range l.streams.pending {
			if p.note.Stream == first.Stream && p.note.Version >= first.Version {
				voided = slices.AppendSeq(voided, l.queuedOf(p.events))
			}
		}
	})
	if events := l.dropRepeats(voided); events > 0 {
		l.report.log.Info("dropped puts that a crash left unfinished; their source sends them again",
			zap.String("source", first.Source), zap.Int("events", events))
	}
	l.flushCheckpoint()
}
