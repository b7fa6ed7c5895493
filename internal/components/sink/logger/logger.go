// Package logger is the sink that writes events into the agent's log.
package logger

import (
	"context"
	"fmt"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"flume-agent/flume"
	"flume-agent/internal/observe/logging"
	"flume-agent/internal/routine"
)

// Spec is the logger sink.
var Spec = flume.Define(flume.Info{
	Name:    "logger",
	Aliases: []string{"org.apache.flume.sink.LoggerSink"},
	Help:    "Logs each event's headers and the start of its body, at level info. It is for trying things out.",
}, func(o options, env *flume.Env) (flume.Sink, error) {
	return &sink{options: o, log: env.Log}, nil
})

type options struct {
	MaxBytes int `key:"maxBytesToLog" default:"16" unit:"bytes" help:"How much of each body to show."`
}

type sink struct {
	flume.Stateless
	options
	log *zap.Logger
}

func (*sink) Batching() flume.Batching { return flume.Batching{Size: 100} }

// Write succeeds once the lines have left the log's buffer.
func (s *sink) Write(ctx context.Context, events []flume.Event) error {
	if !s.log.Core().Enabled(zap.InfoLevel) {
		return nil
	}
	// A log that has stalled gets no more lines, or each retry would add the same ones.
	if err := s.log.Sync(); err != nil {
		return err
	}
	for _, e := range events {
		// Unlike the logger, its core tells of a line that it drops.
		entry := zapcore.Entry{Level: zap.InfoLevel, Time: time.Now(), LoggerName: s.log.Name(), Message: s.line(e)}
		if err := s.log.Core().Write(entry, nil); err != nil {
			return err
		}
	}
	return s.flush(ctx)
}

func (s *sink) line(e flume.Event) string {
	shown := e.Body[:min(len(e.Body), s.MaxBytes)]
	return fmt.Sprintf("Event: { headers:%s body: %-47s %s }",
		logging.Printable(e.Headers.AppendText(nil)), fmt.Sprintf("% X", shown), logging.Printable(shown))
}

// flush outwaits a reader's pause, since giving up repeats the lines that are in the buffer.
func (s *sink) flush(ctx context.Context) error {
	const patience, pause = 10 * time.Second, 100 * time.Millisecond
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		if err := s.log.Sync(); err == nil || !routine.Sleep(ctx, pause) {
			return err
		}
	}
}
