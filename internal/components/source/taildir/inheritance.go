package taildir

import (
	"bytes"
	"iter"
	"slices"

	"flume-agent/internal/format/container"
)

// A runtime may begin a line, or a program a stack trace, just before a rotation, and end it in the next file.
// That file inherits the text that waits at the end of the earlier one, which may be gone long before the event is safe.
// One line of the journal has both files' side of this, so after a crash the text is in exactly one of them.

// inheritance is lines that come before a file's own. It never changes, and nil is none.
type inheritance []inheritedLine

type inheritedLine struct {
	Time   int64            `json:"time"`
	Stream container.Stream `json:"stream"`
	Text   []byte           `json:"text"`
}

// lines gives each line with its offset, which is below zero.
func (h *inheritance) lines() iter.Seq2[int64, container.Line] {
	return func(yield func(int64, container.Line) bool) {
		for i := 0; h != nil && i < len(*h); i++ {
			if !yield(int64(i-len(*h)), container.Line((*h)[i])) {
				return
			}
		}
	}
}

// waiting returns the bytes of the lines that have not gone into events at p.
func (h *inheritance) waiting(p point) (n int64) {
	for offset, line := range h.lines() {
		if from := p.Waiting[line.Stream]; from.Set && offset >= from.Offset {
			n += int64(len(line.Text))
		}
	}
	return n
}

func (h *inheritance) valid() bool {
	return h == nil || !slices.ContainsFunc(*h, func(l inheritedLine) bool { return l.Stream < 0 || l.Stream >= streamCount })
}

// bequest is the text that a file has passed on, which is left out if the file is read again.
type bequest struct {
	From spots `json:"from"`
	To   int64 `json:"to"`
}

// leaves returns the part of the line at offset that has not been passed on.
func (b *bequest) leaves(offset int64, line *container.Line) []byte {
	switch from := &b.From[line.Stream]; {
	case !from.Set || offset < from.Offset || offset >= b.To:
		return line.Text
	case offset == from.Offset:
		return line.Text[:max(0, min(from.Skip, len(line.Text)))]
	}
	return nil
}

// inherit gives the unread file f the text that waits at the end of earlier.
func (t *tailer) inherit(f, earlier *file, j *joiner) {
	var lines inheritance
	for id := range streamCount {
		s := &j.streams[id]
		for _, p := range s.pieces {
			lines = append(lines, inheritedLine{p.time, id, bytes.Clone(s.text[max(p.start, 0):p.end])})
		}
	}
	for offset, line := range lines.lines() {
		if !f.read.Waiting[line.Stream].Set {
			f.read.Waiting[line.Stream] = spot{Set: true, Offset: offset}
		}
	}
	f.inherited, f.safe = &lines, f.read
	t.touch(f)
	earlier.bequest, earlier.joiner = bequest{earlier.read.Waiting, earlier.read.Offset}, nil
	t.record(earlier, nil, point{mark: earlier.read.mark})
	t.saveSoon.Send()
}
