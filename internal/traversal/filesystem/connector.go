package filesystem

import (
	"context"
	"fmt"
	"os"

	"flume-agent/internal/traversal"
)

type connector struct {
	*Repository
	limits traversal.Limits
	// scan is the pass over the tree that is under way, or nil.
	scan *scan
	// passEnded says that a pass has just ended, so another at once would be waste.
	passEnded bool
	// skipped is what the last pass left out, so that each is reported once.
	skipped map[string]refusal
}

// Fetch goes on with the pass. No descriptor outlives the call, so the share can be unmounted.
func (c *connector) Fetch(ctx context.Context, from traversal.Checkpoint, hint traversal.Hint) (traversal.Batch, error) {
	batch := traversal.Batch{Cursor: from.Cursor}
	if c.passEnded {
		c.passEnded = false
		return batch, nil
	}
	root, err := os.OpenRoot(c.Root)
	if err != nil {
		return batch, fmt.Errorf("cannot open the root: %w", err)
	}
	defer root.Close()
	if c.scan == nil {
		c.scan, err = newScan(c, root, from)
		if err != nil {
			return batch, err
		}
	}
	w := walker{scan: c.scan, root: root, marks: from.Marks, batch: &batch}
	defer w.closeFolder()
	batch.More, err = w.fill(ctx, hint)
	if err != nil {
		return batch, err
	}
	batch.Cursor = c.scan.volumes.cursor()
	if !batch.More {
		c.scan, c.skipped, c.passEnded = nil, c.scan.skipping, len(batch.Documents) > 0
	}
	return batch, nil
}

func (*connector) Close() error { return nil }
