package jvm

import (
	"context"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/observe/metrics"
)

// Kind is the interface of Flume's that a plugin implements. Kind.java has the same list.
type Kind int

// The kinds.
const (
	Source Kind = iota
	Sink
	Interceptor
	Selector
	Serializer
	Deserializer
	Handler
	ConfigFilter
)

func (k Kind) isPerFile() bool { return k == Serializer || k == Deserializer }

// stopTimeout is how long a plugin that does not stop keeps its JVM alive.
const stopTimeout = time.Minute

// Definition is one plugin as a config names it.
type Definition struct {
	Kind  Kind
	Class string
	// Name is that of the source or sink that the plugin is, or is part of. Prefix is where its keys are.
	Name, Prefix string
	// Keys is the plugin's Context.
	Keys     map[string]string
	Channels []string

	Log     *zap.Logger
	Metrics flume.Metrics
}

func (d *Definition) message() *Message {
	m := NewMessage().Int(int(d.Kind)).Text(d.Class).Text(d.Name).Text(d.Prefix).Int(len(d.Keys))
	for key, value := range d.Keys {
		m.Text(key).Text(value)
	}
	return m.Texts(d.Channels)
}

// Session is one instance of a plugin in one JVM.
type Session struct {
	definition *Definition
	host       *Host
	link       *link
	watermarks *watermarks
	id         int32
	receive    func(*Session, *Frame)

	// Close has the plugin stopped, and does not wait. The channel is closed when that has happened.
	Close func() <-chan struct{}

	stuck atomic.Bool
	mu    sync.Mutex
	// shown says that the session counts in its component's gauge. Once it is closed, the component has moved on.
	shown, closed bool
	// reported is the methods that have been logged as stuck. Only the link's reader uses it.
	reported map[string]bool
}

// Open makes an instance of a plugin and configures it, in a JVM that it starts if need be. receive is
// given the frames that answer no call, and must not block. It may be nil.
func (h *Host) Open(ctx context.Context, d *Definition, receive func(*Session, *Frame)) (*Session, error) {
	p, err := h.acquire(ctx, d.Kind)
	if err != nil {
		return nil, err
	}
	if !d.Kind.isPerFile() {
		h.opening.Add(1)
		defer h.opening.Add(-1)
	}
	s := &Session{definition: d, host: h, link: p.link, watermarks: p.watermarks, receive: receive, reported: map[string]bool{}}
	s.id, s.Close = p.link.addSession(s.handle), sync.OnceValue(s.close)
	h.counters.claim(d)
	if err := s.link.call(open, s.id, d.message()).await(ctx); err != nil {
		s.Close()
		return nil, err
	}
	return s, nil
}

// Opening reports whether a lasting plugin is being configured.
func (h *Host) Opening() bool { return h.opening.Load() > 0 }

// Start makes the plugin's first lifecycle call.
func (s *Session) Start(ctx context.Context) error {
	return s.link.call(start, s.id, NewMessage()).await(ctx)
}

// Call sends a request of the plugin's kind. The message can be reused at once.
func (s *Session) Call(m *Message) *Call { return s.link.call(work, s.id, m) }

// Send sends a frame that has no reply.
func (s *Session) Send(op Op, m *Message) error { return s.link.send(op, s.id, 0, m) }

// Answer replies to a frame from the plugin. After a refusal, m says why.
func (s *Session) Answer(request *Frame, refused bool, m *Message) {
	op := reply
	if refused {
		op = failure
	}
	_ = s.link.send(op, s.id, request.call, m) // If the JVM has gone, nothing waits for the answer.
}

// Ended ends, with the cause, after the JVM's last frame.
func (s *Session) Ended() context.Context { return s.link.ended }

// Stuck reports whether a call has been in the plugin's code for long.
func (s *Session) Stuck() bool { return s.stuck.Load() }

func (s *Session) handle(f *Frame) {
	if f.Op != stuck && s.receive != nil {
		s.receive(s, f)
		return
	}
	defer f.Memory.Release()
	d, method, stack := s.definition, f.Text(), f.Text()
	s.stuck.Store(method != "")
	s.show(false)
	if method == "" {
		return
	}
	d.Metrics.Note(fmt.Errorf("%s is stuck in %s", d.Class, method))
	// A plugin that waits for its input in a call would be reported after every wait.
	if !s.reported[method] {
		s.reported[method] = true
		d.Log.Warn("a Java plugin is stuck", zap.String("method", method), zap.String("stack", stack))
	}
}

func (s *Session) show(closing bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	was := s.shown
	s.closed = s.closed || closing
	s.shown = s.stuck.Load() && !s.closed
	switch gauge := metrics.StuckCalls(s.definition.Metrics); {
	case s.shown == was:
	case s.shown:
		gauge.Add(1)
	default:
		gauge.Add(-1)
	}
}

func (s *Session) close() <-chan struct{} {
	stopped := make(chan struct{})
	s.show(true)
	// The request goes out now, so that the JVM sees it before a successor's.
	stopping := s.link.call(stop, s.id, NewMessage())
	s.host.background.Go(func() {
		defer close(stopped)
		defer s.host.release()
		ctx, cancel := context.WithTimeout(context.Background(), stopTimeout)
		defer cancel()
		if err := stopping.await(ctx); err != nil && s.link.ended.Err() == nil {
			s.definition.Log.Warn("a Java plugin did not stop cleanly", zap.Error(err), Stack(err))
		}
		s.link.removeSession(s.id)
	})
	return stopped
}
