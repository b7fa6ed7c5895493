package flumetest_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// recorder is a test whose failures are the result.
type recorder struct {
	testing.TB
	failures []string
	cleanups []func()
}

func (r *recorder) Cleanup(f func()) { r.cleanups = append(r.cleanups, f) }

func (r *recorder) Errorf(format string, args ...any) {
	r.failures = append(r.failures, fmt.Sprintf(format, args...))
}

func (r *recorder) Fatalf(format string, args ...any) {
	r.Errorf(format, args...)
	runtime.Goexit()
}

// untilDone calls f in a goroutine, which Fatalf may end.
func untilDone(f func()) {
	done := make(chan struct{})
	go func() {
		defer close(done)
		f()
	}()
	<-done
}

// flaw is what is wrong with a component, or "" for nothing.
type flaw struct {
	name string
	// testEnded frees the goroutines that a flaw leaves behind.
	testEnded <-chan struct{}
	callers   atomic.Int32
}

func (f *flaw) is(name string) bool { return f.name == name }

func (f *flaw) leak() { go func() { <-f.testEnded }() }

// enter is a call that, given the flaw, cannot overlap with another.
func (f *flaw) enter() {
	defer f.callers.Add(-1)
	if f.callers.Add(1) > 1 && f.is("is not safe for concurrent use") {
		panic("concurrent map writes")
	}
	time.Sleep(time.Millisecond)
}

func (f *flaw) construct(env *flume.Env) error {
	switch f.name {
	case "starts a goroutine in its constructor":
		f.leak()
	case "makes a file in its constructor":
		return os.Mkdir(filepath.Join(env.System["user.home"], "state"), 0o700)
	}
	return nil
}

func (f *flaw) Open(context.Context) error {
	switch f.name {
	case "leaks a goroutine":
		f.leak()
	case "cannot open":
		return errors.New("no such folder")
	}
	return nil
}

func (f *flaw) Close(context.Context) error {
	switch f.name {
	case "hangs in Close":
		<-f.testEnded
	case "cannot close":
		return errors.New("bad descriptor")
	}
	return nil
}

var constructorFlaws = map[string]string{
	"":                                      "",
	"starts a goroutine in its constructor": "the constructor left a goroutine",
	"makes a file in its constructor":       "the constructor made",
}

var lifecycleFlaws = map[string]string{
	"leaks a goroutine": "Close left a goroutine",
	"cannot open":       "Open: no such folder",
	"cannot close":      "Close: bad descriptor",
	"hangs in Close":    "Close did not return",
}

// expectFailures runs a suite once for each flaw, in fake time, and looks for the words that go with it.
func expectFailures(t *testing.T, suite func(testing.TB, *flaw), tables ...map[string]string) {
	for _, table := range append(tables, constructorFlaws) {
		for name, want := range table {
			t.Run(name, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					r := &recorder{TB: t}
					untilDone(func() { suite(r, &flaw{name: name, testEnded: t.Context().Done()}) })
					for _, cleanup := range slices.Backward(r.cleanups) {
						untilDone(cleanup)
					}
					time.Sleep(time.Second) // Calls that were under way at a failure end.
					if got := strings.Join(r.failures, "\n"); !strings.Contains(got, want) || (got == "") != (want == "") {
						t.Errorf("the suite reported %q, want %q", got, want)
					}
				})
			})
		}
	}
}

func define[T any](f *flaw, info flume.Info, build func(*flume.Env) T) flume.Spec[T] {
	return flume.Define(info, func(_ struct{}, env *flume.Env) (T, error) { return build(env), f.construct(env) })
}

func TestAConstructorThatListensIsCaught(t *testing.T) {
	address := "127.0.0.1:0"
	spec := flume.Define(flume.Info{Name: "eager"}, func(struct{}, *flume.Env) (flume.Sink, error) {
		listener, err := net.Listen("tcp", address)
		if err == nil {
			address = listener.Addr().String()
			t.Cleanup(func() { _ = listener.Close() })
		}
		return &sink{flaw: &flaw{}}, err
	})
	r := &recorder{TB: t}
	untilDone(func() { flumetest.TestSink(r, flumetest.NewRig(t, ""), spec, flumetest.Samples(), nil) })
	if len(r.failures) != 1 || !strings.Contains(r.failures[0], "address already in use") {
		t.Errorf("the suite reported %q", r.failures)
	}
}
