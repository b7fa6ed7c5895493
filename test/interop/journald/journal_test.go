//go:build interop

// Package journald tests the journald source on real journal files, with systemd's own journalctl.
package journald

import (
	"encoding/binary"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"flume-agent/test/rig"
)

// journal is a folder of journal files, and the machine that writes them.
type journal struct {
	t   *testing.T
	dir string
	// file is the name of the file being written. Each has its own series of numbers.
	file string
	boot int
	// clock and uptime are in microseconds.
	clock, uptime int64
}

func newJournal(t *testing.T) *journal {
	// A careless command line would trip over this name.
	j := &journal{t: t, dir: filepath.Join(t.TempDir(), "-f $(logs); *"), file: "a", boot: 1, clock: 1_700_000_000_000_000}
	rig.Must(t, os.Mkdir(j.dir, 0o755))
	return j
}

// write adds an entry for each message, which may go on with more lines of fields.
func (j *journal) write(messages ...string) {
	j.t.Helper()
	entries := make([]string, len(messages))
	for i, message := range messages {
		entries[i] = "MESSAGE=" + message
	}
	j.writeFields(entries...)
}

func (j *journal) writeFields(entries ...string) {
	j.t.Helper()
	var export strings.Builder
	for _, fields := range entries {
		j.clock, j.uptime = j.clock+1000, j.uptime+1000
		fmt.Fprintf(&export, "__REALTIME_TIMESTAMP=%d\n__MONOTONIC_TIMESTAMP=%d\n_BOOT_ID=%032x\n%s\n\n", j.clock, j.uptime, j.boot, fields)
	}
	cmd := exec.Command(rig.Program(j.t, "/lib/systemd/systemd-journal-remote"), "--split-mode=none", "--output="+j.path(j.file), "-")
	cmd.Stdin = strings.NewReader(export.String())
	rig.Succeed(j.t, cmd)
}

func (j *journal) path(file string) string { return filepath.Join(j.dir, file+".journal") }

func (j *journal) reboot() { j.boot, j.uptime = j.boot+1, 0 }

func (j *journal) remove(file string) { rig.Must(j.t, os.Remove(j.path(file))) }

func (j *journal) keys() string { return "type = journald\ndirectory = " + j.dir + "\n" }

// sized is a field in the form that holds any bytes.
func sized(name, value string) string {
	return name + "\n" + string(binary.LittleEndian.AppendUint64(nil, uint64(len(value)))) + value
}

func numbered(from, n int) (messages []string) {
	for i := range n {
		messages = append(messages, fmt.Sprintf("entry %06d", from+i))
	}
	return messages
}
