package jvm

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"syscall"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sys/unix"

	"flume-agent/internal/routine"
)

// child is the operating system's side of a process.
type child struct {
	*process
	cmd *exec.Cmd
	log *zap.Logger
	own func(*Frame)

	mu sync.Mutex
	// firstWords is the start of the output, which says why a JVM does not start.
	firstWords []string
}

// run starts the JVM and returns why it ended.
func (c *child) run() error {
	defer c.kill(errClosed)
	// Pdeathsig fires when the starting thread ends, so no other goroutine may have the thread and end it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	var all pipes
	defer all.close()
	theirRequests, requests := all.open()
	replies, theirReplies := all.open()
	stdout, theirStdout := all.open()
	stderr, theirStderr := all.open()
	if all.err != nil {
		return all.err
	}
	watermarks, shared, err := newWatermarks()
	if err != nil {
		return err
	}
	defer shared.Close()
	c.watermarks = watermarks
	c.cmd.Stdout, c.cmd.Stderr, c.cmd.ExtraFiles = theirStdout, theirStderr, []*os.File{theirRequests, theirReplies, shared}
	// In a group of its own, the JVM does not get a Ctrl-C before the agent has drained.
	c.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
	if err := c.cmd.Start(); err != nil {
		return err
	}
	for _, theirs := range []*os.File{theirRequests, theirReplies} {
		_, _ = unix.FcntlInt(theirs.Fd(), unix.F_SETPIPE_SZ, pipeSize) // A smaller pipe is only slower.
	}
	_ = errors.Join(theirRequests.Close(), theirReplies.Close(), theirStdout.Close(), theirStderr.Close())

	c.link = newLink(requests)
	greeted := false
	readers := routine.Group{OnPanic: c.kill}
	readers.Go(func() { c.logOutput("stdout", stdout) })
	readers.Go(func() { c.logOutput("stderr", stderr) })
	readers.Go(func() {
		err := c.link.read(replies, func(f *Frame) {
			greeted = true
			c.own(f)
		})
		if !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF) {
			c.kill(fmt.Errorf("the link to the JVM failed: %w", err))
		}
	})
	err = c.wait()
	// A program that a plugin started in another group may still hold the pipes.
	for _, file := range []*os.File{stdout, stderr, replies} {
		_ = file.SetReadDeadline(time.Now().Add(time.Second))
	}
	readers.Wait()
	if !greeted && c.firstWords != nil {
		err = fmt.Errorf("%w: %s", err, strings.Join(c.firstWords, "; "))
	}
	return err
}

// wait kills the JVM when that is due, and leaves nothing of its process group.
func (c *child) wait() error {
	pid, gone := c.cmd.Process.Pid, make(chan struct{})
	var waiter routine.Group
	waiter.Go(func() {
		defer close(gone)
		// The JVM is reaped only after the signal, so that its id cannot have come to mean another group.
		for errors.Is(unix.Waitid(unix.P_PID, pid, nil, unix.WEXITED|unix.WNOWAIT, nil), unix.EINTR) {
			continue
		}
	})
	cause := c.watch(gone)
	_ = syscall.Kill(-pid, syscall.SIGKILL) // The group may be empty.
	waiter.Wait()
	_ = c.cmd.Wait() // The state has the reason.
	if cause == nil && c.cmd.ProcessState.ExitCode() == outOfMemory {
		return errors.New("the JVM ran out of memory; unless a plugin leaks it, give the agent a larger -Xmx")
	}
	return cmp.Or(cause, fmt.Errorf("the JVM ended (%v)", c.cmd.ProcessState))
}

// watch returns why the JVM is to be killed, or nil once it is gone.
func (c *child) watch(gone <-chan struct{}) error {
	// Ticks are counted, since the clock also runs while the whole machine is paused.
	ticker := time.NewTicker(time.Second)
	defer ticker.Stop()
	for silent := 0; silent < silentSeconds; silent++ {
		select {
		case <-gone:
			return nil
		case <-c.killed.Done():
			if cause := context.Cause(c.killed); !errors.Is(cause, context.Canceled) {
				return cause
			}
			return errClosed
		case <-ticker.C:
		}
		if c.link.heard.Swap(false) {
			silent = 0
		}
	}
	return fmt.Errorf("the JVM was killed, since it had not answered for %d s", silentSeconds)
}

func (c *child) logOutput(stream string, from io.Reader) {
	const mostFirstWords = 4
	lines := bufio.NewReaderSize(from, maxLine)
	for {
		line, _, err := lines.ReadLine()
		if err != nil {
			return
		}
		if len(line) == 0 {
			continue
		}
		c.log.Info("java", zap.ByteString(stream, line))
		c.mu.Lock()
		if len(c.firstWords) < mostFirstWords {
			c.firstWords = append(c.firstWords, string(line))
		}
		c.mu.Unlock()
	}
}

// pipes is several pipes, and the first error in making them.
type pipes struct {
	files []*os.File
	err   error
}

func (p *pipes) open() (readEnd, writeEnd *os.File) {
	if p.err == nil {
		readEnd, writeEnd, p.err = os.Pipe()
		p.files = append(p.files, readEnd, writeEnd)
	}
	return readEnd, writeEnd
}

func (p *pipes) close() {
	for _, file := range p.files {
		_ = file.Close() // Some are closed already.
	}
}
