package taildir

import "time"

// Each of a container's streams times out by itself, or a busy one would keep the other's last event waiting.

// endings says what to make of the end of each stream's text, once that many bytes of s have been added.
func (t *tailer) endings(f *file, s *span, used int) (ends [streamCount]ending) {
	// With no line left, the text is all that the file had when it was last seen.
	lines := t.lineCutter()
	next, _ := lines.line(s.data[used:], s.end)
	caughtUp := next == 0 && s.from.Offset+int64(len(s.data)) == f.length()
	for i := range ends {
		waiting := &f.joiner.streams[i]
		// In a file that is read again, the next event began with the text that was passed on.
		if f.bequest.From[i].Set && f.bequest.To == s.from.Offset+int64(used) {
			ends[i] = finished
			continue
		}
		if len(waiting.rest()) == 0 || f.awaited {
			continue
		}
		quiet := f.seen.Sub(waiting.grew)
		if !caughtUp {
			// A reader that is behind was perhaps only held up, so the lines' own times must agree.
			quiet = min(quiet, time.Duration(f.joiner.latest-waiting.pieces[len(waiting.pieces)-1].time)*time.Millisecond)
		}
		switch {
		case quiet >= t.partialTimeout():
			ends[i] = finished
		case quiet >= t.Multiline.Timeout:
			ends[i] = paused
		}
		// A rotated file is soon finished, but its text may go on in the next.
		if next == 0 && (!f.continued || s.hole) {
			ends[i] = max(ends[i], s.end)
		}
	}
	return ends
}

// partialTimeout is how long a partial line waits for its end.
func (t *tailer) partialTimeout() time.Duration { return max(t.IdleTimeout, quietTime) }

// nextTimeout returns how long it is until some of the text that waits in f may be complete.
func (t *tailer) nextTimeout(f *file) time.Duration {
	if f.awaited || f.joiner == nil {
		return unnoticedPoll
	}
	wait := t.partialTimeout()
	for i, s := range f.read.Waiting {
		timeouts := []time.Duration{t.partialTimeout(), t.Multiline.Timeout}
		if t.Multiline.Start == nil {
			timeouts = timeouts[:1]
		}
		for _, timeout := range timeouts {
			if due := f.joiner.streams[i].grew.Add(timeout); s.Set && due.After(f.seen) {
				wait = min(wait, time.Until(due))
			}
		}
	}
	return wait
}

// restStreams ends the turn of a container's file.
func (t *tailer) restStreams(f *file) {
	if f.joiner != nil && !f.read.hasWaiting() {
		f.joiner = nil
	}
	if f.heir != nil {
		t.enqueue(f.heir)
	}
}
