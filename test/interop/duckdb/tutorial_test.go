//go:build interop

package duckdb

import (
	"slices"
	"testing"

	"flume-agent/test/tutorial"
)

// TestTutorial follows docs/tutorial.md, whose query must print what the page shows.
func TestTutorial(t *testing.T) {
	steps := tutorial.Steps(t)
	if query := slices.IndexFunc(steps, tutorial.Step.IsQuery); query < 0 || steps[query].Shown == "" {
		t.Fatal("the page has no query with a result")
	}
	tutorial.Follow(t, steps, program(t))
}
