package traversal

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"runtime/debug"

	"go.uber.org/zap"
)

var errTimedOut = errors.New("the batch was cancelled at twice batchTimeout")

type outcome struct {
	batch Batch
	err   error
}

// batchKey is one batch's only way to affect anything. The connector runs apart,
// and can do no more than hand its outcome through the key: events, checkpoint,
// counters and pacing are all the coordinator's work. Once the coordinator drops
// a key nobody receives from it, so a batch that lingers is powerless.
type batchKey chan outcome

// fetch runs one batch under a new key. After an error there is no current connector.
func (c *Coordinator) fetch(ctx context.Context, hint Hint) (Batch, error) {
	if c.connector == nil {
		c.connector = c.Repository.Connector(c.Limits)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, 2*c.Pacing.BatchTimeout, errTimedOut)
	defer cancel()

	key, connector, from := make(batchKey), c.connector, c.progress.read
	go func() {
		result := c.guardedFetch(ctx, connector, from, hint)
		select {
		case key <- result:
		case <-ctx.Done():
			_ = connector.Close()
		}
	}()

	select {
	case result := <-key:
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

// guardedFetch catches a panic, which the agent cannot do for a goroutine that it did not start.
func (c *Coordinator) guardedFetch(ctx context.Context, connector Connector, from Checkpoint, hint Hint) (result outcome) {
	defer func() {
		if cause := recover(); cause != nil {
			c.Log.Error("the connector panicked", zap.ByteString("stack", debug.Stack()))
			result.err = fmt.Errorf("the connector panicked: %v", cause)
		}
	}()
	result.batch, result.err = connector.Fetch(ctx, from, hint)
	return result
}

func (c *Coordinator) dropConnector() {
	if c.connector != nil {
		// A connector only reads, so a failed close loses nothing.
		_ = c.connector.Close()
		c.connector = nil
	}
}
