package wal

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"flume-agent/internal/event"
)

const (
	// maxSegmentBytes holds whatever the limits say: space comes back, and a crash is repaired, a segment at a time.
	maxSegmentBytes = 32 << 20
	// flushBytes keeps the write buffer within the processor's cache.
	flushBytes = 192 << 10
)

// put is a batch on its way to disk.
type put struct {
	batch *event.Batch
	size  event.Size
	// stored counts the events that are synced.
	stored int
	settle func(error)
}

// record is a part of a put, and its place in a segment.
type record struct {
	put  *put
	size event.Size
	end  position
}

// appender writes segments. One goroutine uses it.
type appender struct {
	fs     fileSystem
	dirs   []string
	origin Origin
	number uint64

	// segment is the one being written, or nil.
	segment *segment
	file    file
	synced  position
	full    bool

	buffer  []byte
	records []record
}

func newAppender(fs fileSystem, dirs []string, origin Origin, existing []*segment) *appender {
	a := &appender{fs: fs, dirs: dirs, origin: origin}
	for _, s := range existing {
		a.number = max(a.number, s.number)
	}
	return a
}

// store writes as much of puts as the segment has room for, under one sync, and
// returns the records. The caller then closes the segment if it is full or there was an error.
func (a *appender) store(puts []put, limits Limits) ([]record, error) {
	if a.segment == nil {
		if err := a.create(limits); err != nil {
			return nil, err
		}
	}
	if a.outOfSpace(limits) {
		a.full = true
		return nil, nil
	}
	end, err := a.write(puts, min(limits.MaxFileSize, maxSegmentBytes)-frameSize)
	if err != nil || len(a.records) == 0 {
		return nil, err
	}
	if err := a.file.Sync(); err != nil {
		return nil, err
	}
	if a.synced.event == 0 {
		if err := a.fs.SyncDir(filepath.Dir(a.segment.path)); err != nil {
			return nil, err
		}
	}
	a.synced = end
	return a.records, nil
}

// create starts a segment. The folders take turns, and one that is short of space is passed over.
func (a *appender) create(limits Limits) error {
	a.number++
	turn := int(a.number % uint64(len(a.dirs)))
	dir, err := dirWithSpace(a.fs, a.dirs, turn, limits.MinFreeSpace)
	if err != nil {
		dir = a.dirs[turn] // The puts in hand were admitted while there was space.
	}
	s := newSegment(dir, a.number, a.origin)
	if a.file, err = a.fs.Open(s.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL); err != nil {
		return err
	}
	a.segment, a.synced, a.full = s, firstRecord, false
	_, err = a.file.WriteAt(appendPreamble(nil, formatVersion), 0)
	return err
}

// outOfSpace reports whether the segment's folder has run short while another has not.
func (a *appender) outOfSpace(limits Limits) bool {
	if len(a.dirs) == 1 || a.synced.event == 0 {
		return false
	}
	if _, err := dirWithSpace(a.fs, []string{filepath.Dir(a.segment.path)}, 0, limits.MinFreeSpace); err == nil {
		return false
	}
	_, err := dirWithSpace(a.fs, a.dirs, 0, limits.MinFreeSpace)
	return err == nil
}

// dirWithSpace returns the first of dirs, from start on and round, that has more than need bytes free.
func dirWithSpace(fs fileSystem, dirs []string, start int, need int64) (dir string, err error) {
	for i := range dirs {
		dir = dirs[(start+i)%len(dirs)]
		var free int64
		if free, err = fs.Free(dir); err != nil {
			continue
		} else if free > need {
			return dir, nil
		}
		err = fmt.Errorf("%w: %s has %d bytes free, and %d are needed", ErrNoSpace, dir, free, need)
	}
	return "", err
}

// write fills a.records and hands them to the kernel. An event larger than limit gets a segment to itself.
func (a *appender) write(puts []put, limit int64) (end position, err error) {
	end, a.buffer, a.records = a.synced, a.buffer[:0], a.records[:0]
	for i := range puts {
		p := &puts[i]
		for events := p.batch.Events[p.stored:]; len(events) > 0; {
			var size event.Size
			start := len(a.buffer)
			a.buffer, size = appendRecord(a.buffer, a.segment.key(), end.event, events, int(limit-end.offset), end.event == 0)
			if size.Events == 0 {
				a.full = true
				return end, a.flush(end)
			}
			events, end = events[size.Events:], position{end.offset + int64(len(a.buffer)-start), end.event + size.Events}
			a.records = append(a.records, record{p, size, end})
			if len(a.buffer) >= flushBytes {
				if err := a.flush(end); err != nil {
					return end, err
				}
			}
		}
	}
	return end, a.flush(end)
}

func (a *appender) flush(end position) error {
	_, err := a.file.WriteAt(a.buffer, end.offset-int64(len(a.buffer)))
	if a.buffer = a.buffer[:0]; cap(a.buffer) > 4*maxRecordBytes {
		a.buffer = nil
	}
	return err
}

// close ends the segment. After a failure it cuts off what was not synced: the
// kernel may have dropped those pages, so no later sync can vouch for them.
func (a *appender) close(failed bool) error {
	var err error
	if failed {
		err = cutAndSeal(a.file, a.segment.key(), a.synced)
	} else {
		err = seal(a.file, a.segment.key(), a.synced)
	}
	err = errors.Join(err, a.file.Close())
	a.segment, a.file = nil, nil
	return err
}
