package logging

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"flume-agent/internal/observe/secret"
	"flume-agent/internal/routine"
)

const (
	// bufferBytes is how much of the log may wait for its reader.
	bufferBytes = 1 << 20
	// stallTime is how long a reader may take nothing before it counts as stalled, and is no longer waited for.
	stallTime = 2 * time.Second
	// flushTime bounds a Sync, however slow the reader.
	flushTime = 5 * time.Second
	// writeBytes is PIPE_BUF. Such a write is not mixed with another process's, and shows a slow reader's progress.
	writeBytes = 4096
	retryDelay = 250 * time.Millisecond
)

var errStalled = errors.New("the log is not being read")

// output keeps lines until a goroutine of its own has written them, so that a
// reader that has stalled, or a full disk, holds up nobody else.
type output struct {
	// notice encodes the line that tells of dropped ones.
	notice func(dropped int) string

	mu      sync.Mutex
	w       io.Writer
	file    io.Closer
	secrets secret.List

	pending bytes.Buffer
	written int64
	// dropped is not 0 from when a line finds no room until half the buffer is free.
	dropped int
	writing bool
	closed  bool
	// progressAt is when the writer started or last wrote, and failure why its latest write failed.
	progressAt time.Time
	failure    error
	// progress is closed after the next write. It is nil while nobody waits.
	progress chan struct{}
}

// Write waits for room only while the reader makes progress. It fails if it drops the line.
func (o *output) Write(line []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	err := errStalled
	if o.dropped == 0 {
		err = o.await(func() bool { return o.pending.Len() < bufferBytes })
	}
	if err != nil {
		o.dropped++
		return 0, err
	}
	o.pending.WriteString(o.secrets.Redact(string(line)))
	if !o.writing {
		o.writing, o.progressAt = true, time.Now()
		new(routine.Group).Go(o.writeAll)
	}
	return len(line), nil
}

// Sync waits until the lines so far are written, and fails if the reader is too slow for that.
func (o *output) Sync() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	end := o.written + int64(o.pending.Len())
	if o.dropped > 0 {
		// The notice is yet to come.
		return o.await(func() bool { return o.pending.Len() == 0 })
	}
	return o.await(func() bool { return o.written >= end })
}

// await is called with the lock, which it gives up while it waits.
func (o *output) await(done func() bool) error {
	if done() {
		return nil
	}
	for start := time.Now(); !done(); {
		wait := min(stallTime-time.Since(o.progressAt), flushTime-time.Since(start))
		switch {
		case o.failure != nil:
			return fmt.Errorf("the log cannot be written: %w", o.failure)
		case wait <= 0:
			return errStalled
		case o.progress == nil:
			o.progress = make(chan struct{})
		}
		progress := o.progress
		o.mu.Unlock()
		select {
		case <-progress:
		case <-time.After(wait):
		}
		o.mu.Lock()
	}
	return nil
}

// writeAll runs while lines are pending. It keeps what it cannot write, for when there is room or a reader again.
func (o *output) writeAll() {
	var lines []byte
	for {
		var w io.Writer
		w, lines = o.next(lines[:0])
		if w == nil {
			return
		}
		n, err := w.Write(lines)
		o.wrote(w, n, err)
		if err != nil {
			time.Sleep(retryDelay)
		}
	}
}

// next appends some whole lines to dst and says where they go, or else ends the writing.
func (o *output) next(dst []byte) (io.Writer, []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.pending.Len() == 0 || o.closed && o.failure != nil {
		o.writing = false
		return nil, nil
	}
	lines := o.pending.Bytes()[:min(o.pending.Len(), writeBytes)]
	if last := bytes.LastIndexByte(lines, '\n'); last >= 0 {
		lines = lines[:last+1]
	}
	return o.w, append(dst, lines...)
}

func (o *output) wrote(w io.Writer, n int, err error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.pending.Next(n)
	o.written += int64(n)
	if w == o.w {
		o.failure = err
	}
	if n > 0 {
		o.progressAt = time.Now()
	}
	if o.dropped > 0 && o.pending.Len() <= bufferBytes/2 {
		o.pending.WriteString(o.notice(o.dropped))
		o.dropped = 0
	}
	if o.progress != nil {
		close(o.progress)
		o.progress = nil
	}
}

// switchTo sends what is pending, and all that follows, to file.
func (o *output) switchTo(file io.WriteCloser) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.file != nil {
		_ = o.file.Close() // A write that this cuts short is made again.
	}
	o.w, o.file, o.failure, o.progressAt = file, file, nil, time.Now()
}

func (o *output) stopRetrying() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.closed = true
}
