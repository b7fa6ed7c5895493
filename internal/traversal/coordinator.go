package traversal

import (
	"context"
	"errors"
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
	*flume.Env
}

// Coordinator is the traversal source.
type Coordinator struct {
	Settings
	load      loadManager
	counters  counters
	connector Connector
	journal   *journal
	progress  *progress
	// stopSaver ends the goroutine that saves while the coordinator's own waits for a connector or a channel. It is nil unless that runs.
	stopSaver func()
}

// NewCoordinator returns a source that is not open yet.
func NewCoordinator(settings Settings) *Coordinator {
	return &Coordinator{Settings: settings, load: loadManager{Pacing: settings.Pacing}, counters: newCounters(settings.Metrics)}
}

// Open locks the state folder and reads the checkpoint.
func (c *Coordinator) Open(context.Context) error {
	journal, stored, err := openJournal(c.StateDir, c.Repository.String())
	if err != nil {
		return err
	}
	c.journal = journal
	if journal.foreign {
		c.Log.Warn("starts from the beginning, because the checkpoint is for another repository",
			zap.String("was", stored.Repository), zap.Stringer("now", c.Repository))
		stored = State{}
	}
	if p, ok := c.Predecessor.(*Coordinator); ok && p.StateDir == c.StateDir && p.journal.lineage == stored.lineage {
		c.progress = p.progress
		stored.settle(stored.Documents + int64(p.progress.unsafeDocuments))
	} else {
		stored = stored.recovered(c.Cursors.Stored())
		c.progress = newProgress(stored.Checkpoint)
	}
	if err := journal.begin(stored); err != nil {
		return errors.Join(err, journal.close())
	}
	if stored.precedes(c.Cursors.Unfinished()) {
		c.Cursors.Void()
	}
	c.publish()
	return nil
}

// Close stores the checkpoint as far as it is safe.
func (c *Coordinator) Close(context.Context) error {
	c.stopSaving()
	c.dropConnector()
	return errors.Join(c.save(), c.journal.close())
}

// Run implements flume.Source.
func (c *Coordinator) Run(ctx context.Context, out flume.Output) error {
	c.stopSaving()
	defer c.keepSaving() // The channels drain before Close.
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
	c.keepSaving()
	batch, err := c.fetch(ctx, c.load.hint(began))
	c.stopSaving()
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
	c.progress.countChanges(batch.Marks, +1) // Saves during the put must leave these marks in doubt.
	receipt, err := c.put(ctx, out, batch)
	if err != nil {
		c.progress.countChanges(batch.Marks, -1)
		return err
	}
	c.progress.add(batch, receipt)
	return nil
}

func (c *Coordinator) put(ctx context.Context, out flume.Output, batch *Batch) (flume.Receipt, error) {
	if len(batch.Documents) == 0 {
		return nil, nil
	}
	cursor, err := c.announce(batch)
	if err != nil {
		return nil, err
	}
	events := eventsOf(batch.Documents)
	events.Cursor = cursor
	c.keepSaving()
	defer c.stopSaving()
	return out.Put(ctx, events)
}

// announce writes down what a batch is about to change, and returns the cursor that will prove that it has.
func (c *Coordinator) announce(batch *Batch) (flume.Cursor, error) {
	j := c.journal
	if !c.Cursors.Kept() {
		return flume.Cursor{}, j.markInDoubt(batch.Marks, func(string) string { return InDoubt })
	}
	if err := j.takeOver(); err != nil {
		return flume.Cursor{}, err
	}
	documents := j.last.documents + int64(c.progress.unsafeDocuments+len(batch.Documents))
	err := j.markInDoubt(batch.Marks, func(value string) string { return pendingMark(documents, value) })
	return put{j.lineage, j.last.documents, documents, batch.Cursor}.flumeCursor(), err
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
	if c.journal.foreign {
		stored = State{}
	}
	stored = stored.recovered(c.Cursors.Stored())
	c.progress, c.load.due = newProgress(stored.Checkpoint), time.Time{}
	return c.journal.begin(stored)
}
