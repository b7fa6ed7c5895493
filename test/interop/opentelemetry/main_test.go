//go:build interop

// Package opentelemetry tests the otlp source and sink against the OpenTelemetry project's own code. It is a module of
// its own, so that the agent's go.mod lacks that code.
package opentelemetry

import (
	"os"
	"strconv"
	"testing"
)

func TestMain(m *testing.M) {
	// The rig builds the agent from the module of the working folder.
	if err := os.Chdir("../../.."); err != nil {
		panic(err)
	}
	m.Run()
}

const memory = "type = memory\ncapacity = 10000\ntransactionCapacity = 1000\n"

func numbered(first, end int) (bodies []string) {
	for n := first; n < end; n++ {
		bodies = append(bodies, "line "+strconv.Itoa(n))
	}
	return bodies
}
