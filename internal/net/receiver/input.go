package receiver

import (
	"context"
	"errors"
	"io"
	"os"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// errIdle is what a read returns in place of waiting. crypto/tls takes it for a
// passing error, and resumes a half-read record on the next call.
const errIdle = syscall.EAGAIN

// Descriptor is a socket or a pipe.
type Descriptor interface {
	syscall.Conn
	SetReadDeadline(time.Time) error
}

// Input parts waiting from reading, so that nothing needs a buffer to wait.
type Input struct {
	descriptor Descriptor
	raw        syscall.RawConn
	taken      int
}

// NewInput takes over the reading of d, and its read deadline.
func NewInput(d Descriptor) (*Input, error) {
	raw, err := d.SyscallConn()
	return &Input{descriptor: d, raw: raw}, err
}

// Read returns what has arrived, and never waits.
func (in *Input) Read(p []byte) (n int, err error) {
	if closed := in.raw.Control(func(fd uintptr) { n, err = unix.Read(int(fd), p) }); closed != nil {
		return 0, closed
	}
	switch {
	case errors.Is(err, errIdle):
		return 0, errIdle
	case err != nil:
		return 0, os.NewSyscallError("read", err)
	case n == 0:
		return 0, io.EOF
	}
	in.taken += n
	return n, nil
}

// wait returns when a read would not find the input idle, or at the read deadline.
func (in *Input) wait() error { return in.raw.Read(readable) }

func (in *Input) waitUntil(deadline time.Time) error {
	if err := in.descriptor.SetReadDeadline(deadline); err != nil {
		return err
	}
	return in.wait()
}

// ready reports whether wait would return at once.
func (in *Input) ready() (ready bool) {
	_ = in.raw.Control(func(fd uintptr) { ready = readable(fd) }) // A closed descriptor is not ready.
	return ready
}

func readable(fd uintptr) bool {
	n, err := unix.Poll([]unix.PollFd{{Fd: int32(fd), Events: unix.POLLIN}}, 0)
	return n > 0 || err != nil
}

// arrived returns the number of bytes that a stream has brought so far, read or not.
func (in *Input) arrived() int {
	queued := 0
	_ = in.raw.Control(func(fd uintptr) { queued, _ = unix.IoctlGetInt(int(fd), unix.TIOCINQ) }) // Nothing is queued on an error.
	return in.taken + queued
}

// until repeats step, which may wait for the input, until it fails or ctx ends. The latter is no error.
func (in *Input) until(ctx context.Context, step func() error) (err error) {
	interrupted := make(chan struct{})
	cancel := context.AfterFunc(ctx, func() {
		_ = in.descriptor.SetReadDeadline(time.Unix(1, 0)) // A closed descriptor has no waiter.
		close(interrupted)
	})
	for err == nil && ctx.Err() == nil {
		err = step()
	}
	if !cancel() {
		<-interrupted
	}
	if ctx.Err() != nil && (err == nil || errors.Is(err, os.ErrDeadlineExceeded)) {
		return in.descriptor.SetReadDeadline(time.Time{})
	}
	return err
}
