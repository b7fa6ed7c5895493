package taildir

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"flume-agent/internal/format/container"
)

// joiner holds the text that waits in a container's file. It is a cache, which the file can fill again.
type joiner struct {
	// content and at say what it is the waiting text of.
	content contentID
	at      point
	streams [streamCount]stream
	// latest is the time in the last line that was added.
	latest int64
}

// longestLine is what a line of the file may have beyond maxEventSize or its default. Runtimes write 16 KiB of text at most.
const longestLine = 64 << 10

// lineCutter finds a container's lines, which only maxEventSize at its default or more can cut.
func (t *tailer) lineCutter() cutter {
	return cutter{maxBytes: max(t.MaxEventSize, 16<<20) + longestLine}
}

// parse reads a line of the file. One that has no end is cut off, so that nothing continues its text.
func (t *tailer) parse(raw []byte, offset int64, now time.Time) *container.Line {
	if offset == 0 {
		raw = bytes.TrimPrefix(raw, []byte(byteOrderMark))
	}
	line := t.parser.Parse(raw)
	if line == nil {
		line = &t.foreignLine
		*line = container.Line{Time: now.UnixMilli(), Stream: foreign, Text: raw}
	}
	if !endsLine(raw) && !endsLine(line.Text) {
		line.Text = append(line.Text[:len(line.Text):len(line.Text)], '\n')
	}
	return line
}

func endsLine(text []byte) bool { return len(text) > 0 && text[len(text)-1] == '\n' }

// compact drops the text that has gone into events, and returns where the rest begins.
func (j *joiner) compact() (waiting spots) {
	for i := range j.streams {
		waiting[i] = j.streams[i].compact()
	}
	return waiting
}

func (j *joiner) length() (n int) {
	for i := range j.streams {
		n += len(j.streams[i].rest())
	}
	return n
}

// footprint is roughly the memory that j holds.
func (j *joiner) footprint() (n int) {
	const pieceBytes = 32
	for i := range j.streams {
		n += cap(j.streams[i].text) + pieceBytes*cap(j.streams[i].pieces)
	}
	return n
}

// joinerOf returns the text that waits at f's read point, which it reads again if need be.
func (t *tailer) joinerOf(f *file) (*joiner, error) {
	if j := f.joiner; j != nil && j.content == f.contentID && j.at == f.read {
		return j, nil
	}
	j, now := &joiner{content: f.contentID, at: f.read}, time.Now()
	add := func(offset int64, line container.Line) {
		from := f.read.Waiting[line.Stream]
		line.Text = f.bequest.leaves(offset, &line)
		if from.Set && offset == from.Offset {
			j.streams[line.Stream].add(offset, line, from.Skip, now)
		} else if from.Set && offset > from.Offset {
			j.streams[line.Stream].add(offset, line, 0, now)
		}
	}
	for offset, line := range f.inherited.lines() {
		add(offset, line)
	}
	if err := t.reread(f, max(0, f.read.earliest()), add); err != nil {
		return nil, err
	}
	if old := f.joiner; old != nil && old.at == j.at {
		for i := range j.streams {
			j.streams[i].grew = old.streams[i].grew
		}
	}
	f.joiner = j
	return j, nil
}

// reread passes on the lines from offset up to f's read mark.
func (t *tailer) reread(f *file, offset int64, visit func(int64, container.Line)) error {
	lines, now := t.lineCutter(), time.Now()
	var data []byte
	for offset < f.read.Offset {
		unread := f.read.Offset - offset - int64(len(data))
		end := growing
		if unread == 0 {
			end = finished
		}
		n, _ := lines.line(data, end)
		switch {
		case startsHole(data):
			n = len(data) - len(bytes.TrimLeft(data, "\x00"))
		case n > 0:
			visit(offset, *t.parse(data[:n], offset, now))
		default:
			more, err := f.content.readAt(make([]byte, min(unread, turnBytes)), offset+int64(len(data)))
			if err != nil || len(more) == 0 {
				return cmp.Or(err, errRewritten)
			}
			data = append(data, more...)
		}
		data, offset = data[n:], offset+int64(n)
	}
	return nil
}

// A joiner that has more than smallJoiner is bulky, and only the latest few of those are kept.
const smallJoiner, bulkyJoiners = 64 << 10, 4

// limitJoiners bounds the memory of all joiners, after f's has been used.
func (t *tailer) limitJoiners(f *file) {
	t.bulky = slices.DeleteFunc(t.bulky, func(j *joiner) bool { return j == f.joiner })
	if f.joiner == nil || f.joiner.footprint() <= smallJoiner {
		return
	}
	if t.bulky = append(t.bulky, f.joiner); len(t.bulky) > bulkyJoiners {
		t.bulky[0].shrink()
		t.bulky = slices.Delete(t.bulky, 0, 1)
	}
}

// shrink gives up j's spare room, and its text too if that is bulky. It keeps the times, so that the text still times out.
func (j *joiner) shrink() {
	for i := range j.streams {
		s := &j.streams[i]
		s.text, s.pieces = slices.Clone(s.text), slices.Clone(s.pieces)
	}
	if j.footprint() > smallJoiner {
		j.content = 0
		for i := range j.streams {
			j.streams[i] = stream{grew: j.streams[i].grew}
		}
	}
}
