package taildir

import (
	"bytes"

	"flume-agent/flume"
)

// While the channel is full no file has a turn. Files are measured meanwhile, so that
// a content that is gone by its turn can be found in a copy, or else counted as lost.

// extent is how a content starts and how far it reaches.
type extent struct {
	Head mark `json:"head"`
	End  mark `json:"end"`
}

// maxRewrites bounds the contents that are remembered of a file that is truncated again and again between two turns.
const maxRewrites = 256

// measure notes the extent of what f holds now, without waiting for its turn.
func (t *tailer) measure(f *file) {
	if f.gzip != nil || f.encoding == unreadable || f.forgotten {
		return
	}
	t.touch(f)
	c := f.content
	if !f.isOpen() {
		opened, err := openLog(f.location)
		if err != nil {
			return // The turn reports it.
		}
		defer opened.Close()
		c = content{File: opened}
	}
	last, first := f.lastExtent(), len(f.rewrites) == 0
	now, ok := t.extentOf(c, f.id, last.Head)
	if !ok {
		return
	}
	hasRead, err := c.hasAll(&t.scratch, f.head, f.read.mark)
	hasLast, lastErr := c.hasAll(&t.scratch, last.Head, last.End)
	// Last, so that the checks were not of a later content.
	if same, _ := c.hasAll(&t.scratch, now.Head, now.End); !same || err != nil || lastErr != nil {
		return
	}
	grown := hasLast && now.End.Offset >= last.End.Offset && (hasRead || !first)
	switch {
	case grown && now.End.Offset == last.End.Offset:
	case grown && first:
		p := f.progress
		p.head, f.end, f.zeros.trailing = now.Head, now.End, false
		t.setProgress(f, p)
	case grown:
		f.rewrites[len(f.rewrites)-1] = now
	case first && hasRead && f.read.Offset > f.head.Offset:
		// Only its end has changed, which its turn deals with.
	default:
		t.addRewrite(f, now)
	}
}

// extentOf fails unless c is the file with that id, and is plain text that does not end in zeros.
// It keeps the head if that is still valid, since finding one may mean reading through a hole.
func (t *tailer) extentOf(c content, id fileID, head mark) (_ extent, ok bool) {
	now, err := c.status()
	if err != nil || now.id != id {
		return extent{}, false
	}
	if e, _ := c.encoding(&t.scratch); e == gzipped || e == unreadable {
		return extent{}, false
	}
	tail, err := c.before(now.size, &t.scratch)
	if err != nil || len(tail) != int(min(now.size, markBytes)) || bytes.HasSuffix(tail, []byte(shortestHole)) {
		return extent{}, false
	}
	end := endAfter(tail, now.size)
	if same, _ := c.has(head, &t.scratch); !same || head == (mark{}) {
		head, err = c.head(&t.scratch)
	}
	return extent{head, end}, err == nil
}

// lastExtent is that of the latest content that the file was seen with.
func (s *state) lastExtent() extent {
	if n := len(s.rewrites); n > 0 {
		return s.rewrites[n-1]
	}
	return extent{s.head, s.end}
}

func (t *tailer) addRewrite(f *file, now extent) {
	if len(f.rewrites) == maxRewrites {
		t.truncations.Add(1)
		t.lose(flume.Truncated, f.path, f.rewritten(f.rewrites[0]).undelivered(0))
		f.rewrites = f.rewrites[1:]
	}
	f.rewrites = append(f.rewrites, now)
}

// rewritten returns the state of a content that the file had between two turns.
func (s *state) rewritten(e extent) *state {
	return &state{status: s.status, progress: progress{head: e.Head}, end: e.End, names: s.names}
}

// measureWritten measures the files that were written to and still wait for their turn to come or end.
func (t *tailer) measureWritten() {
	for _, f := range t.written {
		f.written = false
		if f.queued || t.turn.file == f {
			t.measure(f)
		}
	}
	t.written = nil
}
