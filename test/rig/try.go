package rig

import (
	"os"
	"os/exec"
	"strings"
	"testing"
)

// Tried is how a test command ended.
type Tried struct {
	Stdout, Stderr string
	Code           int
}

// TryCommand writes conf into home, and returns the test command for it.
func TryCommand(t testing.TB, home, conf string, args ...string) *exec.Cmd {
	t.Helper()
	Must(t, os.WriteFile(ConfPath(home), []byte(conf), 0o600))
	return Command(t, home, append([]string{"test", "-f", "flume.conf"}, args...)...)
}

// Try runs the test command on conf, with sample on its standard input.
func Try(t testing.TB, home, conf, sample string, args ...string) Tried {
	t.Helper()
	var stdout strings.Builder
	cmd := TryCommand(t, home, conf, args...)
	cmd.Stdin, cmd.Stdout = strings.NewReader(sample), &stdout
	p := Spawn(t, cmd)
	code := p.Wait()
	return Tried{stdout.String(), p.Log(), code}
}

// Want checks the exit code and all of standard output, and that standard error has each of the complaints.
func (got Tried) Want(t testing.TB, code int, stdout string, complaints ...string) {
	t.Helper()
	if got.Code != code || got.Stdout != stdout {
		t.Errorf("exit code %d and the output\n%.2000s\nwant %d and\n%.2000s", got.Code, got.Stdout, code, stdout)
	}
	for _, complaint := range complaints {
		if !strings.Contains(got.Stderr, complaint) {
			t.Errorf("standard error lacks %q:\n%s", complaint, got.Stderr)
		}
	}
}
