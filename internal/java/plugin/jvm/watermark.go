package jvm

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sys/unix"
)

// watermarkSlots is how many instances of sinks get a watermark in one JVM. The rest commit through the pipe.
const watermarkSlots = 8192

// watermarks is memory that is shared with one JVM. A sink that commits in order only stores a number there,
// which costs no system call and outlives the JVM as a frame does. A slot is never used twice, since the
// threads of a plugin that has been stopped may still write to theirs.
type watermarks struct {
	slots []atomic.Int64
	used  atomic.Int64
}

// newWatermarks also returns the file for the JVM to map, which the caller closes.
func newWatermarks() (*watermarks, *os.File, error) {
	const name, size = "flume-agent-watermarks", 8 * watermarkSlots
	fd, err := unix.MemfdCreate(name, unix.MFD_CLOEXEC)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot make shared memory: %w", err)
	}
	file := os.NewFile(uintptr(fd), name)
	var memory []byte
	if err = file.Truncate(size); err == nil {
		memory, err = unix.Mmap(fd, 0, size, unix.PROT_READ, unix.MAP_SHARED)
	}
	if err != nil {
		return nil, nil, errors.Join(fmt.Errorf("cannot map shared memory: %w", err), file.Close())
	}
	w := &watermarks{slots: unsafe.Slice((*atomic.Int64)(unsafe.Pointer(&memory[0])), watermarkSlots)}
	// Sinks read their watermarks after the JVM has died, so the last of them decides when the memory can go.
	runtime.AddCleanup(w, func(memory []byte) { _ = unix.Munmap(memory) }, memory)
	return w, file, nil
}

// Watermark is the number below which a sink has committed every event.
type Watermark struct {
	// Slot is what the JVM is to be told. It is -1 if there is none left.
	Slot   int
	memory *watermarks
}

// NewWatermark returns one that is 0.
func (s *Session) NewWatermark() Watermark {
	if used := s.watermarks.used.Add(1); used <= watermarkSlots {
		return Watermark{int(used - 1), s.watermarks}
	}
	return Watermark{Slot: -1}
}

// Load returns its value.
func (w Watermark) Load() int64 {
	if w.memory == nil {
		return 0
	}
	defer runtime.KeepAlive(w.memory)
	return w.memory.slots[w.Slot].Load()
}
