// Package child runs another program, whose processes cannot outlive the agent.
package child

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"flume-agent/internal/routine"
)

// ExitGrace is how long processes get to end by themselves, before each stronger step.
const ExitGrace = 2 * time.Second

// Tree is a command and every process that it starts.
//
// The command leads a session of its own. It and its descendants inherit the
// read end of a pipe, whose write end, killPipe, only the agent holds. The
// kernel is asked to send SIGKILL to the process group when that end closes,
// which it does however the agent dies. The pipe also marks the descendants
// that have left the session.
type Tree struct {
	leader   int
	killPipe *os.File
	// mark is how the pipe shows in /proc/PID/fd.
	mark string
	// exited is closed when the leader has ended. It is reaped only once reap is
	// closed, so that until then its id cannot come to mean another process.
	exited, reap chan struct{}
	outcome      chan error
}

// Start starts cmd, whose standard input it takes for itself. The caller must call End.
func Start(cmd *exec.Cmd, onPanic func(error)) (*Tree, error) {
	theirs, ours, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	// Programs tend to pass on one of these two, even if they replace the other.
	cmd.Stdin, cmd.ExtraFiles = theirs, []*os.File{theirs}
	cmd.Env = environment()
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Pdeathsig: syscall.SIGKILL}

	t := &Tree{killPipe: ours, exited: make(chan struct{}), reap: make(chan struct{}), outcome: make(chan error, 1)}
	(&routine.Group{OnPanic: onPanic}).Go(func() { t.parent(cmd) })
	if err := <-t.outcome; err != nil {
		_ = ours.Close()
		return nil, err
	}
	t.leader = cmd.Process.Pid
	if err := t.killOnClose(theirs.Fd()); err != nil {
		_ = t.End()
		return nil, fmt.Errorf("tying the command's life to the agent's: %w", err)
	}
	return t, nil
}

// environment keeps the agent's line to systemd from the command.
func environment() []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return name == "NOTIFY_SOCKET" || name == "WATCHDOG_USEC" || name == "WATCHDOG_PID"
	})
}

// Pid returns the command's own process id.
func (t *Tree) Pid() int { return t.leader }

// Exited is closed when the command itself has ended.
func (t *Tree) Exited() <-chan struct{} { return t.exited }

// parent starts and reaps the leader, reporting each on outcome.
func (t *Tree) parent(cmd *exec.Cmd) {
	// Pdeathsig fires when the starting thread ends, so no other goroutine may have the thread and end it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	err := cmd.Start()
	t.outcome <- err
	if err != nil {
		return
	}
	for errors.Is(unix.Waitid(unix.P_PID, cmd.Process.Pid, nil, unix.WEXITED|unix.WNOWAIT, nil), unix.EINTR) {
		continue
	}
	close(t.exited)
	<-t.reap
	t.outcome <- cmd.Wait()
}

func (t *Tree) killOnClose(fd uintptr) error {
	set := func(command, value int) error {
		_, err := unix.FcntlInt(fd, command, value)
		return err
	}
	var pipe unix.Stat_t
	err := unix.Fstat(int(fd), &pipe)
	t.mark = fmt.Sprintf("pipe:[%d]", pipe.Ino)
	return cmp.Or(err, set(unix.F_SETOWN, -t.leader), set(unix.F_SETSIG, int(unix.SIGKILL)), set(unix.F_SETFL, unix.O_ASYNC))
}

// End ends whatever is left of the tree, politely at first, and returns how the leader exited.
func (t *Tree) End() error {
	defer t.killPipe.Close()
	t.signal(unix.SIGTERM)
	gone := t.signalUntilGone(0)
	if !gone {
		gone = t.signalUntilGone(unix.SIGKILL)
	}
	close(t.reap)
	if !gone {
		return errors.New("some of its processes cannot be killed")
	}
	return <-t.outcome
}

// signalUntilGone repeats the signal, since a process may fork while it is sent.
func (t *Tree) signalUntilGone(signal unix.Signal) bool {
	deadline := time.Now().Add(ExitGrace)
	for pause := time.Millisecond; t.signal(signal) > 0; pause = min(2*pause, 100*time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
		time.Sleep(pause)
	}
	return true
}

// signal sends a signal to each living member, and returns how many there are.
func (t *Tree) signal(signal unix.Signal) (alive int) {
	entries, _ := os.ReadDir("/proc") // Without it, closing the pipe still kills the group.
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		switch {
		case err != nil || !t.includes(pid):
		case !HasEnded(pid):
			_ = unix.Kill(pid, signal) // It has ended, or is counted again.
			alive++
		case pid != t.leader:
			// An orphan is the agent's to reap when the agent is a container's first process.
			_, _ = unix.Wait4(pid, nil, unix.WNOHANG, nil)
		}
	}
	return alive
}

func (t *Tree) includes(pid int) bool {
	if session, err := unix.Getsid(pid); err == nil && session == t.leader {
		return true
	}
	return pid != os.Getpid() && slices.ContainsFunc([]int{0, 3}, func(fd int) bool {
		target, err := os.Readlink(fmt.Sprintf("/proc/%d/fd/%d", pid, fd))
		return err == nil && target == t.mark
	})
}

// HasEnded reports whether a process is gone, or only waits to be reaped.
func HasEnded(pid int) bool {
	// The state follows the name, which is in brackets and may hold more of them.
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	return err != nil || bytes.HasPrefix(stat[bytes.LastIndexByte(stat, ')')+1:], []byte(" Z"))
}
