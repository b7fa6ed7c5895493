package jvm

import (
	"bufio"
	"cmp"
	"context"
	_ "embed"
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

// hostJar is the folder flumeagent, compiled by `make host-jar`.
//
//go:embed host.jar
var hostJar []byte

const (
	// silentSeconds is how long a JVM may go without a frame, of which it sends one each second.
	silentSeconds = 60
	// exitGrace is for the JVM's shutdown hooks.
	exitGrace = 2 * time.Second
	// pipeSize lets most batches cross in one write.
	pipeSize = 1 << 20
	// maxLine is where a line of the JVM's output is split.
	maxLine = 64 << 10
	// outOfMemory is an exit status of Exit.java.
	outOfMemory = 113
)

// process is one JVM.
type process struct {
	command    command
	link       *link
	watermarks *watermarks
	// exited gives the cause, once the last frame has been handled.
	exited chan error
	kill   context.CancelCauseFunc
	killed context.Context
}

// exit asks the JVM to end, and kills it if it has not done so soon.
func (p *process) exit() {
	defer time.AfterFunc(exitGrace, func() { p.kill(errClosed) }).Stop()
	_ = p.link.send(exit, 0, 0, NewMessage()) // An error says that it has ended.
	<-p.link.ended.Done()
}

// launchProcess returns a JVM that has Flume's jars and is ready for calls. It lives until ctx ends.
func (h *Host) launchProcess(ctx context.Context) (*process, error) {
	c, err := h.settings.command(ctx, h.log)
	if err != nil {
		return nil, err
	}
	// The JVM keeps the jar open, so it is deleted at once, and no crash leaves it behind.
	jar, err := writeHostJar()
	if err != nil {
		return nil, fmt.Errorf("cannot unpack the JVM's adapter; set TMPDIR to a folder that can be written: %w", err)
	}
	defer os.Remove(jar)

	p := &process{command: c, exited: make(chan error, 1)}
	p.killed, p.kill = context.WithCancelCause(ctx)
	greeting := make(chan *Frame, 1)
	child := child{process: p, log: h.log, cmd: c.java(jar), own: func(f *Frame) {
		if f.Op == hello {
			greeting <- f
			return
		}
		defer f.Memory.Release()
		if f.Op == counters {
			h.counters.update(f)
		}
	}}
	h.background.Go(func() { p.exited <- child.run() })
	select {
	case err := <-p.exited:
		return nil, fmt.Errorf("%s does not start: %w", c.executable, err)
	case f := <-greeting:
		version, missing := f.Text(), f.Text()
		if missing != "" {
			p.kill(errClosed)
			<-p.exited
			return nil, fmt.Errorf("the jars of Apache Flume are needed, and the class %s is not in %s; "+
				"set FLUME_HOME to Flume's folder, or name its jars with --classpath", missing, c.places())
		}
		h.log.Info("the JVM started", zap.Int("pid", child.cmd.Process.Pid), zap.String("java", c.executable), zap.String("version", version))
		return p, nil
	}
}

func writeHostJar() (path string, err error) {
	file, err := os.CreateTemp("", "flume-agent-*.jar")
	if err != nil {
		return "", err
	}
	_, err = file.Write(hostJar)
	if err := errors.Join(err, file.Close()); err != nil {
		return "", errors.Join(err, os.Remove(file.Name()))
	}
	return file.Name(), nil
}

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
