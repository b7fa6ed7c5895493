package receiver

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"go.uber.org/zap"
	"golang.org/x/text/encoding/unicode"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/format/framing"
	"flume-agent/internal/observe/metrics"
	"flume-agent/internal/testing/expect"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// pipeStream returns a stream of lines, and the end to write them to.
func pipeStream(t *testing.T) (*Stream, *os.File) {
	r, w, err := os.Pipe()
	must(t, err)
	t.Cleanup(func() { _, _ = r.Close(), w.Close() })
	input, err := NewInput(r)
	must(t, err)
	return &Stream{Input: input, Splitter: framing.Splitter{Limit: 1 << 20}, Build: func(batch *flume.Batch, frame framing.Frame) error {
		batch.Add(nil, frame.Data)
		return nil
	}}, w
}

func TestLinesOfEverySizeArriveWhole(t *testing.T) {
	var lines []string
	for i, size := range []int{0, 1, bufferSize / 2, 10, bufferSize, 3*bufferSize + 1, 5, bufferSize/2 + 1, 0, 7} {
		lines = append(lines, strings.Repeat(fmt.Sprint(i), size))
	}
	for name, wide := range map[string]bool{"as they are": false, "decoded": true} {
		t.Run(name, func(t *testing.T) {
			stream, w := pipeStream(t)
			text := strings.Join(lines, "\n")
			if wide {
				utf16 := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM)
				text, _ = utf16.NewEncoder().String(text)
				stream.Decoder = utf16.NewDecoder()
			}
			go func() {
				_, _ = w.WriteString(text[:3]) // Half a character, if they are wide.
				_, _ = w.WriteString(text[3:])
				_ = w.Close()
			}()
			out := flumetest.Output{Stream: true}
			must(t, stream.Run(t.Context(), NewFeed(&out, zap.NewNop(), metrics.NewSet())))
			expect.Equal(t, flumetest.Bodies(out.Events()), lines...)
		})
	}
}

func TestAStopTakesWhatHasArrived(t *testing.T) {
	stream, w := pipeStream(t)
	_, err := w.WriteString("one\ntwo\n")
	must(t, err)
	stopped, stop := context.WithCancel(t.Context())
	stop()
	out := flumetest.Output{Stream: true}
	must(t, stream.Run(stopped, NewFeed(&out, zap.NewNop(), metrics.NewSet())))
	expect.Equal(t, flumetest.Bodies(out.Events()), "one", "two")
}

func TestAStopKeepsAFrameThatNeverEnds(t *testing.T) {
	t.Parallel()
	stream, w := pipeStream(t)
	_, err := w.WriteString("one\ntw")
	must(t, err)
	ctx, stop := context.WithCancel(t.Context())
	defer stop()
	out := flumetest.Output{Stream: true}
	done := make(chan error)
	go func() { done <- stream.Run(ctx, NewFeed(&out, zap.NewNop(), metrics.NewSet())) }()
	out.Await(t, 1)
	stop()
	must(t, <-done)
	expect.Equal(t, flumetest.Bodies(out.Events()), "one", "tw")
}

// refilling is an output whose sender is always ahead of it.
type refilling struct {
	flume.Output
	sender *os.File
	bytes  int
}

func (r *refilling) Put(_ context.Context, batch *flume.Batch) (flume.Receipt, error) {
	defer batch.Release()
	r.bytes += len(batch.Events) << 10
	_, err := r.sender.WriteString(strings.Repeat(strings.Repeat("x", 1023)+"\n", 32))
	return nil, err
}

func TestAStopCutsOffASenderThatNeverPausesAndCountsTheRest(t *testing.T) {
	stream, w := pipeStream(t)
	_, err := w.WriteString(strings.Repeat("x", 1023) + "\n")
	must(t, err)
	stopped, stop := context.WithCancel(t.Context())
	stop()
	out, set := &refilling{sender: w}, metrics.NewSet()
	err = stream.Run(stopped, NewFeed(out, zap.NewNop(), set))
	if !errors.Is(err, errStillSending) || out.bytes > senderStopBytes+bufferSize || set.Value("LostByteCount") != 32<<10 {
		t.Fatalf("got %v after %d bytes, with %v counted as lost", err, out.bytes, set.Value("LostByteCount"))
	}
}

func TestABuildErrorKeepsTheEventsBeforeIt(t *testing.T) {
	stream, w := pipeStream(t)
	refused, build := errors.New("refused"), stream.Build
	stream.Build = func(batch *flume.Batch, frame framing.Frame) error {
		if string(frame.Data) == "bad" {
			return refused
		}
		return build(batch, frame)
	}
	_, err := w.WriteString("good\nbad\nlater\n")
	must(t, err)
	out := flumetest.Output{Stream: true}
	if err := stream.Run(t.Context(), NewFeed(&out, zap.NewNop(), metrics.NewSet())); !errors.Is(err, refused) {
		t.Fatalf("got %v", err)
	}
	expect.Equal(t, flumetest.Bodies(out.Events()), "good")
}
