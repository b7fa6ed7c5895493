package agent

import (
	"slices"
	"sync"

	"go.uber.org/zap"

	"flume-agent/internal/store/queue"
	"flume-agent/internal/store/stream"
)

// stretch is the puts that a source makes while its channels stay the same, across restarts of the source.
// A replayable source's cursor vouches for all its earlier puts, but the stream orders only those of its own stretch.
type stretch struct {
	// stream is nil unless the puts store cursors.
	stream *stream.Stream
	tally  *queue.Tally
	// earlier is the stretches before this one that were not safe when it began.
	earlier []*queue.Tally
	warn    sync.Once
}

// next returns the stretch of a source that is to go on into these logs. s is nil for a new source.
func (s *stretch) next(source string, logs []queue.Log) *stretch {
	if s != nil && s.stream != nil && s.stream.Is(source, logs) {
		return s
	}
	next := &stretch{tally: new(queue.Tally)}
	if logs != nil {
		next.stream = stream.New(source, logs)
	}
	if s != nil {
		next.earlier = selectFrom(append([]*queue.Tally{s.tally}, s.earlier...), func(t *queue.Tally) bool { return !t.Settled() || t.Failed() })
	}
	return next
}

// earlierAreSafe reports whether a cursor would skip no event of an earlier stretch. After a failed put that
// stays unknown, since only the source can tell when it has read those events again.
func (s *stretch) earlierAreSafe(log *zap.Logger) bool {
	if slices.ContainsFunc(s.earlier, func(t *queue.Tally) bool { return !t.Settled() }) {
		return false
	}
	if slices.ContainsFunc(s.earlier, (*queue.Tally).Failed) {
		s.warn.Do(func() {
			log.Warn("a channel closed with this source's events undelivered; until the agent restarts, a crash may repeat events")
		})
		return false
	}
	return true
}
