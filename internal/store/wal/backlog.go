package wal

import (
	"cmp"

	"flume-agent/internal/store/queue"
)

// Backlog describes the queued events without any I/O. Their bytes are their share of
// the segments, and may grow by the space that the disk has beyond the minimum.
func (l *Log) Backlog() (backlog queue.Backlog) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, s := range l.segments {
		if queued := int64(s.queued()); queued > 0 {
			backlog.Bytes += max((s.end.offset-preambleSize)*queued/int64(s.end.event), 1)
		}
	}
	backlog.ByteCapacity = max(backlog.Bytes+max(l.free.Load()-l.limits.MinFreeSpace, 0), 1)
	backlog.Oldest = l.leased.Oldest().Earlier(oldestPut(l.cache.runs))
	if len(l.unread) > 0 {
		// The reader is about to load events that follow the last ones taken.
		backlog.Oldest = cmp.Or(backlog.Oldest, l.lastTaken)
	}
	return backlog
}

func oldestPut(runs []run) queue.PutTime {
	if len(runs) == 0 {
		return 0
	}
	return runs[0].putAt
}

// measureFree notes the free space of the data folder that has most. Several may share a disk, so a sum could be too much.
func (l *Log) measureFree() {
	var most int64
	for _, dir := range l.dirs {
		free, _ := l.fs.Free(dir) // The health has any error.
		most = max(most, free)
	}
	l.free.Store(most)
}
