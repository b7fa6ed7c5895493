package control_test

import (
	"bytes"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"go.uber.org/goleak"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/observe/control"
	"flume-agent/internal/observe/status"
	"flume-agent/internal/testing/expect"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// newHome returns a home whose path is too long for the address of a socket.
func newHome(t *testing.T) flume.System {
	t.Setenv("RUNTIME_DIRECTORY", "")
	return flume.System{"user.home": filepath.Join(t.TempDir(), strings.Repeat("long", 30))}
}

// agent has a source and a sink that are both named x.
type agent struct {
	topology     atomic.Pointer[status.Topology]
	source, sink *status.Activity
	socket       string
	stop         func()
}

func serve(t *testing.T, system flume.System, name string) *agent {
	a := &agent{source: &status.Activity{ID: status.ID{Kind: status.Source, Name: "x"}}, sink: &status.Activity{ID: status.ID{Kind: status.Sink, Name: "x"}}}
	channel := &status.Activity{ID: status.ID{Kind: status.Channel, Name: "c1"}}
	a.topology.Store(&status.Topology{Agent: name, Components: []status.Component{{Activity: a.source}, {Activity: channel}, {Activity: a.sink}}})
	var err error
	a.stop, err = control.Serve(system, a.topology.Load, nil, control.Channels{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(a.stop)
	a.socket, err = control.Find(system, name)
	if err != nil {
		t.Fatal(err)
	}
	return a
}

// tap prints samples to w, and calls meanwhile again and again until that has ended.
func (a *agent) tap(t *testing.T, request control.Tap, w io.Writer, meanwhile func()) error {
	request.Socket = a.socket
	result := make(chan error, 1)
	go func() { result <- request.Print(t.Context(), w) }()
	expect.Eventually(t, "the tap to end", func() bool {
		meanwhile()
		return len(result) > 0
	})
	return <-result
}

func TestTheSocketIsPrivateAndGoesAtAStop(t *testing.T) {
	system := newHome(t)
	folder := filepath.Join(system["user.home"], ".flume", "run")
	if err := os.MkdirAll(folder, 0o755); err != nil {
		t.Fatal(err)
	}
	a := serve(t, system, "a/1")
	expect.Equal(t, []string{a.socket}, fmt.Sprintf("%s/a%%2F1.%d.sock", folder, os.Getpid()))
	for path, want := range map[string]os.FileMode{folder: 0o700, a.socket: 0o600} {
		if info, err := os.Stat(path); err != nil || info.Mode().Perm() != want {
			t.Errorf("%s: got %v and %v, want mode %v", path, info, err, want)
		}
	}
	a.stop()
	if _, err := os.Stat(a.socket); !os.IsNotExist(err) {
		t.Errorf("after the stop: %v", err)
	}
}

func TestFindNeedsANameAmongSeveralAgents(t *testing.T) {
	system := newHome(t)
	first := serve(t, system, "a1")
	if socket, err := control.Find(system, ""); socket != first.socket {
		t.Errorf("the only agent is at %q, %v", socket, err)
	}
	serve(t, system, "a10")
	if socket, err := control.Find(system, "a1"); socket != first.socket {
		t.Errorf("a1 is at %q, %v", socket, err)
	}
	_, err := control.Find(system, "")
	expect.Error(t, err, "several agents run")
	_, err = control.Find(system, "a2")
	expect.Error(t, err, "found no such agent")
}

func TestTheSocketOfAKilledAgentIsRemoved(t *testing.T) {
	folder := t.TempDir()
	t.Chdir(folder)
	t.Setenv("RUNTIME_DIRECTORY", folder)
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: "a1.1.sock"})
	if err != nil {
		t.Fatal(err)
	}
	listener.SetUnlinkOnClose(false)
	_ = listener.Close()
	a := serve(t, nil, "a1")
	sockets, _ := filepath.Glob(folder + "/*")
	expect.Equal(t, sockets, a.socket)
}

func TestTapPrintsOneLineForEachSample(t *testing.T) {
	a := serve(t, newHome(t), "a1")
	for component, want := range map[string]string{
		"x":      "{k=v} two.lines.[0m\n",
		"SINK.x": "{} " + strings.Repeat("y", 16<<10) + "… (5 more bytes)\n",
	} {
		var out bytes.Buffer
		err := a.tap(t, control.Tap{Component: component, Rate: control.MaxRate, Count: 2}, &out, func() {
			a.source.Tap.Pass([]flume.Event{flumetest.Event("two\nlines\x1b[0m", "k", "v")})
			a.sink.Tap.Pass([]flume.Event{flumetest.Event(strings.Repeat("y", 16<<10+5))})
		})
		if err != nil || out.String() != want+want {
			t.Errorf("%s: got %.100q and %v", component, &out, err)
		}
	}
}

func TestABadTapIsExplained(t *testing.T) {
	a := serve(t, newHome(t), "a1")
	for request, want := range map[control.Tap]string{
		{Component: "c1", Rate: 1}:                  `agent a1 has no source or sink "c1"; it has [x x]`,
		{Component: "x"}:                            "the rate must be from 1 to 1000",
		{Component: "x", Rate: control.MaxRate + 1}: "the rate must be from 1 to 1000",
	} {
		expect.Error(t, a.tap(t, request, io.Discard, func() {}), want)
	}
}

// onWrite calls itself for each line.
type onWrite func()

func (f onWrite) Write(p []byte) (int, error) {
	f()
	return len(p), nil
}

func TestATapEndsWithItsComponentOrItsAgent(t *testing.T) {
	for _, end := range []func(*agent){
		func(a *agent) { a.topology.Store(&status.Topology{Agent: "a1"}) },
		func(a *agent) { a.stop() },
	} {
		a := serve(t, newHome(t), "a1")
		err := a.tap(t, control.Tap{Component: "x", Rate: 1}, onWrite(func() { end(a) }), func() { a.source.Tap.Pass(make([]flume.Event, 1)) })
		expect.Error(t, err, "the agent stopped, or no longer has x")
	}
}
