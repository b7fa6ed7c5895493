// Command flume-agent runs Apache Flume configurations.
package main

import (
	"fmt"
	"os"
	_ "time/tzdata" // Time zones work in an image that has no zone files.
)

func main() {
	root := newRootCommand()
	root.SetArgs(translateFlumeArgs(root, os.Args[1:]))
	if err := root.Execute(); err != nil {
		fmt.Fprintln(os.Stderr, "flume-agent:", err)
		os.Exit(1)
	}
}
