package taildir

import (
	"errors"
	"time"

	"go.uber.org/zap"

	"flume-agent/flume"
)

// refresh opens f and brings its status up to date. If it returns false it has dealt with the cause.
func (t *tailer) refresh(f *file) bool { return t.usable(f, t.inspect(f)) }

// peek refreshes f out of turn. A sweep will then find no change, so a change earns its turn here.
func (t *tailer) peek(f *file) bool {
	before := f.status
	ok := !f.forgotten && t.refresh(f)
	if f.status != before {
		t.enqueue(f)
	}
	return ok
}

func (t *tailer) inspect(f *file) error {
	t.touch(f)
	if err := t.openFiles.open(f); err != nil {
		return err
	}
	now, err := f.content.status()
	if err != nil {
		return err
	}
	// In this order, so that the status is never that of a later content.
	if err := t.checkContent(f, now); err != nil {
		return err
	}
	f.unmeasured, f.formerly, f.seen = false, nil, time.Now()
	if now != f.status {
		f.status, f.changed = now, time.Now()
		if f.unread() {
			f.uniform = f.endsInItsFirstLine()
		}
	}
	switch quiet := time.Since(f.changed); {
	case quiet >= t.finishTime(f) || f.gzip != nil && !f.gzip.CutShort:
		f.ending = finished
	case quiet >= t.Multiline.Timeout:
		f.ending = paused
	default:
		f.ending = growing
	}
	if !t.isContainer(f) && f.unchecked == nil && (f.read.hasWaiting() || f.safe.hasWaiting()) {
		// The format has changed.
		t.lose(flume.Deleted, f.path, f.inherited.waiting(f.safe))
		f.unchecked = &uncheckedOffset{offset: f.position(), path: f.location}
	}
	if f.unchecked != nil {
		return t.checkOffset(f)
	}
	return nil
}

// checkContent checks that f has the content it had, and notes its encoding and its end.
func (t *tailer) checkContent(f *file, now status) error {
	if f.encoding == undetected || now != f.status && (f.read.Offset == 0 || f.gzip != nil) {
		if err := t.detect(f); err != nil {
			return err
		}
	}
	if f.gzip.describes(now) {
		return nil
	}
	if f.gzip != nil {
		return t.unpack(f, now)
	}
	if err := t.verify(f); err != nil {
		return err
	}
	switch cut := f.end.Offset - now.size; {
	case f.encoding == unreadable:
		f.end = mark{}
	case cut > 0 && f.read.Offset <= f.head.Offset:
		return errRewritten // The new content starts with the same line.
	case cut > 0:
		t.lose(flume.Truncated, f.path, cut)
		f.end = mark{Offset: now.size}
	case cut < 0 && !f.zeros.trailing:
		f.end = mark{Offset: now.size}
		return f.sumEnd()
	}
	return nil
}

// sumEnd gives the end a checksum if nothing else tells f from other files with the same first line.
func (f *file) sumEnd() error {
	if f.gzip != nil || f.read.Offset > f.head.Offset {
		return nil
	}
	tail, err := f.content.before(f.end.Offset, new([markBytes]byte))
	f.end = endAfter(tail, f.end.Offset)
	return err
}

// verify checks f's marks, and notes its head once there is one.
func (t *tailer) verify(f *file) error {
	same, err := f.content.hasAll(&t.scratch, f.head, f.read.mark)
	// A first line alone does not tell a content from the next one in that inode.
	if rewritten := len(f.rewrites) > 0; same && (rewritten || f.formerly != nil) && f.gzip == nil && f.read.Offset <= f.head.Offset {
		same, err = f.content.has(f.end, &t.scratch)
		same = same && (!rewritten || f.end.Offset > f.head.Offset)
	}
	switch {
	case err != nil:
		return err
	case !same:
		return errRewritten
	case f.head == mark{}:
		p := f.progress
		p.head, err = f.content.head(&t.scratch)
		if p.head != (mark{}) {
			t.setProgress(f, p)
		}
	}
	f.rewrites = nil // If it had any, it was written again with the same text.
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
		t.openFiles.close(f)
		t.enqueueIn(f, quietTime)
	}
	return err == nil
}
