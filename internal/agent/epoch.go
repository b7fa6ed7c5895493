package agent

import (
	"slices"
	"sync"

	"go.uber.org/zap"

	"flume-agent/internal/store/queue"
	"flume-agent/internal/store/stream"
)

// epoch is the puts that a source makes while its channels stay the same, across restarts of the source.
// A replayable source's cursor vouches for all its earlier puts, but the stream orders only those of its own epoch.
type epoch struct {
	// stream is nil unless the puts store cursors.
	stream *stream.Stream
	tally  *queue.Tally
	// earlier is the epochs before this one that were not safe when it began.
	earlier []*queue.Tally
	warn    sync.Once
}

// next returns the epoch of a source that is to go on into these logs. e is nil for a new source.
func (e *epoch) next(source string, logs []queue.Log) *epoch {
	if e != nil && e.stream != nil && e.stream.Is(source, logs) {
		return e
	}
	next := &epoch{tally: new(queue.Tally)}
	if logs != nil {
		next.stream = stream.New(source, logs)
	}
	if e != nil {
		next.earlier = selectFrom(append([]*queue.Tally{e.tally}, e.earlier...), func(t *queue.Tally) bool { return !t.Settled() || t.Failed() })
	}
	return next
}

// earlierAreSafe reports whether a cursor would skip no event of an earlier epoch. After a failed put that
// stays unknown, since only the source can tell when it has read those events again.
func (e *epoch) earlierAreSafe(log *zap.Logger) bool {
	if slices.ContainsFunc(e.earlier, func(t *queue.Tally) bool { return !t.Settled() }) {
		return false
	}
	if slices.ContainsFunc(e.earlier, (*queue.Tally).Failed) {
		e.warn.Do(func() {
			log.Warn("a channel closed with this source's events undelivered; until the agent restarts, a crash may repeat events")
		})
		return false
	}
	return true
}
