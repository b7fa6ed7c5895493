// Package exec is the source that runs a command and makes an event of each line of its output.
package exec

import (
	"context"
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/java/charset"
	"flume-agent/internal/net/receiver"
	"flume-agent/internal/observe/metrics"
	"flume-agent/internal/routine"
)

// Spec is the exec source.
var Spec = flume.Define(flume.Info{
	Name:    "exec",
	Aliases: []string{"org.apache.flume.source.ExecSource"},
	Help: "Runs a command, and makes an event of each line of its standard output. When a channel is full the command waits. " +
		"Its processes end when the source stops, or the agent is killed. To follow a file use TAILDIR, which keeps its place.",
	Framing: flume.Framing(func(o options, env *flume.Env) (flume.Framer, error) {
		return receiver.StreamFramer((&source{options: o, env: env}).frame), nil
	}),
}, newSource)

type options struct {
	Command         string          `key:"command" required:"true" help:"The command. Without shell it is split at white space, and quotes, pipes and wildcards mean nothing."`
	Shell           []string        `key:"shell" help:"The program that is given the command as its last argument, such as /bin/sh -c."`
	Restart         bool            `key:"restart" default:"false" help:"Run the command again whenever it ends."`
	RestartThrottle time.Duration   `key:"restartThrottle" default:"10000" unit:"ms" help:"How long to wait before a restart."`
	LogStderr       bool            `key:"logStdErr" default:"false" help:"Log each line of the command's standard error. If not, only its end is logged, when the command fails."`
	Charset         charset.Charset `key:"charset" default:"UTF-8" help:"The output's charset. Bodies stay in it."`
	MaxEventSize    int             `key:"maxEventSize" default:"16777216" min:"1" unit:"bytes" help:"The longest line. A longer one is cut into several events."`
	BatchSize       flume.NoEffect  `key:"batchSize" help:"A batch is whatever the command has written."`
	BatchTimeout    flume.NoEffect  `key:"batchTimeout" help:"A line goes to the channel at once, without waiting for a batch to fill."`
}

type source struct {
	flume.Stateless
	options
	env  *flume.Env
	args []string
}

func newSource(o options, env *flume.Env) (flume.Source, error) {
	env.Guarantee = flume.Unacknowledged()
	s := &source{options: o, env: env, args: append(o.Shell, o.Command)}
	if len(o.Shell) > 0 {
		return s, nil
	}
	s.args = strings.Fields(o.Command)
	if len(s.args) == 0 {
		return nil, flume.Invalidf("command", "is blank")
	}
	isOperator := func(word string) bool {
		return slices.Contains([]string{"|", "||", "&&", ">", ">>", "<", "2>&1"}, word)
	}
	if slices.ContainsFunc(s.args, isOperator) || strings.ContainsAny(o.Command, "\"'`*") {
		env.Config.Warnf("command", "is run without a shell, so quotes, pipes and wildcards are plain text; to use them, set %s = /bin/sh -c", env.Config.FullKey("shell"))
	}
	return s, nil
}

// Open refuses a program that is missing, unless a restart may yet find it.
func (s *source) Open(context.Context) error {
	if _, err := exec.LookPath(s.args[0]); err != nil && !s.Restart {
		return fmt.Errorf("the command cannot be run: %w", err)
	}
	return nil
}

func (s *source) Run(ctx context.Context, out flume.Output) error {
	feed := receiver.NewFeed(out, s.env.Log, s.env.Metrics)
	for ctx.Err() == nil {
		complaint, err := s.runOnce(ctx, feed)
		switch {
		case ctx.Err() != nil:
			return nil
		case err != nil:
			metrics.SourceOf(s.env.Metrics).EventReadFail.Add(1)
			s.env.Metrics.Fail(err)
			s.env.Log.Warn("the command failed", zap.Error(err), zap.String("stderr", complaint), zap.Bool("restart", s.Restart))
		default:
			s.env.Log.Info("the command ended", zap.Bool("restart", s.Restart))
		}
		if !s.Restart {
			return nil
		}
		routine.Sleep(ctx, s.RestartThrottle)
	}
	return nil
}
