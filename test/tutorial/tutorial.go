// Package tutorial follows docs/tutorial.md as a reader would, so that the page cannot go out of date.
package tutorial

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"flume-agent/test/rig"
)

// Step is a shell block of the page.
type Step struct {
	Script string
	// Shown is the text block that follows, if there is one: the last lines of the script's output.
	Shown string
}

var blocks = regexp.MustCompile("(?s)```sh\n(.*?)```\n(?:\n```text\n(.*?)```\n)?")

// Steps returns the page's steps after the build, which the rig does in its own way.
func Steps(t testing.TB) (steps []Step) {
	t.Helper()
	page, err := os.ReadFile(filepath.Join(rig.Root(), "docs", "tutorial.md"))
	rig.Must(t, err)
	for _, block := range blocks.FindAllStringSubmatch(string(page), -1) {
		steps = append(steps, Step{Script: block[1], Shown: block[2]})
	}
	if len(steps) == 0 || !strings.HasPrefix(steps[0].Script, "make build ") {
		t.Fatal("the page does not begin with the build")
	}
	return steps[1:]
}

// IsQuery reports whether the step needs DuckDB.
func (s Step) IsQuery() bool { return strings.HasPrefix(s.Script, "duckdb ") }

// Follow runs the steps in one shell, checks their output, and returns the folder that they ran in.
// The shell finds the agent and the given programs by their names.
func Follow(t testing.TB, steps []Step, programs ...string) (dir string) {
	t.Helper()
	dir = t.TempDir()
	bin, outputs := t.TempDir(), t.TempDir()
	rig.Must(t, os.Symlink(rig.Binary(t), filepath.Join(bin, "flume-agent")))
	for _, program := range programs {
		rig.Must(t, os.Symlink(program, filepath.Join(bin, filepath.Base(program))))
	}
	var script strings.Builder
	for i, step := range steps {
		// set -e overlooks a failure inside a list such as a && b.
		fmt.Fprintf(&script, "{\n%s} >\"$OUTPUTS/%d\"\n[ $? = 0 ]\n", step.Script, i)
	}
	shell := exec.Command("sh", "-exc", script.String())
	shell.Dir = dir
	// The environment has no credentials, so no step can reach a real bucket.
	shell.Env = []string{"PATH=" + bin + ":" + os.Getenv("PATH"), "HOME=" + dir, "OUTPUTS=" + outputs, "AWS_EC2_METADATA_DISABLED=true"}
	code := rig.Spawn(t, shell).Wait()
	if code != 0 {
		t.Fatalf("the shell exited with %d, and printed:\n%s", code, rig.Written(outputs))
	}
	for i, step := range steps {
		got := rig.Written(filepath.Join(outputs, strconv.Itoa(i)))
		if !strings.HasSuffix("\n"+got, "\n"+step.Shown) {
			t.Errorf("%sprints:\n%sand the page shows:\n%s", step.Script, got, step.Shown)
		}
	}
	return dir
}
