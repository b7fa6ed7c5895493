package jvm

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"os"
	"time"

	"go.uber.org/zap"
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
