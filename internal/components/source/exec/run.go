package exec

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"io"
	"os"
	"os/exec"
	"time"

	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/format/framing"
	"flume-agent/internal/net/receiver"
	"flume-agent/internal/routine"
	"flume-agent/internal/routine/child"
)

// runOnce runs the command until its output ends or ctx does, and leaves none of its processes behind.
// complaint is the last line of its standard error.
func (s *source) runOnce(ctx context.Context, feed *receiver.Feed) (complaint string, err error) {
	stdout, theirStdout, err := os.Pipe()
	if err != nil {
		return "", err
	}
	defer stdout.Close()
	stderr, theirStderr, err := os.Pipe()
	if err != nil {
		_ = theirStdout.Close()
		return "", err
	}
	defer stderr.Close()

	cmd := exec.Command(s.args[0], s.args[1:]...)
	cmd.Stdout, cmd.Stderr = theirStdout, theirStderr
	processes, err := child.Start(cmd, s.env.Crash)
	_, _ = theirStdout.Close(), theirStderr.Close()
	if err != nil {
		return "", err
	}
	s.env.Metrics.Recover()
	s.env.Log.Info("the command started", zap.Int("pid", processes.Pid()))

	// The output is read until the processes are gone, since they may have last words.
	reading, stopReading := context.WithCancel(context.WithoutCancel(ctx))
	over, outputEnded := context.WithCancel(ctx)
	readers := routine.Group{OnPanic: s.env.Crash}
	var readErr error
	readers.Go(func() {
		defer outputEnded()
		readErr = s.readOutput(reading, stdout, feed)
	})
	readers.Go(func() { complaint = s.readErrors(stderr) })

	<-over.Done()
	select {
	case <-processes.Exited():
	case <-ctx.Done():
	case <-time.After(child.ExitGrace):
	}
	exit := processes.End()
	stopReading()
	_ = stderr.SetReadDeadline(time.Now().Add(child.ExitGrace)) // In case a process got away with the pipe.
	readers.Wait()
	return complaint, cmp.Or(readErr, exit)
}

func (s *source) readOutput(ctx context.Context, stdout *os.File, feed *receiver.Feed) error {
	input, err := receiver.NewInput(stdout)
	if err != nil {
		return err
	}
	stream := receiver.Stream{Input: input}
	s.frame(&stream)
	return stream.Run(ctx, feed)
}

// frame has stream make an event of each line.
func (s *source) frame(stream *receiver.Stream) {
	stream.Splitter, stream.Build = framing.Splitter{Limit: s.MaxEventSize, CarriageReturns: true}, s.addLine
	// In UTF-16 or EBCDIC the lines can be found only in the decoded text.
	if lineEnds := []byte("\r\n"); !bytes.Equal(s.Charset.Encode(lineEnds), lineEnds) {
		stream.Decoder = s.Charset.Encoding().NewDecoder()
		stream.Build = func(batch *flume.Batch, line framing.Frame) error {
			if len(line.Data) > 0 {
				line.Data = s.Charset.Encode(line.Data)
			}
			return s.addLine(batch, line)
		}
	}
}

func (s *source) addLine(batch *flume.Batch, line framing.Frame) error {
	if line.Incomplete && !line.Continued {
		s.env.Log.Warn("a line is longer than maxEventSize, and is cut into several events")
	}
	batch.Add(nil, line.Data)
	return nil
}

// readErrors logs the lines of stderr, if asked to, and returns the last.
func (s *source) readErrors(stderr io.Reader) (last string) {
	lines := bufio.NewReader(s.Charset.NewReader(stderr))
	for {
		line, _, err := lines.ReadLine()
		if err != nil {
			return last
		}
		if len(bytes.TrimSpace(line)) == 0 {
			continue
		}
		last = string(line)
		if s.LogStderr {
			s.env.Log.Info("the command's standard error", zap.String("line", last))
		}
	}
}
