package jvm

import (
	"bufio"
	"context"
	"io"
	"sync"
	"sync/atomic"
)

// link is the calls and sessions that share one JVM's pair of pipes. The JVM's reader never
// waits for a plugin, and ours never waits for a component, so one blocked flow holds up no other.
type link struct {
	// ended ends with the cause once the last frame has been handled.
	ended context.Context
	end   context.CancelCauseFunc
	// heard is set by every frame.
	heard atomic.Bool

	writing sync.Mutex
	out     io.Writer

	mu       sync.Mutex
	lastID   int32
	calls    map[int32]chan *Frame
	sessions map[int32]func(*Frame)
}

func newLink(out io.Writer) *link {
	l := &link{out: out, calls: map[int32]chan *Frame{}, sessions: map[int32]func(*Frame){}}
	l.ended, l.end = context.WithCancelCause(context.Background())
	return l
}

// read hands out frames until the pipe ends. Those that belong to no session go to own.
func (l *link) read(from io.Reader, own func(*Frame)) error {
	buffered := bufio.NewReaderSize(from, 16<<10)
	var header [headerSize]byte
	for {
		f, err := readFrame(buffered, &header)
		if err != nil {
			return err
		}
		l.heard.Store(true)
		switch result, handle := l.recipient(f); {
		case result != nil:
			result <- f
		case handle != nil:
			handle(f)
		default:
			own(f)
		}
	}
}

func (l *link) recipient(f *Frame) (result chan *Frame, handle func(*Frame)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if f.Op != reply && f.Op != failure {
		return nil, l.sessions[f.session]
	}
	defer delete(l.calls, f.call)
	return l.calls[f.call], nil
}

// addSession returns the id under which frames reach handle. It is called by the reader, and must not block.
func (l *link) addSession(handle func(*Frame)) int32 {
	l.mu.Lock()
	defer l.mu.Unlock()
	id := l.newID()
	l.sessions[id] = handle
	return id
}

func (l *link) removeSession(id int32) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.sessions, id)
}

// newID skips those still in use once the numbers have come round.
func (l *link) newID() int32 {
	for {
		l.lastID++
		if l.lastID != 0 && l.calls[l.lastID] == nil && l.sessions[l.lastID] == nil {
			return l.lastID
		}
	}
}

func (l *link) send(op Op, session, call int32, m *Message) error {
	frame, err := m.seal(op, session, call)
	if err != nil {
		return err
	}
	l.writing.Lock()
	defer l.writing.Unlock()
	if _, err := l.out.Write(frame); err != nil {
		// The JVM has gone, and the reader is about to learn why.
		<-l.ended.Done()
		return context.Cause(l.ended)
	}
	return nil
}

// Call is a request that has been sent.
type Call struct {
	link   *link
	result chan *Frame
	err    error
}

func (l *link) call(op Op, session int32, m *Message) *Call {
	c := &Call{link: l, result: make(chan *Frame, 1)}
	l.mu.Lock()
	id := l.newID()
	l.calls[id] = c.result
	l.mu.Unlock()
	c.err = l.send(op, session, id, m)
	if c.err != nil {
		l.recipient(&Frame{Op: failure, call: id})
	}
	return c
}

// Wait returns the reply, or an *Exception, or why the JVM ended. If ctx ends first, it can be called again.
func (c *Call) Wait(ctx context.Context) (*Frame, error) {
	if c.err != nil {
		return nil, c.err
	}
	var f *Frame
	select {
	case f = <-c.result:
	case <-ctx.Done():
		return nil, ctx.Err()
	case <-c.link.ended.Done():
		if len(c.result) == 0 {
			return nil, context.Cause(c.link.ended)
		}
		f = <-c.result
	}
	if f.Op == failure {
		defer f.Memory.Release()
		return nil, f.Exception()
	}
	return f, nil
}

// await is Wait for a reply that holds nothing.
func (c *Call) await(ctx context.Context) error {
	f, err := c.Wait(ctx)
	if err == nil {
		f.Memory.Release()
	}
	return err
}
