// Package configfilter holds the places that a config's secrets come from.
package configfilter

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/config"
	"flume-agent/internal/java/charset"
)

// Env reads secrets from the environment.
var Env = flume.Define(flume.Info{
	Name:    "env",
	Aliases: []string{"org.apache.flume.configfilter.EnvironmentVariableConfigFilter"},
	Help:    "Gives the environment variable that the key names.",
}, func(struct{}, *flume.Env) (config.Filter, error) { return environment{}, nil })

type environment struct{}

func (environment) Lookup(_ context.Context, key string) (string, error) {
	value, ok := os.LookupEnv(key)
	if !ok {
		return "", errors.New("the environment variable is not set")
	}
	return value, nil
}

// External reads secrets from a command.
var External = flume.Define(flume.Info{
	Name:    "external",
	Aliases: []string{"org.apache.flume.configfilter.ExternalProcessConfigFilter"},
	Help:    "Runs a command with the key as its last argument, and gives the first line that it prints.",
}, func(e external, _ *flume.Env) (config.Filter, error) { return e, nil })

type external struct {
	Command []string        `key:"command" required:"true" help:"The program and its arguments, split at white space. No shell reads it."`
	Charset charset.Charset `key:"charset" default:"UTF-8" help:"The encoding of its output."`
	Timeout time.Duration   `key:"timeout" default:"30000" min:"1" unit:"ms" help:"How long it may run."`
}

func (e external) Lookup(ctx context.Context, key string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, e.Timeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, e.Command[0], e.Command[1:]...)
	cmd.Args, cmd.WaitDelay = append(cmd.Args, key), time.Second
	output, err := cmd.Output()
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return "", fmt.Errorf("%s did not end within %v", e.Command[0], e.Timeout)
	}
	if err != nil {
		// Its standard error is left out, since a traced script prints the secret there.
		return "", fmt.Errorf("%s: %w", e.Command[0], err)
	}
	line, _, _ := strings.Cut(string(e.Charset.Decode(output)), "\n")
	line = strings.TrimSuffix(line, "\r")
	if line == "" {
		return "", fmt.Errorf("%s printed nothing", e.Command[0])
	}
	return line, nil
}
