package journald

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"flume-agent/internal/testing/expect"
)

// TestMain is also journalctl, when the test binary is run by that name.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "journalctl" {
		fakeJournalctl(os.Args[1:])
		return
	}
	tick = 10 * time.Millisecond
	_ = os.Setenv("GORACE", "atexit_sleep_ms=0")
	goleak.VerifyTestMain(m)
}

// fakeJournalctl serves the file "entries", and fails with the text of the file "failure" once there is one.
func fakeJournalctl(args []string) {
	flags := map[string]string{}
	for _, arg := range args {
		name, value, _ := strings.Cut(arg, "=")
		flags[name] = value
	}
	if flags["--output"] != "export" {
		fmt.Println("systemd 252")
		remarks, _ := os.ReadFile(filepath.Join(flags["--directory"], "remarks"))
		fmt.Fprintf(os.Stderr, "%s", remarks)
	}
	for next := flags["--cursor"]; ; time.Sleep(tick / 500) {
		if text, err := os.ReadFile(filepath.Join(flags["--directory"], "failure")); err == nil {
			fmt.Fprintf(os.Stderr, "%s\n", text)
			os.Exit(1)
		}
		data, _ := os.ReadFile(filepath.Join(flags["--directory"], "entries"))
		entries := strings.SplitAfter(string(data), "\n\n")
		entries = slices.DeleteFunc(entries[:len(entries)-1], func(e string) bool { return e < "__CURSOR="+next })
		if flags["--lines"] == "1" {
			entries = entries[max(len(entries)-1, 0):]
		}
		fmt.Print(strings.Join(entries, ""))
		if !slices.Contains(args, "--follow") {
			return
		}
		if len(entries) > 0 {
			next = strings.TrimPrefix(entries[len(entries)-1], "__CURSOR=") + "\n"
		}
	}
}

// fakeJournal is a folder for fakeJournalctl.
type fakeJournal struct {
	t             *testing.T
	dir, stateDir string
	// keys are those of a source that reads it.
	keys    string
	entries []string
	written int
}

func newFakeJournal(t *testing.T) *fakeJournal {
	j := &fakeJournal{t: t, dir: t.TempDir(), stateDir: t.TempDir()}
	self, err := os.Executable()
	program := filepath.Join(t.TempDir(), "journalctl")
	expect.NoError(t, err, os.Symlink(self, program))
	j.keys = fmt.Sprintf("journalctl = %s\ndirectory = %s\nstateDir = %s\n", program, j.dir, j.stateDir)
	return j
}

func cursorOf(number int) string { return fmt.Sprintf("s=1;i=%08x;b=2;m=%[1]x", number) }

// add writes an entry for each message, which may go on with more fields.
func (j *fakeJournal) add(messages ...string) {
	for _, message := range messages {
		j.written++
		j.entries = append(j.entries, fmt.Sprintf("__CURSOR=%s\nMESSAGE=%s\n\n", cursorOf(j.written), message))
	}
	j.write("entries", strings.Join(j.entries, ""))
}

// vacuum deletes the oldest entries.
func (j *fakeJournal) vacuum(n int) {
	j.entries = j.entries[n:]
	j.add()
}

func (j *fakeJournal) write(name, text string) {
	path := filepath.Join(j.dir, name)
	expect.NoError(j.t, os.WriteFile(path+".new", []byte(text), 0o600), os.Rename(path+".new", path))
}
