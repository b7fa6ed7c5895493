package wal

import (
	"cmp"
	"fmt"
	"sync"
	"sync/atomic"

	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/store/queue"
)

// fault is a reason for a log to be unhealthy.
type fault int

const (
	writeFault fault = iota
	spaceFault
	checkpointFault
	faults
)

// health keeps the component's failing state: set while there is any fault.
type health struct {
	log   *zap.Logger
	state flume.Metrics

	mu     sync.Mutex
	causes [faults]atomic.Pointer[error]
}

func (h *health) cause(f fault) error {
	if err := h.causes[f].Load(); err != nil {
		return *err
	}
	return nil
}

func (h *health) failing(f fault) bool { return h.cause(f) != nil }

// set notes the outcome of a try. A success after a success takes no lock.
func (h *health) set(f fault, err error) {
	if err == nil && !h.failing(f) {
		return
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	refusedBefore := h.failing(writeFault) || h.failing(spaceFault)
	h.causes[f].Store(new(err))
	refusal := cmp.Or(h.cause(writeFault), h.cause(spaceFault))
	if cause := cmp.Or(refusal, h.cause(checkpointFault)); cause != nil {
		h.state.Fail(cause)
	} else {
		h.state.Recover()
	}
	switch {
	case refusal != nil && !refusedBefore:
		h.log.Error("taking no puts until the disk works and has minimumRequiredSpace free", zap.Error(refusal))
	case refusal == nil && refusedBefore:
		h.log.Info("taking puts again")
	}
}

// Writable returns nil if the disk works, and has space for a put of that size.
func (l *Log) Writable(size queue.Size) error {
	var need int64
	l.locked(func() { need = l.limits.MinFreeSpace + diskBytes(l.unsynced.Plus(size)) })
	if l.running.Err() != nil {
		return ErrClosed
	}
	err := l.health.cause(writeFault)
	if err == nil {
		err = l.checkSpace(need)
	}
	if err != nil {
		l.refusedNeed.Store(need)
		l.reviewSegment.Send()
	}
	return err
}

func (l *Log) checkSpace(need int64) error {
	_, err := dirWithSpace(l.fs, l.dirs, 0, need)
	if isDeleted(err) {
		claimErr := l.claimAll()
		if _, err = dirWithSpace(l.fs, l.dirs, 0, need); err != nil {
			err = cmp.Or(claimErr, err)
		}
	}
	l.health.set(spaceFault, err)
	return err
}

// recheckSpace keeps the health true without a put. A put that still waits for more than the minimum counts too.
func (l *Log) recheckSpace() {
	l.measureFree()
	var need int64
	l.locked(func() { need = l.limits.MinFreeSpace })
	_ = l.checkSpace(max(need, l.refusedNeed.Swap(0))) // The health has it.
}

// diskBytes estimates the space that events take in a segment.
func diskBytes(size queue.Size) int64 { return int64(size.Bytes + 4*size.Events) }

// dirWithSpace returns the first of dirs, from start on and round, that has more than need bytes free.
func dirWithSpace(fs fileSystem, dirs []string, start int, need int64) (dir string, err error) {
	for i := range dirs {
		dir = dirs[(start+i)%len(dirs)]
		var free int64
		free, err = fs.Free(dir)
		if err != nil {
			continue
		} else if free > need {
			return dir, nil
		}
		err = fmt.Errorf("%w: %s has %d bytes free, and %d are needed", ErrNoSpace, dir, free, need)
	}
	return "", err
}
