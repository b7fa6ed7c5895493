// Package rig runs the agent's binary, and its peers, as child processes of a test.
package rig

import (
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// Patience is how long a test waits for what must happen. It is long, since machines are busy.
const Patience = 2 * time.Minute

// Process is a child in its own process group, which is killed when the test ends.
type Process struct {
	Usage
	t       testing.TB
	cmd     *exec.Cmd
	logPath string
	exited  chan struct{}
}

// Spawn starts cmd, sending to its log what output the caller has not claimed. A failed test prints the log's end.
func Spawn(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	return SpawnBy(t, cmd, (*exec.Cmd).Start)
}

// SpawnBy is Spawn with another way to start cmd.
func SpawnBy(t testing.TB, cmd *exec.Cmd, start func(*exec.Cmd) error) *Process {
	t.Helper()
	p := &Process{t: t, cmd: cmd, logPath: filepath.Join(t.TempDir(), "output.log"), exited: make(chan struct{})}
	log, err := os.Create(p.logPath)
	Must(t, err)
	defer log.Close()
	if cmd.Stdout == nil {
		cmd.Stdout = log
	}
	if cmd.Stderr == nil {
		cmd.Stderr = log
	}
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.Setpgid, cmd.SysProcAttr.Pdeathsig = true, syscall.SIGKILL
	Must(t, start(cmd))
	p.Usage = Usage{t, cmd.Process.Pid}
	go func() {
		_ = cmd.Wait() // The exit code is read from ProcessState.
		close(p.exited)
	}()
	t.Cleanup(func() {
		p.Kill()
		if text := p.Log(); t.Failed() && text != "" {
			t.Logf("log of %s (pid %d):\n%s", filepath.Base(cmd.Path), p.Pid(), text[max(0, len(text)-4000):])
		}
	})
	return p
}

// Pid returns the process's id.
func (p *Process) Pid() int { return p.cmd.Process.Pid }

// Alive reports whether the process still runs.
func (p *Process) Alive() bool {
	select {
	case <-p.exited:
		return false
	default:
		return true
	}
}

// Log returns the output so far.
func (p *Process) Log() string {
	text, _ := os.ReadFile(p.logPath)
	return string(text)
}

// Signal sends a signal to the process alone.
func (p *Process) Signal(signal syscall.Signal) {
	p.t.Helper()
	if err := p.cmd.Process.Signal(signal); !errors.Is(err, os.ErrProcessDone) {
		Must(p.t, err)
	}
}

// Wait returns the exit code.
func (p *Process) Wait() int {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(Patience):
		p.t.Fatalf("%s did not exit", p.cmd.Path)
	}
	return p.cmd.ProcessState.ExitCode()
}

// Stop sends SIGTERM and returns the exit code.
func (p *Process) Stop() int {
	p.t.Helper()
	p.Signal(syscall.SIGTERM)
	return p.Wait()
}

// Quit has a Go program print its stacks and exit.
func (p *Process) Quit() {
	p.t.Helper()
	p.Signal(syscall.SIGQUIT)
	p.Wait()
}

// Freeze returns once every thread of the process stands still, as it does until thaw is called.
func (p *Process) Freeze() (thaw func()) {
	p.t.Helper()
	p.Signal(syscall.SIGSTOP)
	var err error = syscall.EINTR
	for errors.Is(err, syscall.EINTR) {
		err = unix.Waitid(unix.P_PID, p.Pid(), new(unix.Siginfo), unix.WSTOPPED|unix.WEXITED|unix.WNOWAIT, nil)
	}
	Must(p.t, err)
	return func() { p.Signal(syscall.SIGCONT) }
}

// Kill sends SIGKILL to the whole group and waits for the process.
func (p *Process) Kill() {
	if p.Alive() {
		_ = syscall.Kill(-p.Pid(), syscall.SIGKILL)
	}
	<-p.exited
}

// Await waits until done returns true, and fails at once if the process exits first.
func (p *Process) Await(what string, done func() bool) {
	p.t.Helper()
	Eventually(p.t, what, func() bool {
		alive := p.Alive()
		if done() {
			return true
		}
		if !alive {
			p.t.Fatalf("%s exited before %s", p.cmd.Path, what)
		}
		return false
	})
}

// AwaitLog waits until the output holds text.
func (p *Process) AwaitLog(text string) {
	p.t.Helper()
	p.Await("the log line "+text, func() bool { return strings.Contains(p.Log(), text) })
}

// AwaitPort waits until something listens on a TCP port.
func (p *Process) AwaitPort(port int) {
	p.t.Helper()
	p.Await(Address(port)+" listening", func() bool { return Listening(port) })
}

// Eventually waits until done returns true.
func Eventually(t testing.TB, what string, done func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !done(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

// Must fails the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
