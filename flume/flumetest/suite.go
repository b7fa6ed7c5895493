package flumetest

import (
	"context"
	"crypto/rand"
	"errors"
	"io/fs"
	"path/filepath"
	"runtime/pprof"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/routine"
	"flume-agent/internal/testing/expect"
)

// suite is one run of a conformance suite on one type.
type suite[T any] struct {
	testing.TB
	rig  *Rig
	spec flume.Spec[T]
	// label is on every goroutine that runs the component's code, and passes to those
	// that it starts. That tells them from those of other tests, and of the test's own servers.
	label string
	// calls counts those under way, and hung says that the suite has given up on one.
	calls atomic.Int32
	hung  bool
}

func newSuite[T any](t testing.TB, rig *Rig, spec flume.Spec[T]) *suite[T] {
	return &suite[T]{TB: t, rig: rig, spec: spec, label: rand.Text()}
}

func (s *suite[T]) labelled(f func()) {
	pprof.Do(context.Background(), pprof.Labels("flumetest", s.label), func(context.Context) { f() })
}

// start calls the component in a goroutine.
func (s *suite[T]) start(f func() error) <-chan error {
	result := make(chan error, 1)
	s.calls.Add(1)
	s.labelled(func() {
		new(routine.Group).Go(func() {
			defer s.calls.Add(-1)
			result <- routine.Guard(f)
		})
	})
	return result
}

// wait returns what a started call returns, and fails the test if it panics or hangs.
func (s *suite[T]) wait(what string, result <-chan error) error {
	s.Helper()
	select {
	case err := <-result:
		if p, ok := errors.AsType[*routine.Panic](err); ok {
			s.Fatalf("%s panicked: %s\n%s", what, p.Value, p.Stack)
		}
		return err
	case <-time.After(expect.Patience):
		s.hung = true
		s.Fatalf("%s did not return", what)
		return nil
	}
}

// must calls the component, and fails the test on an error.
func (s *suite[T]) must(what string, f func() error) {
	s.Helper()
	if err := s.wait(what, s.start(f)); err != nil {
		s.Fatalf("%s: %v", what, err)
	}
}

// callers is how many goroutines make the calls that may overlap.
const callers = 4

// concurrently is must, in several goroutines at once.
func (s *suite[T]) concurrently(what string, f func(caller int) error) {
	s.Helper()
	what += " in several goroutines"
	var results []<-chan error
	for caller := range callers {
		results = append(results, s.start(func() error { return f(caller) }))
	}
	var failure error
	for _, result := range results {
		if err := s.wait(what, result); err != nil {
			failure = err
		}
	}
	if failure != nil {
		s.Fatalf("%s: %v", what, failure)
	}
}

// build returns an instance with an Env of its own.
func (s *suite[T]) build() (component T, env *flume.Env) {
	s.Helper()
	rig := *s.rig
	rig.Env = new(*s.rig.Env)
	s.labelled(func() { component = Build(s.TB, &rig, s.spec) })
	return component, rig.Env
}

// checkConstructor builds an instance and never opens it, as the check command
// does. A port or lock that it takes makes the next instance fail.
func (s *suite[T]) checkConstructor() (component T) {
	s.Helper()
	temp := filepath.Dir(s.TempDir())
	before := filesBelow(temp)
	component, _ = s.build()
	for _, path := range filesBelow(temp) {
		if !slices.Contains(before, path) {
			s.Fatalf("the constructor made %s, which is for Open to do", path)
		}
	}
	s.checkGoroutines("the constructor")
	return component
}

func filesBelow(dir string) (paths []string) {
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		paths = append(paths, path)
		return nil // A folder that cannot be read is listed all the same.
	})
	return paths
}

// open opens a component. It is closed when the test ends, unless the returned function did that.
func (s *suite[T]) open(component flume.Lifecycle) (closeIt func()) {
	s.Helper()
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel() // The context covers the call alone.
	s.must("Open", func() error { return component.Open(ctx) })
	closeNow := func() error { return component.Close(context.Background()) }
	closed := false
	s.Cleanup(func() {
		// The test has failed already, and Close must not overlap a call that is still under way.
		if !closed && !s.hung && eventually(func() bool { return s.calls.Load() == 0 }) {
			_ = s.wait("Close", s.start(closeNow))
		}
	})
	return func() {
		s.Helper()
		closed = true
		s.must("Close", closeNow)
		s.checkGoroutines("Close")
	}
}

// checkGoroutines gives those that are on their way out the time to end.
func (s *suite[T]) checkGoroutines(after string) {
	s.Helper()
	var stacks []string
	ended := eventually(func() bool {
		var profile strings.Builder
		_ = pprof.Lookup("goroutine").WriteTo(&profile, 1) // A Builder takes every write.
		stacks = slices.DeleteFunc(strings.Split(profile.String(), "\n\n"), func(stack string) bool {
			return !strings.Contains(stack, s.label)
		})
		return len(stacks) == 0
	})
	if !ended {
		s.Fatalf("%s left a goroutine running:\n%s", after, strings.Join(stacks, "\n\n"))
	}
}

func eventually(done func() bool) bool {
	deadline := time.Now().Add(expect.Patience)
	for pause := time.Millisecond; !done(); pause = min(2*pause, 2*time.Second) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}

func endedContext() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}

// checkVerdicts returns the verdicts in the result of a call on n events, or what is wrong with them.
func checkVerdicts(result error, n int) (flume.EventErrors, error) {
	if all, ok := errors.AsType[flume.EventErrors](result); ok {
		if _, err := flume.SplitError(all, n); err != nil {
			return nil, err
		}
	}
	return flume.Verdicts(result, 0, n), nil
}
