// Command flume-agent runs Apache Flume configurations.
package main

import (
	"errors"
	"fmt"
	"os"
)

// errReported is a failure that the command has already explained.
var errReported = errors.New("failed")

func main() {
	root := newRootCommand()
	root.SetArgs(translateFlumeArgs(root, os.Args[1:]))
	if err := root.Execute(); err != nil {
		if !errors.Is(err, errReported) {
			fmt.Fprintln(os.Stderr, "flume-agent:", err)
		}
		os.Exit(1)
	}
}
