// Package cli is the flume-agent command line. A module with component types of
// its own calls [Main] with them, and so builds an agent that has both those and
// the built-in ones.
package cli

import (
	"errors"
	"fmt"
	"os"
	"slices"

	"flume-agent/flume"
	"flume-agent/internal/agent"
	"flume-agent/internal/components/catalog"
	"flume-agent/internal/config/registry"
	"flume-agent/internal/java/plugin/jvm"
)

// errReported is a failure that the command has already explained.
var errReported = errors.New("failed")

// exitError is a failure with an exit status other than 1.
type exitError struct {
	error
	status int
}

func (e exitError) Unwrap() error { return e.error }

func withStatus(status int, err error) error {
	if err == nil {
		return nil
	}
	return exitError{err, status}
}

// Main runs the command that the process's arguments name, and exits with a status other than 0 if
// it fails. The extra types are used like built-in ones, and need names of their own.
func Main(extra ...flume.Type) {
	if err := run(os.Args[1:], extra); err != nil {
		if !errors.Is(err, errReported) {
			fmt.Fprintln(os.Stderr, "flume-agent:", err)
		}
		if exit, ok := errors.AsType[exitError](err); ok {
			os.Exit(exit.status)
		}
		os.Exit(1)
	}
}

func run(args []string, extra []flume.Type) error {
	java := jvm.NewHost()
	types, err := registry.Extend(builtInTypes(java), extra)
	if err != nil {
		return err
	}
	root := newRootCommand(types, java)
	root.SetArgs(translateFlumeArgs(root, args))
	return root.Execute()
}

func builtInTypes(java *jvm.Host) []flume.Type {
	return slices.Concat(catalog.All(java), agent.SinkProcessors)
}
