package taildir

import (
	"context"
	"time"

	"go.uber.org/zap"

	"flume-agent/flume"
)

const (
	// A turn ends after this much, so that a busy file cannot hold up the others.
	turnBatches = 16
	turnBytes   = 1 << 20

	// quietTime is how long a departed file is given to receive its last writes.
	quietTime = 5 * time.Second
	// unnoticedPoll paces the looks at a file whose writes may come without notice.
	unnoticedPoll = 200 * time.Millisecond
)

// turn is what is left of one file's turn.
type turn struct {
	file    *file
	batches int
	until   int64
}

// putNext puts the next batch, and reports whether there was one. If the put fails, the same bytes come again.
func (t *tailer) putNext(ctx context.Context, out flume.Output) (bool, error) {
	d, ok := t.next()
	if !ok {
		return false, nil
	}
	kept := t.env.Cursors.Kept()
	if kept {
		d.batch.Cursor = t.cursorFor(d)
	}
	receipt, err := out.Put(ctx, d.batch)
	if err != nil {
		return true, err
	}
	t.delivered(d, receipt)
	if !kept {
		t.saveSoon.Send()
	}
	return true, nil
}

// next returns the next batch of whichever file's turn it is.
func (t *tailer) next() (delivery, bool) {
	for {
		// The lock is let go between steps, so that thousands of turns that give nothing stall no other loop.
		if d, more := t.step(); d.batch != nil || !more {
			return d, more
		}
	}
}

func (t *tailer) step() (d delivery, more bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.turn.file == nil {
		t.reconcile()
		if len(t.queue) == 0 {
			return d, false
		}
		f := t.queue[0]
		t.queue[0], t.queue, f.queued = nil, t.queue[1:], false
		t.beginTurn(f)
		if t.turn.file == nil {
			t.reconcile()
			return d, true
		}
	}
	f := t.turn.file
	t.touch(f)
	err := t.openFiles.open(f)
	if err == nil && len(f.rewrites) > 0 {
		err = t.verify(f)
	}
	if err == nil {
		d, err = t.readBatch(f)
	}
	if d.batch == nil {
		t.turn = turn{}
		if t.usable(f, err) {
			t.rest(f)
		}
		t.reconcile()
	}
	return d, true
}

// delivered records that the channels have taken d.
func (t *tailer) delivered(d delivery, receipt flume.Receipt) {
	t.mu.Lock()
	defer t.mu.Unlock()
	f := d.file
	if d.splits > 0 {
		t.splits.Add(int64(d.splits))
		t.log.Warn("split an event that exceeds maxEventSize or multiline.maxLines",
			zap.String("file", f.path), zap.Int64("before", d.after.Offset))
	}
	if d.foreign > 0 {
		t.foreignLines.Add(int64(d.foreign))
	}
	f.puts++
	t.record(f, receipt, d.after)
	t.turn.batches--
	if f.read.Offset < f.length() && (t.turn.batches == 0 || f.read.Offset >= t.turn.until) {
		t.turn = turn{}
		t.enqueue(f)
	}
}

func (t *tailer) beginTurn(f *file) {
	if f.forgotten || f.gzip != nil && t.postponeUnpacking(f) {
		return
	}
	// The read mark is checked before it is given up, since it is the best evidence of a truncation.
	if !t.refresh(f) || t.giveWayToCopy(f) {
		return
	}
	if f.cutShort() && f.ending != finished {
		t.enqueueIn(f, t.finishTime(f)-time.Since(f.changed))
		return
	}
	f.advance()
	if f.abandoned() {
		t.log.Info("reading again the lines that never became safe",
			zap.String("file", f.path), zap.Int64("offset", f.safe.Offset))
		t.setProgress(f, f.rewound())
		if !t.usable(f, f.sumEnd()) {
			return
		}
	}
	if f.unread() && f.length() > 0 && t.awaitOriginal(f) {
		return
	}
	if t.isContainer(f) && t.awaitRotations(f) {
		return
	}
	// A content that has vanished is in no record, so the lock is not let go before it has been dealt with.
	if f.yields() || len(t.vanished) > 0 {
		t.enqueue(f)
		return
	}
	f.zeros.blocked = false
	if f.gzip != nil {
		t.unpacking = f
	}
	t.turn = turn{f, turnBatches, f.read.Offset + turnBytes}
	if t.MaxBatchCount > 0 {
		t.turn.batches = min(t.MaxBatchCount, turnBatches)
	}
}

// finishTime is how long f must be quiet to count as finished.
func (t *tailer) finishTime(f *file) time.Duration {
	if f.departed {
		return quietTime
	}
	return max(t.IdleTimeout, quietTime)
}

// rest decides when to look again at a file that has nothing more to give.
func (t *tailer) rest(f *file) {
	quiet := time.Since(f.changed)
	// A departure during the turn has begun the quiet time anew.
	done := f.ending == finished && quiet >= t.finishTime(f) && !f.read.hasWaiting()
	f.content.gzip.release()
	if t.unpacking == f {
		t.unpacking = nil
	}
	t.restStreams(f)
	switch {
	case f.zeros.blocked:
		t.enqueueIn(f, unnoticedPoll)
	case f.departed && done && f.ledger.Empty():
		t.retire(f)
	case f.departed:
		if f.link && !t.byPath[f.path].isAt(f.path) {
			t.noticeName(f.path) // Nothing gives notice when a link's target is made again.
		}
		t.enqueueIn(f, unnoticedPoll)
	case done:
		t.openFiles.close(f)
	case f.read.hasWaiting():
		t.enqueueIn(f, t.nextTimeout(f))
	case t.Multiline.Start != nil && f.ending == growing && f.read.Offset < f.length():
		t.enqueueIn(f, t.Multiline.Timeout-quiet)
	default:
		t.enqueueIn(f, t.finishTime(f)-quiet)
	}
}

// retire stops following a departed file that has been read to its end.
func (t *tailer) retire(f *file) {
	t.log.Info("finished a file that was deleted or renamed", zap.String("file", f.path), zap.Int64("offset", f.read.Offset))
	switch {
	case f.deleted:
		t.remember(f.absent(deleted))
	case t.isInSight(&f.state):
		t.remember(f.absent(renamed))
	default:
		t.rememberOutOfSight(f.state)
	}
	t.forget(f)
}
