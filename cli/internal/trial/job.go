// Package trial is the test command: it takes a sample through a rehearsal, and prints or compares the results.
package trial

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/agent"
	"flume-agent/internal/net/receiver"
	"flume-agent/internal/routine"
)

// Job is what the command line asks for.
type Job struct {
	// Sample is a file, or "" for Stdin. As is that of a flume.Sample.
	Sample, As string
	// Events says that the sample has whole events, and is not to be framed.
	Events bool
	// Headers is for every event, each as key=value.
	Headers []string
	// Expect is the file to compare with, or "" to print the results.
	Expect  string
	Timeout time.Duration

	Stdin  *os.File
	Stdout io.Writer
	Log    *zap.Logger
}

// Run opens r, takes the sample through it, and closes it.
func (j *Job) Run(ctx context.Context, r *agent.Rehearsal) error {
	if j.Timeout <= 0 {
		return errors.New("--timeout must be more than 0")
	}
	headers, err := parseHeaders(j.Headers)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(j.Stdout)
	f := feeder{Job: j, rehearsal: r, headers: headers, report: printer(out)}
	if j.Expect == "" {
		return cmp.Or(f.feed(ctx), out.Flush())
	}
	expected, err := readExpectations(j.Expect)
	if err != nil {
		return err
	}
	c := comparison{file: j.Expect, expected: expected, out: out}
	f.report = c.add
	if err = f.feed(ctx); err == nil {
		err = c.conclude()
	}
	return cmp.Or(err, out.Flush())
}

func parseHeaders(pairs []string) (headers flume.Headers, _ error) {
	for _, pair := range pairs {
		key, value, ok := strings.Cut(pair, "=")
		if !ok || key == "" {
			return nil, fmt.Errorf("--header is %q; want key=value", pair)
		}
		headers = append(headers, flume.Header{Key: key, Value: value})
	}
	return headers, nil
}

// feeder gives the sample's events to the rehearsal, and their results to report.
type feeder struct {
	*Job
	rehearsal *agent.Rehearsal
	headers   flume.Headers
	report    func(result) error

	// watchdog runs except while a result is written, which may wait for a pager.
	watchdog *time.Timer
	fed      int
}

func (f *feeder) feed(ctx context.Context) error {
	defer f.rehearsal.Close()
	if err := f.rehearsal.Open(); err != nil {
		return err
	}
	sample, file, err := f.openSample()
	if err != nil {
		return err
	}
	defer file.Close()
	ctx, giveUp := context.WithCancel(ctx)
	defer giveUp()
	f.watchdog = time.AfterFunc(f.Timeout, giveUp)
	defer f.watchdog.Stop()

	var putErr error
	err = routine.Guard(func() error {
		return f.framer()(ctx, sample, func(batch *flume.Batch) error {
			putErr = f.put(ctx, batch)
			return putErr
		})
	})
	if err != nil && putErr == nil {
		err = fmt.Errorf("%s: %w", cmp.Or(f.Sample, sample.Name), err)
	}
	if err != nil && ctx.Err() != nil {
		return fmt.Errorf("%w; gave up after %s, which --timeout sets", err, f.Timeout)
	}
	return err
}

func (f *feeder) framer() flume.Framer {
	switch {
	case f.Events:
		return frameEvents
	case f.rehearsal.Framer != nil:
		return f.rehearsal.Framer
	default:
		return receiver.LineFramer(func(batch *flume.Batch, line []byte) error {
			batch.Add(nil, line)
			return nil
		})
	}
}

func (f *feeder) put(ctx context.Context, batch *flume.Batch) error {
	defer batch.Release()
	for _, e := range batch.Events {
		f.fed++
		if f.fed == 1 && bytes.HasPrefix(e.Body, []byte("\ufeff")) {
			f.Log.Warn("the first body begins with a byte order mark, which this source does not remove")
		}
		for _, h := range f.headers {
			batch.SetHeader(&e, h.Key, h.Value)
		}
		fates, err := f.rehearsal.Pass(ctx, batch, e)
		f.watchdog.Stop()
		for _, fate := range fates {
			if err := f.report(resultOf(fate, f.rehearsal.Secrets)); err != nil {
				return err
			}
		}
		if err != nil {
			return fmt.Errorf("event %d of the sample: %w", f.fed, err)
		}
		f.watchdog.Reset(f.Timeout)
	}
	return nil
}
