// Package receiver moves what arrives on connections, pipes and UDP ports into a source's output.
package receiver

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"sync/atomic"
	"time"
	"unicode/utf8"

	"go.uber.org/zap"
	"golang.org/x/text/transform"

	"flume-agent/flume"
	"flume-agent/internal/format/framing"
)

const (
	bufferSize = 256 << 10
	// maxBuffers is how many of a source's streams may hold a buffer at once. When
	// the channel is full the others wait with their data still in the kernel.
	maxBuffers = 8
	// lineGrace is how long a first message with a NUL in it is given to show that it ends in a line feed.
	lineGrace = time.Second
	// stopGrace is how long a stop goes on reading from a busy sender, and again how long it waits for a frame's end.
	stopGrace = time.Second
	// stopPause is the silence after which a stop takes a busy sender to have finished.
	stopPause = 250 * time.Millisecond
	// A stop's puts no longer wait for room, so it reads only this much beyond what had arrived:
	// from one sender, what Linux lets it have written already, and from all of a source's, a few times that.
	senderStopBytes = 4 << 20
	stopBytes       = 32 << 20
)

var errStillSending = errors.New("the source stopped while the sender was still sending")

// Feed is the way from all the streams of one source into its output.
type Feed struct {
	out     flume.Output
	log     *zap.Logger
	metrics flume.Metrics
	buffers chan struct{}
	// lateBytes counts toward stopBytes.
	lateBytes atomic.Int64
}

// NewFeed returns a feed into out. What a stop leaves unread is reported to log and set.
func NewFeed(out flume.Output, log *zap.Logger, set flume.Metrics) *Feed {
	return &Feed{out: out, log: log, metrics: set, buffers: make(chan struct{}, maxBuffers)}
}

// Stream is one pipe or connection.
type Stream struct {
	Input *Input
	// Layer, if set, is read in place of Input, which it reads in turn.
	Layer io.Reader
	// Decoder, if set, turns the bytes into UTF-8 before they are split.
	Decoder transform.Transformer
	framing.Splitter
	// Build adds a frame's event, if any, to the batch, which owns the frame's
	// memory. An error ends the stream after the events so far.
	Build func(*flume.Batch, framing.Frame) error
	// OnRead, if set, is shown the bytes that the next frames are cut from.
	OnRead func(data []byte)
	// Singly is given to every batch.
	Singly bool
	// OnPut, if set, is told of each batch once the channels have it.
	OnPut func(events int, receipt flume.Receipt) error

	// unframed is the start of a frame, and undecoded the start of a character.
	unframed, undecoded []byte
	lastEvents          int
	doubtEnds           time.Time
}

// Run moves the stream's events into feed until it ends. When ctx ends first,
// it still takes in what has arrived, and stops between two frames if it can.
func (s *Stream) Run(ctx context.Context, feed *Feed) error {
	if s.Layer == nil {
		s.Layer = s.Input
	}
	step := func(size int) error { return s.step(ctx, feed, size) }
	err := s.Input.until(ctx, func() error {
		err := step(bufferSize)
		if errors.Is(err, errIdle) {
			return s.wait()
		}
		return err
	})
	if err == nil {
		err = s.drain(feed, step)
	}
	if s.midFrame() {
		err = cmp.Or(step(0), err)
	}
	if errors.Is(err, errStillSending) || errors.Is(err, flume.ErrFull) {
		return s.cutOff(feed)
	}
	if errors.Is(err, io.EOF) {
		return nil
	}
	return err
}

// wait returns when there is more to read, or a message that the splitter held back is due.
func (s *Stream) wait() error {
	if !s.InDoubt() {
		return s.Input.wait()
	}
	if s.doubtEnds.IsZero() {
		s.doubtEnds = time.Now().Add(lineGrace)
	}
	err := s.Input.waitUntil(s.doubtEnds)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		err = nil
		// A stop ends the wait in the same way, but early.
		if !time.Now().Before(s.doubtEnds) {
			s.EndDoubt()
		}
	}
	return cmp.Or(err, s.Input.descriptor.SetReadDeadline(time.Time{}))
}

func (s *Stream) midFrame() bool { return len(s.unframed) > 0 || len(s.undecoded) > 0 }

// drain reads at least what had arrived by the stop, since its sender takes that for delivered.
func (s *Stream) drain(feed *Feed, step func(size int) error) error {
	owed, enough := s.Input.arrived(), time.Now().Add(stopGrace)
	deadline := enough
	for {
		size, now, before := bufferSize, time.Now(), s.Input.taken
		allowed := s.Input.taken < owed+senderStopBytes && feed.lateBytes.Load() < stopBytes
		reading := s.Input.taken < owed || allowed && now.Before(enough)
		switch {
		case reading:
			deadline = now.Add(stopGrace)
		case s.midFrame() && now.Before(deadline):
			size = 1 // Any more could reach into the next frame.
		default:
			return errStillSending
		}
		err := step(size)
		feed.lateBytes.Add(int64(max(s.Input.taken-max(before, owed), 0)))
		switch {
		case !errors.Is(err, errIdle):
		case s.midFrame():
			err = s.Input.waitUntil(deadline)
		case reading && (s.Input.taken > before || s.Input.taken == 0):
			// A sender that a full channel held up, or that has only just connected, has more on its way.
			err = s.Input.waitUntil(time.Now().Add(stopPause))
		default:
			return nil
		}
		if errors.Is(err, os.ErrDeadlineExceeded) {
			return nil
		}
		if err != nil {
			return err
		}
	}
}

// cutOff counts what is known to be unread. What the sender has yet to get across is lost too.
func (s *Stream) cutOff(feed *Feed) error {
	unread := s.Input.arrived() - s.Input.taken
	if unread == 0 {
		return nil
	}
	feed.metrics.Lose(feed.log, flume.Loss{Reason: flume.Stopped, Bytes: int64(unread)},
		"input is lost: the source stopped while a sender was still sending")
	return errStillSending
}

// step reads up to size bytes and puts the events that they complete. A size of 0 ends the last frame.
func (s *Stream) step(ctx context.Context, feed *Feed, size int) error {
	events, receipt, err := s.fillAndPut(ctx, feed, size)
	if receipt != nil && s.OnPut != nil {
		// The buffer is given back by now, so a client that is slow to take its answer holds up no other.
		err = cmp.Or(s.OnPut(events, receipt), err)
	}
	return err
}

func (s *Stream) fillAndPut(ctx context.Context, feed *Feed, size int) (int, flume.Receipt, error) {
	feed.buffers <- struct{}{}
	defer func() { <-feed.buffers }()

	batch, err := s.nextBatch(size)
	if batch == nil {
		return 0, nil, err
	}
	receipt, putErr := feed.out.Put(ctx, batch)
	return s.lastEvents, receipt, cmp.Or(putErr, err)
}

// nextBatch returns the events that up to size more bytes complete, or nil. They come before the error.
func (s *Stream) nextBatch(size int) (*flume.Batch, error) {
	batch := flume.NewBatch(s.lastEvents)
	batch.Singly = s.Singly
	data, readErr := s.read(batch, size)
	buildErr := s.split(batch, data, size == 0)
	s.lastEvents = len(batch.Events)
	if s.lastEvents == 0 {
		batch.Release()
		batch = nil
	}
	return batch, cmp.Or(buildErr, readErr)
}

// read returns the unframed bytes followed by what has arrived since.
func (s *Stream) read(batch *flume.Batch, size int) ([]byte, error) {
	if s.Decoder == nil {
		return s.fill(extend(batch, s.unframed, bufferSize/2), size)
	}
	raw, err := s.fill(extend(batch, s.undecoded, bufferSize/2), size)
	data := extend(batch, s.unframed, utf8.UTFMax*len(raw))
	// Decoders replace what is malformed, so they fail only on a character that is not all there.
	n, used, _ := s.Decoder.Transform(data[len(data):cap(data)], raw, size == 0)
	s.undecoded = append(s.undecoded[:0], raw[used:]...)
	return data[:len(data)+n], err
}

// extend returns kept with room for at least n more bytes. A long frame grows
// in place, so that it is not copied again for every read.
func extend(batch *flume.Batch, kept []byte, n int) []byte {
	if isLong(kept) {
		return slices.Grow(kept, n)
	}
	return append(batch.Alloc(max(len(kept)+n, bufferSize))[:0], kept...)
}

func isLong(kept []byte) bool { return len(kept) > bufferSize/2 }

func (s *Stream) fill(data []byte, size int) ([]byte, error) {
	for limit := min(cap(data), len(data)+size); len(data) < limit; {
		n, err := s.Layer.Read(data[len(data):limit])
		data = data[:len(data)+n]
		if err != nil {
			return data, err
		}
	}
	return data, nil
}

func (s *Stream) split(batch *flume.Batch, data []byte, end bool) error {
	frame, rest, ok := s.Next(data, end)
	if !ok && isLong(s.unframed) {
		s.unframed = rest
		return nil
	}
	if ok && s.OnRead != nil {
		s.OnRead(data)
	}
	for ; ok; frame, rest, ok = s.Next(rest, end) {
		if err := s.Build(batch, frame); err != nil {
			s.unframed, s.undecoded = nil, nil
			return err
		}
	}
	s.unframed = append([]byte(nil), rest...)
	return nil
}
