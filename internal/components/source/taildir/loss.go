package taildir

import (
	"bytes"

	"go.uber.org/zap"

	"flume-agent/flume"
)

// measure notes how far f reaches and how it starts, without waiting for its turn. Should it be
// gone by then, that tells how much was lost, or which file is its copy.
func (t *tailer) measure(f *file) {
	if f.gzip != nil || f.encoding == unreadable || f.forgotten {
		return
	}
	c := f.content
	if !f.isOpen() {
		opened, err := openLog(f.location)
		if err != nil {
			return // The turn reports it.
		}
		defer opened.Close()
		c = content{File: opened}
	}
	now, err := c.status()
	if err != nil || now.id != f.id || now.size <= f.end.Offset {
		return
	}
	if e, _ := c.encoding(&t.scratch); e == gzipped || e == unreadable {
		return
	}
	tail, err := c.before(now.size, &t.scratch)
	if err != nil || len(tail) != int(min(now.size, markBytes)) || bytes.HasSuffix(tail, []byte(shortestHole)) {
		return
	}
	end := markAfter(tail, now.size)
	head := f.head
	if head == (mark{}) {
		head, _ = c.head(&t.scratch) // It stays zero, for the turn to find.
	}
	// Last, so that what was measured is not a later content.
	for _, m := range []mark{head, f.read, f.end} {
		if same, _ := c.has(m, &t.scratch); !same {
			return
		}
	}
	p := f.progress
	p.head, f.end, f.zeros.trailing = head, end, false
	t.setProgress(f, p)
}

// measureWritten measures the files that were written to and still wait for their turn to come or end.
func (t *tailer) measureWritten() {
	for _, f := range t.written {
		if f.written = false; f.queued || t.turn.file == f {
			t.measure(f)
		}
	}
	t.written = nil
}

// lose counts the bytes, if there are any, that a file took with it.
func (t *tailer) lose(reason flume.Reason, path string, n int64) {
	if n > 0 {
		t.env.Lose(flume.Loss{Reason: reason, Bytes: n},
			"the end of a file was gone before it could be delivered", zap.String("file", path))
		t.unsaved = true
		t.saveSoon.Send() // Lest the next start count them again.
	}
}

// countLoss counts what r's file held that is neither safe nor on its way, and sees that it is never counted again.
func (t *tailer) countLoss(r *absentFile) {
	reason := flume.Deleted
	if r.cause == truncated {
		reason = flume.Truncated
	}
	t.lose(reason, r.path, r.undelivered(0))
	if r.abandoned() {
		r.progress = r.rewound()
	}
	r.end, t.absent.unsaved = r.read, true
}

// reportUncounted logs the loss that has no number.
func (t *tailer) reportUncounted(r *vanished) {
	switch {
	case r.undelivered(0) > 0:
	case r.cause != truncated && r.unread() && r.end.Offset == 0 && r.origin.unmeasured:
		t.env.Lose(flume.Loss{Reason: flume.Deleted}, "a file was gone before its length was known", zap.String("file", r.path))
	default:
		t.log.Info("a file is gone, with anything written to it since it was last seen",
			zap.String("file", r.path), zap.String("cause", string(r.cause)), zap.Int64("offset", r.read.Offset))
	}
}

// warnOfDeleted names a deleted file that only this process can still read. It is counted by the
// next start, which finds it gone, since a source that closes cannot tell whether a successor will take it over.
func (t *tailer) warnOfDeleted(f *file) {
	if unread := f.undelivered(0); unread > 0 {
		t.log.Warn("closing before the end of a deleted file is delivered; the rest is lost, unless this is a reload or the next start finds a copy",
			zap.String("file", f.path), zap.Int64("bytes", unread))
	}
}
