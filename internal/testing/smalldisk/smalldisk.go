// Package smalldisk gives a test a disk that it can fill.
package smalldisk

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

// Disk is a file system of 1 MiB and 64 inodes.
type Disk struct {
	Dir string
	t   *testing.T
}

// Run runs a top-level test's body in a child process, in whose own mount
// namespace there is a small disk. It skips the test where that is not allowed.
func Run(t *testing.T, body func(Disk)) {
	const inChild = "SMALL_DISK_TEST"
	if os.Getenv(inChild) == t.Name() {
		disk := Disk{t.TempDir(), t}
		if err := Mount(t, disk.Dir, "size=1m,nr_inodes=64"); err != nil {
			t.Skipf("cannot mount a disk: %v", err)
		}
		disk.check(os.Mkdir(disk.filler(), 0o700))
		body(disk)
		return
	}
	child := exec.CommandContext(t.Context(), os.Args[0], "-test.v", "-test.run=^"+t.Name()+"$")
	child.Env = append(os.Environ(), inChild+"="+t.Name())
	child.SysProcAttr = Namespace()
	output, err := child.CombinedOutput()
	switch {
	case child.Process == nil:
		t.Skipf("cannot make a mount namespace: %v", err)
	case err != nil:
		t.Fatalf("%v:\n%s", err, output)
	case bytes.Contains(output, []byte("--- SKIP")):
		t.Skipf("%s", output)
	}
}

// Namespace gives a child process a mount namespace of its own, where any user may call Mount.
func Namespace() *syscall.SysProcAttr {
	attr := &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNS, Pdeathsig: syscall.SIGKILL}
	if os.Getuid() != 0 {
		attr.Cloneflags = syscall.CLONE_NEWUSER
		attr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}}
		attr.GidMappings = []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}}
	}
	return attr
}

// Mount puts a tmpfs with those mount options at dir, until the test ends.
func Mount(t testing.TB, dir, options string) error {
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, options); err != nil {
		return err
	}
	t.Cleanup(func() { _ = syscall.Unmount(dir, syscall.MNT_DETACH) }) // At worst it goes with the namespace.
	return nil
}

func (d Disk) filler() string { return filepath.Join(d.Dir, "filler") }

func (d Disk) check(err error) {
	d.t.Helper()
	if err != nil && !errors.Is(err, syscall.ENOSPC) {
		d.t.Fatal(err)
	}
}

// FillBytes takes all the space for data. Empty files and folders can still be made.
func (d Disk) FillBytes() {
	d.check(os.WriteFile(filepath.Join(d.filler(), "bytes"), make([]byte, 1<<20), 0o600))
}

// Fill takes the inodes too.
func (d Disk) Fill() {
	d.FillBytes()
	for i := range 64 {
		d.check(os.WriteFile(filepath.Join(d.filler(), fmt.Sprint(i)), nil, 0o600))
	}
}

// Free undoes the filling.
func (d Disk) Free() {
	d.check(os.RemoveAll(d.filler()))
	d.check(os.Mkdir(d.filler(), 0o700))
}
