// Package jvm runs the one child JVM in which an agent's Java plugins live, and carries calls to them.
// The JVM's side is the Java package flumeagent, whose source is in the folder of that name.
package jvm

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"flume-agent/internal/observe/logging"
	"flume-agent/internal/routine"
)

var restartBackoff = routine.Backoff{First: 100 * time.Millisecond, Max: 10 * time.Second}

const (
	// A JVM that has lived this long is not part of a series of crashes.
	stableAfter = 30 * time.Second
	// idleTimeout is how long a JVM stays without plugins, as between a config's check and its start.
	idleTimeout = 10 * time.Second
)

var errClosed = errors.New("the JVM has been stopped")

// Host starts a JVM when a plugin needs one, and again when that has died. Until then it costs nothing.
type Host struct {
	settings   Settings
	log        *zap.Logger
	counters   counterTable
	background routine.Group
	// closed ends every JVM at once.
	closed context.Context
	kill   context.CancelFunc
	late   context.Context
	hurry  context.CancelFunc
	// opening counts the plugins, other than those of one file, that are being configured.
	opening atomic.Int32

	mu      sync.Mutex
	current *attempt
	// failures counts the JVMs in a row that did not start, or soon died.
	failures int
	users    int
	unused   routine.Signal
	idle     *time.Timer
	// perFile says that there are plugins that are open only while a file is, and whose static fields must last.
	// planned says the same of the config that is being checked.
	perFile, planned bool
	checked          map[checkedClass]bool
}

// attempt is the start of one JVM. Its result is set when ready is closed.
type attempt struct {
	ready   chan struct{}
	process *process
	err     error
}

// NewHost returns a host that runs nothing.
func NewHost() *Host {
	h := &Host{log: zap.NewNop(), unused: routine.NewSignal(), checked: map[checkedClass]bool{}}
	h.closed, h.kill = context.WithCancel(context.Background())
	h.late, h.hurry = context.WithCancel(context.Background())
	h.background.OnPanic = func(err error) { routine.LogPanic(h.log, err) }
	return h
}

// Configure comes before any other use.
func (h *Host) Configure(settings Settings, log *zap.Logger) {
	h.settings, h.log = settings, logging.Throttle(log)
}

// acquire returns a JVM that has started, and keeps it from being stopped as idle until release.
func (h *Host) acquire(ctx context.Context, kind Kind) (*process, error) {
	a := h.addUser(kind)
	select {
	case <-a.ready:
		if a.err != nil {
			h.release()
		}
		return a.process, a.err
	case <-ctx.Done():
		h.release()
		return nil, ctx.Err()
	}
}

func (h *Host) addUser(kind Kind) *attempt {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.users++
	h.perFile = h.perFile || kind.isPerFile()
	if h.current == nil {
		a, wait := &attempt{ready: make(chan struct{})}, time.Duration(0)
		if h.failures > 0 {
			wait = restartBackoff.After(h.failures)
		}
		h.current = a
		h.background.Go(func() { h.run(a, wait) })
	}
	return h.current
}

// run is the life of one JVM.
func (h *Host) run(a *attempt, wait time.Duration) {
	a.err = errClosed
	if routine.Sleep(h.closed, wait) && h.closed.Err() == nil {
		a.process, a.err = h.launchProcess(h.closed)
	}
	began := time.Now()
	if a.err != nil {
		h.ended(a, began)
		close(a.ready)
		return
	}
	h.counters.started()
	close(a.ready)
	cause := <-a.process.exited
	expected := h.ended(a, began)
	if !expected && h.closed.Err() == nil {
		h.log.Error("the JVM has died, and will be restarted", zap.Error(cause))
	}
	// Only now do the sessions learn of it, so that they cannot be given the same JVM again.
	a.process.link.end(cause)
}

// ended reports whether the attempt had already been given up.
func (h *Host) ended(a *attempt, began time.Time) (expected bool) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.current != a {
		return true
	}
	if time.Since(began) > stableAfter {
		h.failures = 0
	}
	h.current = nil
	// A config that names several classes is told of each at once that there is no Java.
	if a.err == nil || len(h.checked) > 0 {
		h.failures++
	}
	return false
}

func (h *Host) release() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.users--
	h.noteIfUnused()
}

// Planning comes before a config is checked.
func (h *Host) Planning() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.planned = false
}

// Applied says that the config that was last checked now runs, so that the JVM need not stay for an earlier one.
func (h *Host) Applied() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.perFile = h.planned
	if h.current != nil {
		h.noteIfUnused()
	}
}

func (h *Host) noteIfUnused() {
	if h.users > 0 {
		return
	}
	h.unused.Send()
	if h.idle == nil {
		h.idle = time.AfterFunc(idleTimeout, h.StopIfUnused)
	}
	h.idle.Reset(idleTimeout)
}

// StopIfUnused ends a JVM that holds no plugin. The next one sees the jars as they are then.
func (h *Host) StopIfUnused() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.users == 0 && !h.perFile {
		h.stopCurrent()
		clear(h.checked)
	}
}

func (h *Host) stopCurrent() {
	if a := h.current; a != nil {
		h.current = nil
		h.background.Go(func() {
			<-a.ready
			if a.err == nil {
				a.process.exit()
			}
		})
	}
}

// HurryAfter ends Late once d has passed.
func (h *Host) HurryAfter(d time.Duration) {
	timer := time.AfterFunc(d, h.hurry)
	context.AfterFunc(h.closed, func() { timer.Stop() })
}

// Late ends when a stop can wait no longer for one plugin, since the others need the time that is left.
func (h *Host) Late() context.Context { return h.late }

// KillAfter ends the JVM and every call into it once d has passed, whatever its plugins are doing. No other is started.
func (h *Host) KillAfter(d time.Duration) {
	timer := time.AfterFunc(d, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.current != nil && h.closed.Err() == nil {
			h.log.Warn("the drain time is over, so the JVM is killed")
		}
		h.kill()
	})
	context.AfterFunc(h.closed, func() { timer.Stop() })
}

// Close waits until the plugins have stopped or ctx ends, and then for the JVM to end.
func (h *Host) Close(ctx context.Context) {
	ctx, cancel := routine.Either(ctx, h.closed)
	defer cancel()
	for h.inUse() && h.unused.Wait(ctx) {
		continue
	}
	h.mu.Lock()
	if h.idle != nil {
		h.idle.Stop()
	}
	running := h.current != nil && h.users == 0 && routine.IsClosed(h.current.ready)
	h.stopCurrent()
	h.mu.Unlock()
	if !running {
		h.kill()
	}
	h.background.Wait()
	h.kill()
}

func (h *Host) inUse() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.users > 0
}
