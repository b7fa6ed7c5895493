package traversal

import (
	"context"
	"fmt"

	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/routine"
)

// save stores the checkpoint as far as it is safe.
func (c *Coordinator) save() error {
	defer c.publish()
	restored, err := c.journal.restore()
	if err != nil {
		return fmt.Errorf("cannot store the checkpoint: %w", err)
	}
	if restored {
		c.Log.Warn("the checkpoint was deleted, and is stored again", zap.String("stateDir", c.StateDir))
	}
	before := c.progress.stored
	if err := c.progress.storeSafe(c.journal); err != nil || c.progress.stored == before {
		return err
	}
	c.Cursors.Forget(func(cursor flume.Cursor) bool {
		p, _ := parsePut(cursor)
		return p.lineage != c.journal.lineage || p.documents <= c.journal.last.documents
	})
	return nil
}

// keepSaving stores checkpoints as they become safe. Until stopSaving, the caller may touch
// neither the journal nor the progress, but for what was read. Its next save meets any error again.
func (c *Coordinator) keepSaving() {
	if c.progress.oldestSettled() == nil {
		return
	}
	c.stopSaver = routine.Background(c.Crash, func(ctx context.Context) {
		for healthy := true; healthy; healthy = c.save() == nil && c.progress.abandoned() == nil {
			select {
			case <-c.progress.oldestSettled():
			case <-ctx.Done():
				return
			}
		}
	})
}

func (c *Coordinator) stopSaving() {
	if c.stopSaver != nil {
		c.stopSaver()
		c.stopSaver = nil
	}
}
