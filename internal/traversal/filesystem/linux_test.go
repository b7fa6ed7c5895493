//go:build linux

package filesystem

import (
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"

	"flume-agent/internal/testing/expect"
)

func TestUnchangedFileIsNotOpened(t *testing.T) {
	tr := newTree(t, "", "a")
	watcher, err := syscall.InotifyInit1(syscall.IN_NONBLOCK)
	tr.must(err)
	defer syscall.Close(watcher)
	_, err = syscall.InotifyAddWatch(watcher, tr.path("a"), syscall.IN_OPEN)
	tr.must(err)
	opened := func() bool {
		n, _ := syscall.Read(watcher, make([]byte, 4096))
		return n > 0
	}
	tr.want("a")
	first := opened()
	tr.Restart()
	tr.want()
	expect.Equal(t, []bool{first, opened()}, true, false)
}

// unprivileged runs work on a thread that file permissions apply to, even when the test runs as root.
func unprivileged(work func()) {
	const nobody = 65534
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	if os.Geteuid() == 0 {
		_ = syscall.Setfsuid(nobody)
		defer func() { _ = syscall.Setfsuid(0) }()
	}
	work()
}

func TestUnreadableIsSkippedAndNotDeleted(t *testing.T) {
	tr := newTree(t, "", "a", "closed/b", "closed/deep/c", "z")
	tr.want("a", "closed/b", "closed/deep/c", "z")
	tr.write("z", "changed")
	for _, name := range []string{"../..", "..", ".", "z"} {
		tr.must(os.Chmod(filepath.Join(tr.root, name), 0o755))
	}
	tr.must(os.Chmod(tr.path("a"), 0))
	tr.must(os.Chmod(tr.path("closed"), 0))
	unprivileged(func() {
		tr.want("z")
		tr.want()
	})
	expect.Equal(t, tr.Skipped, "a: openat a: permission denied", "closed: openat closed: permission denied")

	tr.must(os.Chmod(tr.path("a"), 0o600))
	tr.must(os.Chmod(tr.path("closed"), 0o700))
	tr.want("a")
}
