package agent

import (
	"cmp"
	"maps"
	"slices"
	"sync"

	"flume-agent/flume"
	"flume-agent/internal/store/queue"
	"flume-agent/internal/store/stream"
)

// cursors is a source's flume.Cursors.
type cursors struct {
	source string

	mu sync.Mutex
	// logs is those of all the source's file channels. kept is the same, or nil if puts store no cursors.
	logs, kept []queue.Log
	// recovery is nil once the source has started.
	recovery *stream.Recovery
}

// follow has the cursors be those in a plan's channels.
func (c *cursors) follow(plan *sourcePlan, channels []*channelUnit, recovery *stream.Recovery) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.logs, c.kept, c.recovery = logsOf(channels), nil, recovery
	required := selectFrom(channels, func(c *channelUnit) bool { return plan.requires(c.Name) })
	if plan.guarantee().ExactlyOnce && len(required) > 0 && len(logsOf(required)) == len(required) {
		c.kept = c.logs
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

func (c *cursors) present() (logs, kept []queue.Log, recovery *stream.Recovery) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.logs, c.kept, c.recovery
}

// Kept implements flume.Cursors.
func (c *cursors) Kept() bool {
	_, kept, _ := c.present()
	return kept != nil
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
	if _, kept, recovery := c.present(); recovery != nil {
		return recovery.Unfinished(c.source, kept)
	}
	return nil
}

// Void implements flume.Cursors.
func (c *cursors) Void() {
	if _, kept, recovery := c.present(); recovery != nil {
		recovery.Void(c.source, kept)
	}
}
