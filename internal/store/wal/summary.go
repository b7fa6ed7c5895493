package wal

import (
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
)

const (
	// summaryName is the file that keeps what the notes of ended segments add up to. It
	// lives with the segments, so that it is emptied, copied and restored with them.
	summaryName  = "flume-agent.cursors"
	summaryMagic = "FLUMECUR"
)

// summary is the state of the streams at the end of a segment, encoded.
type summary struct {
	through uint64
	data    []byte
}

// summarize follows the end of the segment with that number. The caller holds l.mu.
func (l *Log) summarize(through uint64) {
	data := le.AppendUint32(append(make([]byte, 0, len(l.summary.data)), summaryMagic...), formatVersion)
	data = appendNumbers(data, l.id, through, uint64(len(l.streams.sources)))
	for name, s := range l.streams.sources {
		data = appendNumbers(appendField(data, name), s.committed.Start, s.committed.Version, uint64(len(s.cursors)))
		for key, note := range s.cursors {
			data = appendField(appendField(appendNumbers(data, note.Version), key), note.Cursor.Value)
		}
	}
	data = appendNumbers(data, uint64(len(l.streams.pending)))
	for _, p := range l.streams.pending {
		data = appendNumbers(appendNote(data, p.note, p.missing), uint64(len(p.events)))
		for _, e := range p.events {
			data = appendNumbers(data, e.key, uint64(e.from), uint64(e.to))
		}
	}
	l.summary = &summary{through, le.AppendUint32(data, checksum(0, data))}
}

func parseSummary(data []byte) (id, through uint64, t streams, ok bool) {
	const head, tail = len(summaryMagic) + 4, 4
	t.sources = map[string]*source{}
	end := len(data) - tail
	if end < head || string(data[:len(summaryMagic)]) != summaryMagic || le.Uint32(data[len(summaryMagic):]) != formatVersion ||
		le.Uint32(data[end:]) != checksum(0, data[:end]) {
		return 0, 0, t, false
	}
	d := decoder{rest: data[head:end]}
	id, through = d.number(), d.number()
	for range d.count() {
		name := string(d.field())
		s := t.source(name)
		s.committed.Source, s.committed.Start, s.committed.Version = name, d.number(), d.number()
		for range d.count() {
			note := s.committed
			note.Version, note.Cursor.Key, note.Cursor.Value = d.number(), string(d.field()), string(d.field())
			s.cursors[note.Cursor.Key] = note
		}
	}
	for range d.count() {
		p := new(pending)
		p.note, p.missing = d.note()
		for range d.count() {
			p.events = append(p.events, entry{d.number(), interval{d.event(), d.event()}})
		}
		t.pending = append(t.pending, p)
	}
	return id, through, t, !d.failed
}

func (l *Log) summaryPath() string { return filepath.Join(l.dirs[0], summaryName) }

func (l *Log) readSummary() ([]byte, error) {
	f, err := l.fs.Open(l.summaryPath(), os.O_RDONLY)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return io.ReadAll(io.NewSectionReader(f, 0, math.MaxInt64))
}

// saveSummary reports whether ended segments may be deleted. A summary that cannot be brought up to
// date is removed for that, so that a full disk gets its space back. A start without one repeats events.
func (l *Log) saveSummary(deleting bool) bool {
	var latest *summary
	l.locked(func() { latest = l.summary })
	path := l.summaryPath()
	if _, err := l.fs.ID(path); err == nil && latest == l.saved {
		return true
	}
	err := l.writeSummary(path, latest.data)
	if err == nil {
		l.saved = latest
		return true
	}
	l.report.upkeep("cannot save the sources' cursors; a crash may repeat events", err)
	if !deleting {
		return false
	}
	if err = l.fs.Remove(path); err == nil || isDeleted(err) {
		err = l.fs.SyncDir(l.dirs[0])
	}
	return err == nil || isDeleted(err)
}

func (l *Log) writeSummary(path string, data []byte) error {
	if err := l.claim(l.dirs[0]); err != nil {
		return err
	}
	temporary := path + ".tmp"
	f, err := l.fs.Open(temporary, os.O_WRONLY|os.O_CREATE|os.O_TRUNC)
	if err != nil {
		return err
	}
	if _, err = f.WriteAt(data, 0); err == nil {
		err = f.Sync()
	}
	if err = errors.Join(err, f.Close()); err == nil {
		err = l.fs.Rename(temporary, path)
	}
	if err != nil {
		_ = l.fs.Remove(temporary) // The next try writes over it.
		return err
	}
	return l.fs.SyncDir(l.dirs[0])
}
