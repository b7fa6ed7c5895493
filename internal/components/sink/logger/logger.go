// Package logger is the sink that writes events into the agent's log.
package logger

import (
	"context"
	"fmt"

	"go.uber.org/zap"

	"flume-agent/internal/components"
	"flume-agent/internal/event"
	"flume-agent/internal/logging"
)

// Spec is the logger sink.
var Spec = components.Define(components.Info{
	Name:    "logger",
	Aliases: []string{"org.apache.flume.sink.LoggerSink"},
	Help:    "Logs each event's headers and the start of its body, at level info. It is for trying things out.",
}, func(o options, env *components.Env) (components.Sink, error) {
	return &sink{options: o, log: env.Log}, nil
})

type options struct {
	MaxBytes int `key:"maxBytesToLog" default:"16" unit:"bytes" help:"How much of each body to show."`
}

type sink struct {
	components.Stateless
	options
	log *zap.Logger
}

func (*sink) Batching() components.Batching { return components.Batching{Size: 100} }

func (s *sink) Write(_ context.Context, events []event.Event) error {
	for _, e := range events {
		shown := e.Body[:min(len(e.Body), s.MaxBytes)]
		s.log.Info(fmt.Sprintf("Event: { headers:%s body: %-47s %s }",
			logging.Printable(e.Headers.AppendText(nil)), fmt.Sprintf("% X", shown), logging.Printable(shown)))
	}
	return nil
}
