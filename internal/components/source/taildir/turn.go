package taildir

import (
	"errors"
	"syscall"
	"time"

	"go.uber.org/zap"

	"flume-agent/internal/components"
)

const (
	// A turn ends after this much, so that a busy file cannot hold up the others.
	turnBatches = 16
	turnBytes   = 1 << 20

	// quietTime is how long a departed file is given to receive its last writes.
	quietTime = 5 * time.Second
	// departedPoll paces the looks at such a file, whose writes may come without notice.
	departedPoll = 200 * time.Millisecond
)

// turn is what is left of one file's turn.
type turn struct {
	file    *file
	batches int
	until   int64
}

// next returns the next batch of whichever file's turn it is. The caller puts
// it and calls delivered; if it does not, the same bytes come again.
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
		if t.beginTurn(f); t.turn.file == nil {
			t.reconcile()
			return d, true
		}
	}
	f := t.turn.file
	err := t.descriptors.open(f)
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
func (t *tailer) delivered(d delivery, receipt *components.Receipt) {
	t.mu.Lock()
	defer t.mu.Unlock()
	f := d.file
	if d.splits > 0 {
		t.splits.Add(int64(d.splits))
		t.log.Warn("split an event that exceeds maxEventSize or multiline.maxLines",
			zap.String("file", f.path), zap.Int64("before", d.after.Offset))
	}
	t.record(f, receipt, d.after)
	if t.turn.batches--; f.read.Offset < f.size && (t.turn.batches == 0 || f.read.Offset >= t.turn.until) {
		t.turn = turn{}
		t.enqueue(f)
	}
}

func (t *tailer) beginTurn(f *file) {
	// The read mark is checked before it is given up, since it is the best evidence of a truncation.
	if f.forgotten || !t.refresh(f) {
		return
	}
	if t.unsaved = f.advance() || t.unsaved; f.abandoned() {
		t.log.Info("reading again the lines that never became safe",
			zap.String("file", f.path), zap.Int64("offset", f.safe.Offset))
		t.setProgress(f, f.rewound())
	}
	if f.unread() && t.holdAsCopy(f) {
		return
	}
	if f.yields() {
		t.enqueue(f)
		return
	}
	t.turn = turn{f, turnBatches, f.read.Offset + turnBytes}
	if t.MaxBatchCount > 0 {
		t.turn.batches = min(t.MaxBatchCount, turnBatches)
	}
}

// refresh opens f and brings its status up to date. If it returns false it has dealt with the cause.
func (t *tailer) refresh(f *file) bool { return t.usable(f, t.inspect(f)) }

// peek refreshes f out of turn. A sweep will then find no change, so a change earns its turn here.
func (t *tailer) peek(f *file) bool {
	before := f.status
	ok := t.refresh(f)
	if f.status != before {
		t.enqueue(f)
	}
	return ok
}

func (t *tailer) inspect(f *file) error {
	if err := t.descriptors.open(f); err != nil {
		return err
	}
	var raw syscall.Stat_t
	if err := syscall.Fstat(int(f.content.Fd()), &raw); err != nil {
		return err
	}
	now := statusFrom(&raw)
	// In this order, so that the status is never that of a later content.
	if err := t.verify(f); err != nil {
		return err
	}
	if now != f.status {
		f.status, f.changed = now, time.Now()
	}
	switch quiet := time.Since(f.changed); {
	case quiet >= t.patience(f):
		f.ending = finished
	case quiet >= t.Multiline.Timeout:
		f.ending = paused
	default:
		f.ending = growing
	}
	if f.claim != nil {
		return t.honourClaim(f)
	}
	return nil
}

// verify checks that f has the content it had, and notes its head once there is one.
func (t *tailer) verify(f *file) (err error) {
	same := true
	if f.head != (mark{}) {
		same, err = f.content.has(f.head, &t.scratch)
	}
	if same {
		same, err = f.content.has(f.read, &t.scratch)
	}
	switch {
	case err != nil:
		return err
	case !same:
		return errRewritten
	case f.head == mark{}:
		p := f.progress
		if p.head, err = f.content.head(&t.scratch); p.head != (mark{}) {
			t.setProgress(f, p)
		}
	}
	return err
}

// usable deals with the error, if any, of an attempt to read f.
func (t *tailer) usable(f *file, err error) bool {
	switch {
	case err == nil:
		f.failing = false
	case errors.Is(err, errRewritten):
		t.restart(f)
	case errors.Is(err, errMoved):
		t.depart(f)
	default:
		t.readFailures.Add(1)
		t.metrics.Note(err)
		if !f.failing {
			t.log.Warn("cannot read a file; will keep trying", zap.Error(err))
		}
		f.failing = true
		t.descriptors.close(f)
		t.enqueueIn(f, quietTime)
	}
	return err == nil
}

// patience is how long f must be quiet to count as finished.
func (t *tailer) patience(f *file) time.Duration {
	if f.departed {
		return quietTime
	}
	return max(t.IdleTimeout, quietTime)
}

// rest decides when to look again at a file that has nothing more to give.
func (t *tailer) rest(f *file) {
	quiet := time.Since(f.changed)
	// A departure during the turn has begun the quiet time anew.
	done := f.ending == finished && quiet >= t.patience(f)
	switch {
	case f.departed && done && f.ledger.Empty():
		t.log.Info("finished a file that was deleted or renamed", zap.String("file", f.path), zap.Int64("offset", f.read.Offset))
		t.forget(f)
	case f.departed:
		t.enqueueIn(f, departedPoll)
	case done:
		t.descriptors.close(f)
	case t.Multiline.Start != nil && f.ending == growing && f.read.Offset < f.size:
		t.enqueueIn(f, t.Multiline.Timeout-quiet)
	default:
		t.enqueueIn(f, t.patience(f)-quiet)
	}
}
