package agent

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/store/queue"
	"flume-agent/internal/store/stream"
)

// cursors is a source's flume.Cursors.
type cursors struct {
	source string

	mu sync.Mutex
	// logs is those of all the source's file channels. required is nil unless every required channel has one.
	logs, required []queue.Log
	// recovery is nil once the source has started.
	recovery *stream.Recovery
}

// follow has the cursors be those in a plan's channels.
func (c *cursors) follow(plan *sourcePlan, channels []*channelUnit, recovery *stream.Recovery) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.logs, c.required, c.recovery = logsOf(channels), nil, recovery
	required := selectFrom(channels, func(c *channelUnit) bool { return plan.requires(c.Name) })
	if logs := logsOf(required); plan.guarantee().ExactlyOnce && len(logs) == len(required) {
		c.required = logs
	}
}

func logsOf(channels []*channelUnit) (logs []queue.Log) {
	for _, c := range channels {
		if log := c.queue.Log(); log != nil {
			logs = append(logs, log)
		}
	}
	return logs
}

func (c *cursors) present() (logs, required []queue.Log, recovery *stream.Recovery) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.logs, c.required, c.recovery
}

// Kept implements flume.Cursors.
func (c *cursors) Kept() bool {
	_, required, _ := c.present()
	return required != nil
}

// Stored implements flume.Cursors.
func (c *cursors) Stored() (stored []flume.Cursor) {
	logs, _, _ := c.present()
	latest := map[string]queue.Note{}
	for _, log := range logs {
		for _, note := range log.Cursors(c.source) {
			if note.Version > latest[note.Cursor.Key].Version {
				latest[note.Cursor.Key] = note
			}
		}
	}
	for _, note := range slices.SortedFunc(maps.Values(latest), func(a, b queue.Note) int { return cmp.Compare(a.Version, b.Version) }) {
		stored = append(stored, note.Cursor)
	}
	return stored
}

// Forget implements flume.Cursors.
func (c *cursors) Forget(obsolete func(flume.Cursor) bool) {
	logs, _, _ := c.present()
	for _, log := range logs {
		log.Forget(slices.DeleteFunc(log.Cursors(c.source), func(note queue.Note) bool { return !obsolete(note.Cursor) }))
	}
}

// Unfinished implements flume.Cursors.
func (c *cursors) Unfinished() []flume.Cursor {
	if _, required, recovery := c.present(); recovery != nil {
		return recovery.Unfinished(c.source, required)
	}
	return nil
}

// Void implements flume.Cursors.
func (c *cursors) Void() {
	if _, required, recovery := c.present(); recovery != nil {
		recovery.Void(c.source, required)
	}
}

// stretch is the puts that a source makes while its required channels stay the same, across restarts of the source.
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
