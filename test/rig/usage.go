package rig

import (
	"fmt"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// CPU returns the processor time that the process has used.
func (p *Process) CPU() time.Duration {
	p.t.Helper()
	// This is the id that clock_getcpuclockid(3) makes. /proc counts only in hundredths of a second.
	const scheduledTime = 2
	var used unix.Timespec
	Must(p.t, unix.ClockGettime(int32(^p.Pid()<<3|scheduledTime), &used))
	return time.Duration(used.Nano())
}

// PeakMiB returns the most memory that the process has had resident.
func (p *Process) PeakMiB() float64 { return float64(p.figure("status", "VmHWM:")) / 1024 }

// ResidentMiB returns the memory that the process has resident now.
func (p *Process) ResidentMiB() float64 { return float64(p.figure("status", "VmRSS:")) / 1024 }

// BytesWritten returns how much the process has passed to write calls.
func (p *Process) BytesWritten() int { return p.figure("io", "wchar:") }

// Descriptors returns how many files and sockets the process has open.
func (p *Process) Descriptors() int {
	p.t.Helper()
	open, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", p.Pid()))
	Must(p.t, err)
	return len(open)
}

// OpenFiles returns the paths of the files that the process has open.
func (p *Process) OpenFiles() (paths []string) {
	for _, link := range Files(fmt.Sprintf("/proc/%d/fd", p.Pid())) {
		if path, err := os.Readlink(link); err == nil {
			paths = append(paths, path)
		}
	}
	return paths
}

func (p *Process) figure(file, label string) (value int) {
	p.t.Helper()
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", p.Pid(), file))
	Must(p.t, err)
	_, rest, _ := strings.Cut(string(text), label)
	_, err = fmt.Sscan(rest, &value)
	Must(p.t, err)
	return value
}
