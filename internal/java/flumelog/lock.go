package flumelog

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// CheckStopped returns an error if a live Flume uses one of dirs. Flume keeps
// in_use.lock open but holds no lock on it, and a kill leaves the file behind.
func CheckStopped(dirs []string) error {
	for _, dir := range dirs {
		path := filepath.Join(dir, "in_use.lock")
		lock, err := os.Stat(path)
		if errors.Is(err, os.ErrNotExist) {
			continue
		} else if err != nil {
			return err
		}
		if pid, found := holder(lock); found {
			return fmt.Errorf("%s is open in process %s; stop Flume first", path, pid)
		}
		if isOpenElsewhere(path) {
			return fmt.Errorf("%s is open in another process; stop Flume first", path)
		}
	}
	return nil
}

// holder looks for the file among the descriptors of the processes that this one may inspect.
func holder(lock os.FileInfo) (pid string, found bool) {
	descriptors, _ := filepath.Glob("/proc/[0-9]*/fd/*")
	for _, descriptor := range descriptors {
		// The name comes first, since a stat of some unrelated file may hang on a dead mount.
		if target, _ := os.Readlink(descriptor); filepath.Base(target) != lock.Name() {
			continue
		}
		if open, err := os.Stat(descriptor); err == nil && os.SameFile(open, lock) {
			return strings.Split(descriptor, "/")[2], true
		}
	}
	return "", false
}

// isOpenElsewhere also sees a Flume in another container: the kernel grants no write lease on a file that anyone has open.
func isOpenElsewhere(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer f.Close()
	var disk syscall.Statfs_t
	const nfs, smb, cifs = 0x6969, 0xfe534d42, 0xff534d42
	if syscall.Statfs(path, &disk) != nil || disk.Type == nfs || disk.Type == smb || disk.Type == cifs {
		return false // These refuse a lease for reasons of their own.
	}
	_, _, errno := syscall.Syscall(syscall.SYS_FCNTL, f.Fd(), syscall.F_SETLEASE, syscall.F_WRLCK)
	return errno == syscall.EAGAIN
}
