package simdisk

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Host runs programs whose syncs go to a Disk, by way of a seccomp filter. They see a boot id of the host's own.
type Host struct {
	*Disk
	// ignored picks the files and folders whose syncs are answered, and save nothing.
	ignored func(path string) bool
	// work is done by the thread that has the filter and the boot id, and hands them down to its children.
	work chan func()

	mu sync.Mutex
	// syncsLeft is how many syncs are answered before the disk stalls, or negative.
	syncsLeft int
	stalled   chan struct{}
}

// NewHost makes a disk at root that lasts until the test ends. The test needs the right to mount, as in a user namespace.
func NewHost(t testing.TB, root string, ignored func(path string) bool) *Host {
	t.Helper()
	disk, err := New(root)
	if err != nil {
		t.Fatal(err)
	}
	h := &Host{Disk: disk, ignored: ignored, work: make(chan func()), syncsLeft: -1}
	var running sync.WaitGroup
	running.Go(func() {
		runtime.LockOSThread() // It is never unlocked, so the thread ends with the goroutine.
		for work := range h.work {
			work()
		}
	})
	serving, stop := context.WithCancel(context.Background())
	t.Cleanup(func() {
		close(h.work)
		stop()
		running.Wait()
	})
	var listener int
	if err := errors.Join(h.Reboot(), h.do(h.mountBootID), h.do(func() (err error) { listener, err = interceptSyncs(); return err })); err != nil {
		t.Fatalf("the simulated disk needs a mount namespace and seccomp's user notifications: %v", err)
	}
	running.Go(func() {
		if err := errors.Join(h.serve(serving, listener), unix.Close(listener)); err != nil {
			t.Errorf("the simulated disk: %v", err)
		}
	})
	return h
}

func (h *Host) do(work func() error) error {
	done := make(chan error)
	h.work <- func() { done <- work() }
	return <-done
}

// Start starts cmd on the host.
func (h *Host) Start(cmd *exec.Cmd) error { return h.do(cmd.Start) }

// Reboot changes the boot id.
func (h *Host) Reboot() error { return os.WriteFile(h.bootID(), []byte(rand.Text()+"\n"), 0o600) }

func (h *Host) bootID() string { return filepath.Join(h.vault, "boot_id") }

func (h *Host) mountBootID() error {
	if err := unix.Unshare(unix.CLONE_NEWNS); err != nil {
		return err
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	return unix.Mount(h.bootID(), "/proc/sys/kernel/random/boot_id", "", unix.MS_BIND, "")
}

// StallAfter has the disk answer that many more syncs, and then none. The result is closed at the first that it holds.
func (h *Host) StallAfter(syncs int) (stalled <-chan struct{}) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.syncsLeft, h.stalled = syncs, make(chan struct{})
	return h.stalled
}

// Resume ends a stall. The syncs that it held are never answered, so their programs must be gone.
func (h *Host) Resume() { h.StallAfter(-1) }

// admit reports whether a sync is to be answered.
func (h *Host) admit() bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.syncsLeft != 0 {
		h.syncsLeft--
		return true
	}
	if h.stalled != nil {
		close(h.stalled)
		h.stalled = nil
	}
	return false
}

// interceptSyncs has the syncs of this thread, and of the programs that it starts, wait for an answer from listener.
func interceptSyncs() (listener int, err error) {
	const equals = unix.BPF_JMP | unix.BPF_JEQ | unix.BPF_K
	filter := []unix.SockFilter{
		{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS}, // The number of the system call.
		{Code: equals, K: unix.SYS_FSYNC, Jt: 2},
		{Code: equals, K: unix.SYS_FDATASYNC, Jt: 1},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_ALLOW},
		{Code: unix.BPF_RET, K: unix.SECCOMP_RET_USER_NOTIF},
	}
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return 0, err
	}
	program := unix.SockFprog{Len: uint16(len(filter)), Filter: &filter[0]}
	fd, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, unix.SECCOMP_FILTER_FLAG_NEW_LISTENER, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return 0, errno
	}
	return int(fd), nil
}

// call is the kernel's struct seccomp_notif.
type call struct {
	id     uint64
	thread uint32
	_      [20]byte
	args   [6]uint64
}

// success is the kernel's struct seccomp_notif_resp, for a result of 0.
type success struct {
	id uint64
	_  [16]byte
}

func ioctl[T call | success | uint64](fd int, request uintptr, argument *T) (ok bool) {
	for {
		if _, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(unsafe.Pointer(argument))); errno != unix.EINTR {
			return errno == 0
		}
	}
}

// serve answers syncs. A caller may be killed at any moment, and then every ioctl about its call fails.
func (h *Host) serve(ctx context.Context, listener int) error {
	const checkEvery = 100 // ms
	for ctx.Err() == nil {
		var c call
		ready := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
		if _, err := unix.Poll(ready, checkEvery); err != nil && !errors.Is(err, unix.EINTR) {
			return err
		}
		if ready[0].Revents&unix.POLLIN == 0 || !ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_RECV, &c) || !h.admit() {
			continue
		}
		if err := h.syncDescriptor(c); err != nil && ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_ID_VALID, &c.id) {
			return err
		}
		ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_SEND, &success{id: c.id})
	}
	return nil
}

func (h *Host) syncDescriptor(c call) error {
	// The lock comes first, so that a call which was overtaken by a kill and a Cut finds its caller gone.
	h.Disk.mu.Lock()
	defer h.Disk.mu.Unlock()
	handle := fmt.Sprintf("/proc/%d/fd/%d", c.thread, c.args[0])
	path, err := os.Readlink(handle)
	if err != nil || !strings.HasPrefix(path+"/", h.root+"/") || h.ignored != nil && h.ignored(path) {
		return err
	}
	return h.sync(path, handle)
}
