package traversal

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/observe/metrics"
)

type counters struct {
	added, deleted, skipped, excluded *atomic.Int64
	batches, failures, timeouts       *atomic.Int64
	unsafe, marks                     *atomic.Int64
	storedAt, caughtUpAt              *atomic.Int64
}

func newCounters(set flume.Metrics) counters {
	metrics.Declare(set, metrics.EventDropCount, metrics.EventLostCount)
	return counters{
		added:      set.Counter("DocumentAddCount", "New and changed documents sent."),
		deleted:    set.Counter("DocumentDeleteCount", "Deletions sent."),
		skipped:    set.Counter("DocumentSkipCount", "Documents skipped as unreadable or too large; the log names them."),
		excluded:   set.Counter("DocumentExcludeCount", "Documents left out for their MIME type."),
		batches:    set.Counter("TraversalBatchCount", "Batches that succeeded, empty ones included."),
		failures:   set.Counter("TraversalFailCount", "Batches that failed or timed out."),
		timeouts:   set.Counter("TraversalTimeoutCount", "Batches cancelled at twice batchTimeout."),
		unsafe:     set.Gauge("DocumentsUnsafe", "Documents sent that the stored checkpoint does not cover yet."),
		marks:      set.Gauge("DocumentsTracked", "Files, or rows within the look-back, that the checkpoint lists."),
		storedAt:   set.Gauge("CheckpointTime", "When the checkpoint last moved, in ms since 1970."),
		caughtUpAt: set.Gauge("CaughtUpTime", "When a batch last found nothing new, in ms since 1970."),
	}
}

func (c *Coordinator) publish() {
	c.counters.unsafe.Store(int64(c.progress.unsafeDocuments))
	c.counters.marks.Store(int64(c.progress.tracked))
	if at := c.journal.last.at; !at.IsZero() {
		c.counters.storedAt.Store(at.UnixMilli())
	}
}

func (c *Coordinator) succeeded(began time.Time, batch *Batch) {
	c.load.succeeded(began, batch)
	c.counters.batches.Add(1)
	recovered := c.Metrics.Recover()
	if recovered {
		c.Log.Info("can read the repository again")
	}
	if len(batch.Documents) == 0 && !batch.More {
		c.counters.caughtUpAt.Store(time.Now().UnixMilli())
	}
	deleted := 0
	for i := range batch.Documents {
		if batch.Documents[i].Deleted {
			deleted++
		}
	}
	c.counters.deleted.Add(int64(deleted))
	c.counters.added.Add(int64(len(batch.Documents) - deleted))
	for _, skip := range batch.Skipped {
		c.skipped(skip)
	}
}

func (c *Coordinator) skipped(skip Skip) {
	if errors.Is(skip.Reason, errExcluded) {
		c.counters.excluded.Add(1)
		c.Log.Debug("left out a document for its MIME type", zap.String(HeaderID, skip.ID))
		return
	}
	c.counters.skipped.Add(1)
	c.Metrics.Note(fmt.Errorf("skipped %q: %w", skip.ID, skip.Reason))
	loss := flume.Loss{Reason: flume.Damaged, Events: 1}
	if errors.As(skip.Reason, new(tooLargeError)) {
		loss.Reason = flume.TooLarge
	}
	c.Metrics.Lose(c.Log, loss, "a document is not sent until it changes", zap.String(HeaderID, skip.ID))
	// Errors are rate-limited, so this line is the only full record of the name.
	c.Log.Info("skipped a document", zap.String(HeaderID, skip.ID), zap.Error(skip.Reason))
}

func (c *Coordinator) failed(err error) {
	c.counters.failures.Add(1)
	if errors.Is(err, errTimedOut) {
		c.counters.timeouts.Add(1)
	}
	c.Metrics.Fail(err)
	c.Log.Error("a batch failed, and will be tried again", zap.Error(err), zap.Duration("in", c.load.failed()))
}
