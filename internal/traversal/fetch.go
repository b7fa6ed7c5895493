package traversal

import (
	"context"
	"errors"
	"maps"

	"flume-agent/internal/routine"
)

var errTimedOut = errors.New("the batch was cancelled at twice batchTimeout")

type outcome struct {
	batch Batch
	err   error
}

// handoff is one batch's only way to affect anything. The connector runs apart,
// and can do no more than hand its outcome over: events, checkpoint,
// counters and pacing are all the coordinator's work. Once the coordinator drops
// a handoff nobody receives from it, so a batch that lingers is powerless.
type handoff chan outcome

// fetch runs one batch. After an error there is no current connector.
func (c *Coordinator) fetch(ctx context.Context, hint Hint) (Batch, error) {
	if c.connector == nil {
		c.connector = c.Repository.Connector(c.Limits)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, 2*c.Pacing.BatchTimeout, errTimedOut)
	defer cancel()

	done, connector, from := make(handoff), c.connector, c.progress.read
	fetching := routine.Group{OnPanic: c.Crash} // Nobody waits for it, since a connector may hang.
	fetching.Go(func() {
		result := c.guardedFetch(ctx, connector, from, hint)
		select {
		case done <- result:
		case <-ctx.Done():
			_ = connector.Close()
		}
	})

	select {
	case result := <-done:
		if ctx.Err() != nil {
			result.err = context.Cause(ctx)
		}
		if result.err != nil {
			c.dropConnector()
		}
		return result.batch, result.err
	case <-ctx.Done():
		// The batch keeps its connector and the marks that it may still be reading.
		c.connector, c.progress.read.Marks = nil, maps.Clone(from.Marks)
		return Batch{}, context.Cause(ctx)
	}
}

// guardedFetch makes a connector's panic the failure of its batch, since the next gets a new connector.
func (c *Coordinator) guardedFetch(ctx context.Context, connector Connector, from Checkpoint, hint Hint) (result outcome) {
	result.err = routine.Guard(func() (err error) {
		result.batch, err = connector.Fetch(ctx, from, hint)
		return err
	})
	routine.LogPanic(c.Log, result.err)
	return result
}

func (c *Coordinator) dropConnector() {
	if c.connector != nil {
		// A connector only reads, so a failed close loses nothing.
		_ = c.connector.Close()
		c.connector = nil
	}
}
