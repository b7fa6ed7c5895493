package plugin

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/java/plugin/jvm"
	"flume-agent/internal/routine"
)

var retryBackoff = routine.Backoff{First: 100 * time.Millisecond, Max: 5 * time.Second}

// How long the agent waits for a plugin before it goes on with the other flows. The plugin goes on too.
const (
	openPatience  = 5 * time.Second
	briefPatience = time.Second
	closePatience = 2 * time.Second
)

// startPatience is how long work that could go elsewhere waits for a plugin to start.
const startPatience = 10 * time.Second

var errStopped = errors.New("the plugin has been stopped")

// supervisor keeps one instance of a plugin running, through its failed starts and the deaths of its JVM.
type supervisor struct {
	plugin
	// receive is for jvm.Host.Open.
	receive func(*jvm.Session, *jvm.Frame)
	// mayStart, if it is set, holds the plugin's start back until it is closed.
	mayStart chan struct{}

	goroutine routine.Group
	cancel    context.CancelFunc

	mu sync.Mutex
	// last is the newest session that was configured.
	last *jvm.Session
	// running says that it has started. If not, err may say why.
	running bool
	err     error
	changed chan struct{}
	// since is when that last changed.
	since time.Time
}

func newSupervisor(p plugin, env *flume.Env) *supervisor {
	return &supervisor{plugin: p, goroutine: routine.Group{OnPanic: env.Crash}, changed: make(chan struct{})}
}

// Open fails only if the plugin refuses its keys. Like a peer that is down, any other trouble is tried again.
func (s *supervisor) Open(ctx context.Context) error {
	var running context.Context
	running, s.cancel = context.WithCancel(context.Background())
	s.set(false, nil)
	patience := openPatience
	if s.host.Opening() {
		patience = briefPatience // An earlier plugin hangs, and many more may, for the same peer.
	}
	opened := make(chan error, 1)
	s.goroutine.Go(func() { s.run(running, opened) })
	ctx, cancel := s.within(ctx, patience)
	defer cancel()
	select {
	case err := <-opened:
		if thrown, ok := errors.AsType[*jvm.Exception](err); ok && !thrown.Network {
			s.cancel()
			s.goroutine.Wait()
			return err
		}
	case <-ctx.Done():
	}
	if s.Kind != jvm.Source && s.Kind != jvm.Sink {
		ctx, cancel := context.WithTimeout(ctx, briefPatience)
		defer cancel()
		_, _ = s.session(ctx) // As in Flume, a source's parts are ready before it starts.
	}
	return nil
}

func (s *supervisor) run(ctx context.Context, opened chan<- error) {
	defer s.set(false, errStopped)
	for failures := 1; ; failures++ {
		session, err := s.host.Open(ctx, &s.Definition, s.receive)
		if err != nil && ctx.Err() == nil {
			err = s.threw(err)
		}
		select {
		case opened <- err:
		default:
		}
		opened = nil
		if err == nil {
			err = s.runSession(ctx, session)
		}
		if ctx.Err() != nil || s.host.Late().Err() != nil {
			return
		}
		if err == nil {
			failures = 0
			continue // The host has a backoff for its JVMs.
		}
		s.set(false, err)
		s.Metrics.Fail(err)
		if !routine.Sleep(ctx, retryBackoff.After(failures)) {
			return
		}
		s.Log.Error("a Java plugin did not start, and is tried again", zap.Error(err))
	}
}

// runSession returns why the plugin did not start, or nil once it has ended.
func (s *supervisor) runSession(ctx context.Context, session *jvm.Session) error {
	defer session.Close()
	ctx, cancel := routine.Either(ctx, session.Ended())
	defer cancel()
	s.mu.Lock()
	s.last = session
	failed := s.err != nil
	s.mu.Unlock()
	if s.mayStart != nil {
		select {
		case <-s.mayStart:
		case <-ctx.Done():
			return nil
		}
	}
	if err := session.Start(ctx); err != nil && ctx.Err() == nil {
		return s.threw(err)
	}
	if ctx.Err() != nil {
		return nil
	}
	s.set(true, nil)
	if failed {
		s.Metrics.Recover()
	}
	<-ctx.Done()
	s.set(false, nil)
	if cause := context.Cause(session.Ended()); cause != nil {
		s.Metrics.Note(cause)
	}
	return nil
}

func (s *supervisor) set(running bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.running, s.err, s.since = running, err, time.Now()
	close(s.changed)
	s.changed = make(chan struct{})
}

// session returns the running instance. It waits for a start, unless the one before has failed.
func (s *supervisor) session(ctx context.Context) (*jvm.Session, error) {
	for {
		s.mu.Lock()
		last, running, err, changed := s.last, s.running, s.err, s.changed
		s.mu.Unlock()
		switch {
		case running && last.Ended().Err() == nil:
			return last, nil
		case err != nil:
			return nil, err
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

// sessionSoon is session, but does not wait for a start that hangs.
func (s *supervisor) sessionSoon(ctx context.Context) (*jvm.Session, error) {
	s.mu.Lock()
	last, running, since := s.last, s.running, s.since
	s.mu.Unlock()
	if running {
		if last.Ended().Err() == nil {
			return last, nil
		}
		since = time.Now()
	}
	soon, cancel := context.WithDeadline(ctx, since.Add(startPatience))
	defer cancel()
	session, err := s.session(soon)
	if errors.Is(err, context.DeadlineExceeded) && ctx.Err() == nil {
		err = fmt.Errorf("%s has not started yet", s.Class)
	}
	return session, err
}

// Close implements flume.Lifecycle.
func (s *supervisor) Close(ctx context.Context) error {
	ctx, cancel := s.within(ctx, closePatience)
	defer cancel()
	s.stop(ctx)
	return nil
}

// stop has the plugin stopped, and waits for that until ctx ends, unless the plugin is stuck.
func (s *supervisor) stop(ctx context.Context) {
	s.cancel()
	s.goroutine.Wait()
	if s.last != nil && !s.last.Stuck() {
		select {
		case <-s.last.Close():
		case <-ctx.Done():
		}
	}
}
