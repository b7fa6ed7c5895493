package cli_test

import (
	"context"
	"fmt"
	"os"

	"flume-agent/cli"
	"flume-agent/flume"
)

type stdoutOptions struct {
	Prefix string `key:"prefix" help:"What each line begins with."`
}

type stdoutSink struct {
	flume.Stateless
	stdoutOptions
}

func (stdoutSink) Batching() flume.Batching { return flume.Batching{Size: 100} }

func (s stdoutSink) Write(_ context.Context, events []flume.Event) error {
	for _, e := range events {
		if _, err := fmt.Printf("%s%s\n", s.Prefix, e.Body); err != nil {
			return err
		}
	}
	return nil
}

var stdout = flume.Define(flume.Info{Name: "stdout", Help: "Prints each body as a line."},
	func(o stdoutOptions, _ *flume.Env) (flume.Sink, error) { return stdoutSink{stdoutOptions: o}, nil })

// An agent with one more type of sink.
func ExampleMain() {
	// A real main has only the call. These arguments stand for a command line.
	defer func(args []string) { os.Args = args }(os.Args)
	os.Args = []string{"my-agent", "components", "stdout"}

	cli.Main(stdout)
	// Output:
	// stdout sink
	// Prints each body as a line.
	//
	//   prefix  [text]
	//       What each line begins with.
}
