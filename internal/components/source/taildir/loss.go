package taildir

import (
	"slices"

	"go.uber.org/zap"

	"flume-agent/flume"
)

// lose counts the bytes, if there are any, that a file took with it.
func (t *tailer) lose(reason flume.Reason, path string, n int64) {
	if n > 0 {
		t.env.Lose(flume.Loss{Reason: reason, Bytes: n},
			"the end of a file was gone before it could be delivered", zap.String("file", path))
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
	for _, e := range r.rewrites {
		t.lose(flume.Truncated, r.path, r.rewritten(e).undelivered(0))
	}
	if r.abandoned() {
		r.progress = r.rewound()
	}
	r.read.Waiting = spots{}
	r.end, r.rewrites = r.read.mark, nil
}

// mergeLostCopies leaves out the copies that were deleted before they took over from their truncated originals,
// since the two are one loss. Of several that start alike, the one nearest in length is taken for the copy.
func mergeLostCopies(lost []*vanished) []*vanished {
	for _, v := range slices.Clone(lost) {
		if v.cause != truncated || v.head == (mark{}) {
			continue
		}
		distance := func(c *vanished) int64 { return max(c.known()-v.known(), v.known()-c.known()) }
		var copied *vanished
		for _, c := range lost {
			mayBeCopy := c.cause != truncated && c.unread() && c.head == v.head && c.path != v.path && v.mayRotateTo(c.path)
			if mayBeCopy && (copied == nil || distance(c) < distance(copied)) {
				copied = c
			}
		}
		if copied != nil && copied.end.Offset > v.end.Offset {
			v.end = copied.end
		}
		lost = slices.DeleteFunc(lost, func(c *vanished) bool { return c == copied })
	}
	return lost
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

// warnOfUnsafe names a content that a new process cannot read again, unless all of it is safe. It is counted by the
// next start, since a source that closes cannot tell whether a successor will take it over.
func (t *tailer) warnOfUnsafe(s *state) {
	if n := s.known() - max(s.position(), s.head.start()); n > 0 {
		t.log.Warn("closing before the end of a deleted or truncated file is delivered; the rest is lost, unless this is a reload or the next start finds a copy",
			zap.String("file", s.path), zap.Int64("bytes", n))
	}
}
