package inspect

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"
	"unicode/utf8"

	"flume-agent/flume"
	"flume-agent/internal/components/channel/file"
	"flume-agent/internal/java/flumelog"
	"flume-agent/internal/store/wal"
)

// errDamaged says that some of the channel could not be read.
var errDamaged = errors.New("the channel is damaged; a start skips those bytes, keeps the file and delivers the rest")

// progressInterval is how often a long read says where it is.
const progressInterval = 2 * time.Second

// ScanProgress writes to notes how far the search for undelivered events in Flume's logs has come.
func ScanProgress(notes io.Writer) flumelog.Progress {
	return func(path string, percent int) { fmt.Fprintf(notes, "scanning %s (%d%%)\n", path, percent) }
}

// Verify checks every checksum. It writes its findings to out, and its progress to notes.
func Verify(ctx context.Context, out, notes io.Writer, c *file.Stopped) error {
	intact := 0
	err := read(ctx, out, notes, c, func(events []flume.Event) error {
		intact += len(events)
		return nil
	})
	if err == nil || errors.Is(err, errDamaged) {
		fmt.Fprintf(out, "%d queued events are intact\n", intact)
	}
	return err
}

// Dumping says what Dump writes.
type Dumping struct {
	// Limit is the most events, or 0 for all.
	Limit int
	// Bodies asks for bare bodies in place of JSON.
	Bodies bool
}

var errEnough = errors.New("the limit is reached")

// Dump writes the queued events to out, one to a line, and damage and progress to notes.
func Dump(ctx context.Context, out, notes io.Writer, c *file.Stopped, how Dumping) error {
	return dump(out, how, func(visit func([]flume.Event) error) error { return read(ctx, notes, notes, c, visit) })
}

func dump(out io.Writer, how Dumping, read func(visit func([]flume.Event) error) error) error {
	buffered := bufio.NewWriterSize(out, 64<<10)
	encoder := json.NewEncoder(buffered)
	encoder.SetEscapeHTML(false)
	write := func(e flume.Event) error { return encoder.Encode(jsonOf(e)) }
	if how.Bodies {
		write = func(e flume.Event) error {
			_, _ = buffered.Write(e.Body) // An error sticks.
			return buffered.WriteByte('\n')
		}
	}
	written := 0
	err := read(func(events []flume.Event) error {
		for _, e := range events {
			if err := write(e); err != nil {
				return err
			}
			written++
			if written == how.Limit {
				return errEnough
			}
		}
		return nil
	})
	return cmp.Or(buffered.Flush(), err)
}

// jsonEvent is an event as the http source takes it, unless its body is not text.
type jsonEvent struct {
	Headers    map[string]string `json:"headers"`
	Body       *string           `json:"body,omitempty"`
	BodyBase64 []byte            `json:"bodyBase64,omitempty"`
}

func jsonOf(e flume.Event) jsonEvent {
	j := jsonEvent{Headers: make(map[string]string, len(e.Headers))}
	for _, h := range e.Headers {
		j.Headers[h.Key] = h.Value
	}
	if utf8.Valid(e.Body) {
		j.Body = new(string(e.Body))
	} else {
		j.BodyBase64 = e.Body
	}
	return j
}

func read(ctx context.Context, findings, notes io.Writer, c *file.Stopped, visit func([]flume.Event) error) error {
	var verdict error
	done, total, noted := 0, c.Queued(), time.Now()
	err := c.Read(ctx, func(events []flume.Event) error {
		done += len(events)
		if time.Since(noted) >= progressInterval {
			noted = time.Now()
			fmt.Fprintf(notes, "read %d of %d events (%d%%)\n", done, total, 100*done/total)
		}
		return visit(events)
	}, func(d wal.Damage) {
		verdict = errDamaged
		fmt.Fprintf(findings, "%s: %d bytes are damaged at offset %d", d.Path, d.Bytes, d.Offset)
		if d.Events > 0 {
			fmt.Fprintf(findings, ", with %d queued events", d.Events)
		}
		fmt.Fprintln(findings)
	})
	return outcome(err, verdict)
}

// outcome returns the verdict on what was read, unless the read failed.
func outcome(err, verdict error) error {
	if err == nil || errors.Is(err, errEnough) {
		return verdict
	}
	return err
}
