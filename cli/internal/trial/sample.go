package trial

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"

	"flume-agent/flume"
)

// mostPiped bounds a sample that is not a regular file, since it is held in memory.
const mostPiped = 256 << 20

// openSample returns the sample, which can be read until file is closed.
func (j *Job) openSample() (sample flume.Sample, file *os.File, err error) {
	sample = flume.Sample{Name: "stdin", As: j.As}
	if strings.Contains(j.As, "/") {
		if sample.As, err = filepath.Abs(j.As); err != nil {
			return sample, nil, fmt.Errorf("--as: %w", err)
		}
	}
	if j.Sample == "" {
		if _, err := unix.IoctlGetTermios(int(j.Stdin.Fd()), unix.TCGETS); err == nil {
			j.Log.Warn("type the sample, and end it with Ctrl-D")
		}
		file, err = copyToMemory(j.Stdin)
	} else if sample.Name, err = filepath.Abs(j.Sample); err == nil {
		file, err = openRegular(j.Sample)
	}
	if err != nil {
		return sample, nil, fmt.Errorf("cannot read the sample: %w", err)
	}
	sample.File = fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), file.Fd())
	return sample, file, nil
}

func openRegular(path string) (*os.File, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if info, err := file.Stat(); err == nil && info.Mode().IsRegular() {
		return file, nil
	}
	defer file.Close()
	return copyToMemory(file)
}

// copyToMemory makes a regular file of input, since file sources read at offsets. It is on no disk.
func copyToMemory(input io.Reader) (*os.File, error) {
	const name = "flume-agent-sample"
	fd, err := unix.MemfdCreate(name, unix.MFD_CLOEXEC)
	if err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	file := os.NewFile(uintptr(fd), name)
	// The wrapper keeps Copy to read and write, whose errors name the input.
	n, err := io.Copy(struct{ io.Writer }{file}, io.LimitReader(input, mostPiped+1))
	if n > mostPiped {
		err = fmt.Errorf("a pipe may bring %d MiB at the most; save a larger sample in a file, and name that", mostPiped>>20)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}
