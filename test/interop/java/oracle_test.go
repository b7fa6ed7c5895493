//go:build interop

// Package java_test compares the packages under internal/java with JDK 17 and Joda-Time.
package java_test

import (
	"encoding/base64"
	"os"
	"os/exec"
	"strings"
	"testing"

	"flume-agent/test/rig"
)

// exam is questions for Oracle.java, and our answers to them.
type exam struct {
	questions [][]string
	answers   []string
}

// ask adds a question; ours gives our answer to it.
func (e *exam) ask(ours func() (string, error), question ...string) {
	answer, err := ours()
	if err != nil {
		answer = "refused"
	}
	e.questions, e.answers = append(e.questions, question), append(e.answers, answer)
}

// mark fails the test where Java answers otherwise.
func (e *exam) mark(t *testing.T) {
	t.Helper()
	e.markWith(t, rig.Java(rig.Classpath(t, "test/interop/java"), "Oracle.java"))
}

// markWith is mark with the oracle started in a way of the caller's own.
func (e *exam) markWith(t *testing.T, cmd *exec.Cmd) {
	t.Helper()
	var input strings.Builder
	for _, question := range e.questions {
		for _, field := range question {
			input.WriteString(base64.StdEncoding.EncodeToString([]byte(field)) + " ")
		}
		input.WriteString("\n")
	}
	cmd.Stdin, cmd.Stderr = strings.NewReader(input.String()), os.Stderr
	output, err := cmd.Output()
	rig.Must(t, err)
	answered, wrong := 0, 0
	for line := range strings.Lines(string(output)) {
		theirs, err := base64.StdEncoding.DecodeString(line)
		rig.Must(t, err)
		if ours := e.answers[answered]; ours != string(theirs) {
			wrong++
			if wrong <= 30 {
				t.Errorf("%q\nours %q\nJava %q", e.questions[answered], ours, theirs)
			}
		}
		answered++
	}
	t.Logf("%d of %d answers differ", wrong, answered)
	if answered != len(e.questions) {
		t.Errorf("%d questions were asked", len(e.questions))
	}
}
