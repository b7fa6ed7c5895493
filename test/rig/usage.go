package rig

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"golang.org/x/sys/unix"
)

// Usage reads what one process uses.
type Usage struct {
	t   testing.TB
	pid int
}

// Children returns the usage of each process that this one has started, and that still runs.
func (u Usage) Children() (children []Usage) {
	lists, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/children", u.pid))
	for _, list := range lists {
		text, _ := os.ReadFile(list) // The thread may have ended.
		for field := range strings.FieldsSeq(string(text)) {
			pid, err := strconv.Atoi(field)
			Must(u.t, err)
			children = append(children, Usage{u.t, pid})
		}
	}
	return children
}

// CPU returns the processor time that the process has used.
func (u Usage) CPU() time.Duration {
	u.t.Helper()
	// This is the id that clock_getcpuclockid(3) makes. /proc counts only in hundredths of a second.
	const scheduledTime = 2
	var used unix.Timespec
	Must(u.t, unix.ClockGettime(int32(^u.pid<<3|scheduledTime), &used))
	return time.Duration(used.Nano())
}

// PeakMiB returns the most memory that the process has had resident.
func (u Usage) PeakMiB() float64 { return float64(u.figure("status", "VmHWM:")) / 1024 }

// ResidentMiB returns the memory that the process has resident now.
func (u Usage) ResidentMiB() float64 { return float64(u.figure("status", "VmRSS:")) / 1024 }

// BytesWritten returns how much the process has passed to write calls.
func (u Usage) BytesWritten() int { return u.figure("io", "wchar:") }

// Descriptors returns how many files and sockets the process has open.
func (u Usage) Descriptors() int {
	u.t.Helper()
	open, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", u.pid))
	Must(u.t, err)
	return len(open)
}

// OpenFiles returns the paths of the files that the process has open.
func (u Usage) OpenFiles() (paths []string) {
	for _, link := range Files(fmt.Sprintf("/proc/%d/fd", u.pid)) {
		if path, err := os.Readlink(link); err == nil {
			paths = append(paths, path)
		}
	}
	return paths
}

func (u Usage) figure(file, label string) (value int) {
	u.t.Helper()
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", u.pid, file))
	Must(u.t, err)
	_, rest, _ := strings.Cut(string(text), label)
	_, err = fmt.Sscan(rest, &value)
	Must(u.t, err)
	return value
}
