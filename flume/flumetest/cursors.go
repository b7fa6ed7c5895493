package flumetest

import (
	"slices"
	"sync"

	"flume-agent/flume"
)

// Cursors is a flume.Cursors in memory. The zero value is that of a source without file channels.
// To stand for a file channel, set Keep, and give it to an [Output] and to the rig of each instance.
type Cursors struct {
	Keep bool
	// Torn is what Unfinished returns, and Voided says whether Void was called.
	Torn   []flume.Cursor
	Voided bool

	mu     sync.Mutex
	stored []flume.Cursor
}

// Kept implements flume.Cursors.
func (c *Cursors) Kept() bool { return c.Keep }

// Store makes cursor the latest with its key.
func (c *Cursors) Store(cursor flume.Cursor) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stored = append(slices.DeleteFunc(c.stored, func(old flume.Cursor) bool { return old.Key == cursor.Key }), cursor)
}

// Stored implements flume.Cursors.
func (c *Cursors) Stored() []flume.Cursor {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Clone(c.stored)
}

// Forget implements flume.Cursors.
func (c *Cursors) Forget(obsolete func(flume.Cursor) bool) {
	picked := map[flume.Cursor]bool{}
	for _, cursor := range c.Stored() {
		picked[cursor] = obsolete(cursor)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.stored = slices.DeleteFunc(c.stored, func(cursor flume.Cursor) bool { return picked[cursor] })
}

// Unfinished implements flume.Cursors.
func (c *Cursors) Unfinished() []flume.Cursor { return c.Torn }

// Void implements flume.Cursors.
func (c *Cursors) Void() { c.Voided = true }
