package traversal

import (
	"context"
	"errors"
	"fmt"
	"time"

	"go.uber.org/zap"

	"flume-agent/flume"
)

// Settings is all that a coordinator needs.
type Settings struct {
	Repository Repository
	Limits     Limits
	Pacing     Pacing
	StateDir   string
	Log        *zap.Logger
	Metrics    flume.Metrics
	// Predecessor returns what flume.Env has under that name.
	Predecessor func() flume.Source
	// Crash is told of a panic in the background.
	Crash func(error)
}

// Coordinator is the traversal source.
type Coordinator struct {
	Settings
	load      loadManager
	counters  counters
	connector Connector
	journal   *journal
	progress  *progress
}

// NewCoordinator returns a source that is not open yet.
func NewCoordinator(settings Settings) *Coordinator {
	return &Coordinator{Settings: settings, load: loadManager{Pacing: settings.Pacing}, counters: newCounters(settings.Metrics)}
}

// predecessor returns the coordinator whose progress this one goes on from, or nil.
func (c *Coordinator) predecessor() *Coordinator {
	if p, ok := c.Predecessor().(*Coordinator); ok && p.StateDir == c.StateDir && p.Repository.String() == c.Repository.String() {
		return p
	}
	return nil
}

// Open locks the state folder and reads the checkpoint.
func (c *Coordinator) Open(context.Context) error {
	journal, stored, err := openJournal(c.StateDir, c.Repository.String())
	if err != nil {
		return err
	}
	c.journal, c.progress = journal, c.resume(stored)
	switch stored.Repository {
	case "":
	case c.Repository.String():
		if c.predecessor() != nil {
			c.progress = c.predecessor().progress
		}
	default:
		c.Log.Warn("starts from the beginning, because the checkpoint is for another repository",
			zap.String("was", stored.Repository), zap.Stringer("now", c.Repository))
	}
	c.publish()
	return nil
}

func (c *Coordinator) resume(stored State) *progress {
	if stored.Repository != c.Repository.String() {
		return newProgress(Checkpoint{})
	}
	return newProgress(stored.Checkpoint)
}

// Close stores the checkpoint as far as it is safe.
func (c *Coordinator) Close(context.Context) error {
	c.dropConnector()
	return errors.Join(c.save(), c.journal.close())
}

// Run implements flume.Source.
func (c *Coordinator) Run(ctx context.Context, out flume.Output) error {
	for {
		if err := c.runBatch(ctx, out); err != nil {
			return err
		}
	}
}

// runBatch waits for the next batch to be due, and runs it. Trouble with the
// repository is waited out; only trouble with the state folder is an error.
func (c *Coordinator) runBatch(ctx context.Context, out flume.Output) error {
	if err := c.awaitTurn(ctx); err != nil {
		return err
	}
	began := time.Now()
	batch, err := c.fetch(ctx, c.load.hint(began))
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil:
		c.failed(err)
		return nil
	}
	if err := c.emit(ctx, out, &batch); err != nil {
		c.dropConnector()
		return err
	}
	c.succeeded(began, &batch)
	return nil
}

// awaitTurn stores checkpoints as they become safe, until a batch may start.
func (c *Coordinator) awaitTurn(ctx context.Context) error {
	for {
		if err := c.save(); err != nil {
			return err
		}
		if err := c.rewindIfAbandoned(); err != nil {
			return err
		}
		wait := c.load.wait(time.Now())
		if wait == 0 {
			return ctx.Err()
		}
		select {
		case <-time.After(wait):
		case <-c.progress.oldestSettled():
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (c *Coordinator) emit(ctx context.Context, out flume.Output, batch *Batch) error {
	var receipt flume.Receipt
	if len(batch.Documents) > 0 {
		err := c.journal.markInDoubt(batch.Marks)
		if err == nil {
			receipt, err = out.Put(ctx, eventsOf(batch.Documents))
		}
		if err != nil {
			return err
		}
	}
	c.progress.add(batch, receipt)
	return nil
}

func (c *Coordinator) save() error {
	defer c.publish()
	restored, err := c.journal.restore()
	if err != nil {
		return fmt.Errorf("cannot store the checkpoint: %w", err)
	}
	if restored {
		c.Log.Warn("the checkpoint was deleted, and is stored again", zap.String("stateDir", c.StateDir))
	}
	return c.progress.storeSafe(c.journal)
}

// rewindIfAbandoned goes back to the stored checkpoint when a channel has closed on events that were not safe.
func (c *Coordinator) rewindIfAbandoned() error {
	cause := c.progress.abandoned()
	if cause == nil {
		return nil
	}
	stored, err := ReadState(c.StateDir)
	if err != nil {
		return err
	}
	c.Log.Warn("goes back to the stored checkpoint", zap.Error(cause))
	c.dropConnector()
	c.progress, c.load.due = c.resume(stored), time.Time{}
	return nil
}
