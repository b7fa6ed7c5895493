package taildir

import (
	"slices"
	"strconv"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/format/container"
	"flume-agent/internal/java/javaregex"
)

// With format = container, a file's lines are sorted into streams, and each stream's text is cut as a plain file's is.

const (
	containerFormat = "container"

	timestampHeader = "timestamp"
	streamHeader    = "stream"
	podHeader       = "pod"
	namespaceHeader = "namespace"
	containerHeader = "container"
)

// IsContainerHeader reports whether format = container sets the header.
func IsContainerHeader(key string) bool {
	return slices.Contains([]string{timestampHeader, streamHeader, podHeader, namespaceHeader, containerHeader}, key)
}

// isContainer reports whether f is read as a container's. No runtime writes UTF-16.
func (t *tailer) isContainer(f *file) bool {
	return t.Format == containerFormat && !f.encoding.isUTF16()
}

// readStreams is readLines for a container's file. It moves the read point itself over lines that complete no event.
func (t *tailer) readStreams(f *file, n int64) (_ delivery, hole bool, err error) {
	j, err := t.joinerOf(f)
	if err != nil {
		return delivery{}, false, err
	}
	defer t.limitJoiners(f)
	memory := flume.NewBatch(0)
	defer memory.Release()
	s, err := t.readSpan(f, n, memory)
	if err != nil {
		return delivery{}, false, err
	}
	b := builder{tailer: t, headers: t.originOf(f).headers}
	b.file, b.batch = f, flume.NewBatch(min(t.cutter.maxEvents, int(n)/f.eventBytes+1))
	used := b.addLines(j, &s)
	b.cutStreams(j, t.endings(f, &s, used))
	b.after = point{s.markAfter(used), j.compact()}
	j.at = b.after
	if events := len(b.batch.Events); events > 0 {
		f.eventBytes = max(1, (used+b.leftOver*f.eventBytes)/events)
		return b.delivery, false, nil
	}
	b.batch.Release()
	if b.after != f.read {
		t.record(f, nil, b.after)
	}
	return delivery{}, s.hole || startsHole(s.data[used:]), nil
}

// builder makes one batch of a container's events.
type builder struct {
	delivery
	tailer *tailer
	// headers is those that all of the file's events have.
	headers flume.Headers
	// leftOver counts the events whose lines an earlier batch read.
	leftOver int
	// latest is each stream's last headers, which the events of one millisecond share.
	latest [streamCount]struct {
		time    int64
		headers flume.Headers
	}
}

func (b *builder) isFull() bool { return len(b.batch.Events) >= b.tailer.cutter.maxEvents }

// addLines takes the lines of s while the batch has room, and returns the bytes that it used.
func (b *builder) addLines(j *joiner, s *span) (used int) {
	const cutEvery = 16 << 10
	t, now := b.tailer, time.Now()
	lines := t.lineCutter()
	var direct bool
	for cutAt := 0; ; {
		if used >= cutAt {
			b.cutStreams(j, [streamCount]ending{})
			// While no text waits, a whole line is an event without more ado.
			direct = j.compact() == spots{} && t.Multiline.Start == nil
			// Each cut goes over the waiting text again, so a long one makes them rare.
			cutAt = used + cutEvery + j.length()
		}
		if used == 0 {
			b.leftOver = len(b.batch.Events)
		}
		n, _ := lines.line(s.data[used:], s.end)
		if n == 0 || b.isFull() || startsHole(s.data[used:]) {
			return used
		}
		offset := s.from.Offset + int64(used)
		line := t.parse(s.data[used:used+n], offset, now)
		line.Text, used = b.file.bequest.leaves(offset, line), used+n
		if line.Stream != foreign {
			j.latest = line.Time
		}
		if direct = direct && len(line.Text) <= t.MaxEventSize && endsLine(line.Text); direct {
			b.add(line, offset)
		} else {
			j.streams[line.Stream].add(offset, *line, 0, now)
		}
	}
}

// cutStreams adds the complete events of all streams while the batch has room, in the order in which they end.
func (b *builder) cutStreams(j *joiner, ends [streamCount]ending) {
	type event struct {
		n     int
		split bool
		last  int64
	}
	c := &b.tailer.cutter
	var starts *javaregex.Matcher
	if c.Start != nil {
		starts = c.Start.Matcher()
		defer starts.Release()
	}
	measure := func(id container.Stream) (e event) {
		s := &j.streams[id]
		e.n, e.split = c.line(s.rest(), ends[id])
		if e.n > 0 && !e.split && starts != nil && id != foreign {
			e.n, e.split = c.join(starts, s.rest(), e.n, ends[id])
		}
		if e.n > 0 {
			e.last = s.lastOffset(e.n)
		}
		return e
	}
	next := [streamCount]event{measure(container.Stdout), measure(container.Stderr), measure(foreign)}
	for !b.isFull() {
		var first container.Stream
		for id := range streamCount {
			if next[id].n > 0 && (next[first].n == 0 || next[id].last < next[first].last) {
				first = id
			}
		}
		if next[first].n == 0 {
			return
		}
		if next[first].split {
			b.splits++
		}
		text, piece := j.streams[first].take(next[first].n)
		b.add(&container.Line{Time: piece.time, Stream: first, Text: text}, piece.offset)
		next[first] = measure(first)
	}
}

// add makes an event of a text that begins in the line at offset.
func (b *builder) add(line *container.Line, offset int64) {
	var digits [20]byte
	latest := &b.latest[line.Stream]
	if latest.headers == nil || latest.time != line.Time {
		headers := append(b.batch.NewHeaders(len(b.headers)+2), b.headers...)
		headers = append(headers, flume.Header{Key: timestampHeader, Value: b.batch.Text(strconv.AppendInt(digits[:0], line.Time, 10))})
		if line.Stream != foreign {
			headers = append(headers, flume.Header{Key: streamHeader, Value: line.Stream.String()})
		}
		latest.time, latest.headers = line.Time, headers
	}
	if line.Stream == foreign {
		b.foreign++
	}
	b.batch.Add(latest.headers, b.batch.Copy(b.tailer.cutter.body(line.Text)))
	if b.tailer.OffsetHeader {
		b.batch.SetHeader(&b.batch.Events[len(b.batch.Events)-1], offsetHeader, b.batch.Text(strconv.AppendInt(digits[:0], max(offset, 0), 10)))
	}
}
