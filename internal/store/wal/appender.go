package wal

import (
	"errors"
	"os"
	"path/filepath"

	"flume-agent/flume"
	"flume-agent/internal/store/queue"
)

const (
	// maxSegmentBytes holds whatever the limits say: space comes back, and a crash is repaired, a segment at a time.
	maxSegmentBytes = 32 << 20
	// flushBytes keeps the write buffer within the processor's cache.
	flushBytes = 192 << 10
)

// record is a part of a put, and its place in a segment. One without events is the put's note.
type record struct {
	put  *put
	size queue.Size
	end  position
}

// appender writes segments. One goroutine uses it.
type appender struct {
	fs     fileSystem
	dirs   []string
	origin Origin
	number uint64
	// claim, unless it is nil, must succeed on a folder before a segment is made there.
	claim func(dir string) error

	// segment is the one being written, or nil.
	segment *segment
	file    file
	synced  position
	full    bool
	// unsynced says that the file may hold more than synced.
	unsynced bool

	buffer  []byte
	records []record
}

// store writes as much of puts as the segment has room for, up to about step, under one sync,
// and returns the records. The caller then ends the segment if it is full or there was an error.
func (a *appender) store(puts []put, limits Limits, step queue.Size) ([]record, error) {
	if a.segment == nil {
		if err := a.create(limits); err != nil {
			return nil, err
		}
	}
	if a.outOfSpace(limits) {
		a.full = true
		return nil, nil
	}
	a.unsynced = true
	end, err := a.write(puts, min(limits.MaxFileSize, maxSegmentBytes)-frameSize, step)
	if err != nil || len(a.records) == 0 {
		return nil, err
	}
	if err := a.file.Sync(); err != nil {
		return nil, err
	}
	if a.synced == firstRecord {
		if err := a.fs.SyncDir(filepath.Dir(a.segment.path)); err != nil {
			return nil, err
		}
	}
	if err := a.checkName(); err != nil {
		return nil, err
	}
	a.synced, a.unsynced = end, false
	return a.records, nil
}

// checkName returns an error unless the segment's path still leads to the open file.
func (a *appender) checkName() error {
	id, err := a.fs.ID(a.segment.path)
	if isDeleted(err) || err == nil && id != a.segment.id {
		return &os.PathError{Op: "write", Path: a.segment.path, Err: errDeleted}
	}
	return err
}

// check returns an error if there is a segment that cannot simply be sealed.
func (a *appender) check() error {
	switch {
	case a.segment == nil:
		return nil
	case a.unsynced:
		return errors.New("a write was cut short")
	}
	return a.checkName()
}

// create starts a segment. The folders take turns, and one that is short of space is passed over.
func (a *appender) create(limits Limits) error {
	turn := int((a.number + 1) % uint64(len(a.dirs)))
	dir, err := dirWithSpace(a.fs, a.dirs, turn, limits.MinFreeSpace)
	if err != nil {
		dir = a.dirs[turn] // The puts in hand were admitted while there was space.
	}
	if a.claim != nil {
		if err := a.claim(dir); err != nil {
			return err
		}
	}
	s := newSegment(dir, a.number+1, a.origin)
	a.file, s.id, err = openWithID(a.fs, s.path, os.O_RDWR|os.O_CREATE|os.O_EXCL)
	if err != nil {
		return err
	}
	a.segment, a.number, a.synced, a.full = s, s.number, firstRecord, false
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

// write fills a.records and hands them to the kernel. An event larger than limit gets a segment to itself.
func (a *appender) write(puts []put, limit int64, step queue.Size) (end position, err error) {
	var written queue.Size
	end, a.buffer, a.records = a.synced, a.buffer[:0], a.records[:0]
	for i := range puts {
		p := &puts[i]
		if p.share != nil && !p.noted {
			start := len(a.buffer)
			a.buffer = appendNoteRecord(a.buffer, a.segment.key(), end.event, a.flagsAt(end), p.share.Note, p.size.Events)
			after := position{end.offset + int64(len(a.buffer)-start), end.event}
			if after.offset > limit && end != firstRecord {
				a.buffer, a.full = a.buffer[:start], true
				return end, a.flush(end)
			}
			end, a.records = after, append(a.records, record{put: p, end: after})
		}
		for events := p.unstored(); len(events) > 0; {
			if !written.Within(step) {
				return end, a.flush(end)
			}
			start := len(a.buffer)
			size := a.encode(p, events, end, int(limit-end.offset))
			if size.Events == 0 {
				a.full = true
				return end, a.flush(end)
			}
			events, end = events[size.Events:], position{end.offset + int64(len(a.buffer)-start), end.event + size.Events}
			a.records, written = append(a.records, record{p, size, end}), written.Plus(size)
			if len(a.buffer) >= flushBytes {
				if err := a.flush(end); err != nil {
					return end, err
				}
			}
		}
		p.draft.drop() // Its memory need not wait for the sync.
	}
	return end, a.flush(end)
}

// encode adds to the buffer a record of the first of events, which are the rest of p's, and returns their size.
func (a *appender) encode(p *put, events []flume.Event, at position, room int) (size queue.Size) {
	key, head := a.segment.key(), p.head(a.flagsAt(at))
	if r, ok := p.draft.find(len(p.batch.Events)-len(events), room); ok {
		a.buffer = r.appendTo(a.buffer, key, at.event, head)
		return r.size
	}
	a.buffer, size = appendRecord(a.buffer, key, at.event, head, events, room, at.event == 0)
	return size
}

func (a *appender) flagsAt(record position) byte {
	if record == a.synced {
		return afterSync
	}
	return 0
}

func (a *appender) flush(end position) error {
	_, err := a.file.WriteAt(a.buffer, end.offset-int64(len(a.buffer)))
	a.buffer = reusable(a.buffer)
	return err
}

// reusable empties a buffer, and lets go of one that a large event has stretched.
func reusable(buffer []byte) []byte {
	if cap(buffer) > 4*maxRecordBytes {
		return nil
	}
	return buffer[:0]
}

// seal ends the segment, and leaves its file to the caller. After a failure it cuts off what
// was not synced: the kernel may have dropped those pages, so no later sync can vouch for them.
func (a *appender) seal(failed bool) error {
	f, key := a.file, a.segment.key()
	a.segment, a.file = nil, nil
	if failed {
		return cutAndSeal(f, key, a.synced)
	}
	return seal(f, key, a.synced)
}

func (a *appender) close(failed bool) error {
	f := a.file
	return errors.Join(a.seal(failed), f.Close())
}
