package wal

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"path/filepath"
	"slices"
)

const (
	// formatVersion is what is written. Every version from 1 on is read.
	formatVersion = 2
	segmentMagic  = "FLUMEWAL"
	preambleSize  = 16
	segmentName   = "segment-%010d-%016x.wal"
	// damagedSuffix marks the copy of a damaged segment, which the log never deletes.
	damagedSuffix = ".damaged"
)

// Origin tells the segments of one writer from those of any other, before or after.
type Origin uint64

// NewOrigin returns an origin that was never used.
func NewOrigin() Origin { return Origin(rand.Uint64()) }

// segment is one file of records. Its events are numbered from 0, so it depends
// on no other segment, and a checkpoint that does not know it cannot touch it.
type segment struct {
	path   string
	number uint64
	origin Origin
	// lastDamage is the offset of the last damage that the reader has reported.
	lastDamage int64

	// The rest is guarded by Log.mu.

	// end is where the synced records end.
	end position
	// done is the events that were delivered or lost, and loaded is those and the ones in memory.
	done, loaded intervals
	// next is where the reader goes on. All events before it are loaded.
	next position
	// closed says that no record will be added.
	closed bool

	// file is open while it has users: the writer, the reader, and keptOpen.
	file  file
	id    fileID
	users int
	// deleted says that something else took the file away. With keptOpen, it can still be read.
	deleted, keptOpen bool
}

// position is a place between two records.
type position struct {
	offset int64
	event  int
}

var firstRecord = position{offset: preambleSize}

func newSegment(dir string, number uint64, origin Origin) *segment {
	path := filepath.Join(dir, fmt.Sprintf(segmentName, number, uint64(origin)))
	return &segment{path: path, number: number, origin: origin, end: firstRecord, next: firstRecord}
}

// key names the segment in the checkpoint, and seeds the checksums of its frames.
func (s *segment) key() uint64 { return uint64(s.origin) + s.number }

func (s *segment) compare(other *segment) int {
	return cmp.Or(cmp.Compare(s.number, other.number), cmp.Compare(s.origin, other.origin))
}

func (s *segment) events() interval { return interval{0, s.end.event} }

// queued counts the events that are still to be delivered.
func (s *segment) queued() int { return s.done.lacks(s.events()) }

// hasUnread reports whether some queued event is on disk alone.
func (s *segment) hasUnread() bool { return !s.loaded.covers(s.events()) }

// onlyInMemory reports whether events that leave memory could not be read back.
func (s *segment) onlyInMemory() bool { return s.deleted && !s.keptOpen }

// spent reports whether the file may be deleted.
func (s *segment) spent() bool { return s.closed && s.done.covers(s.events()) }

// listSegments returns the segments in dirs, oldest first, without opening them.
func listSegments(fs fileSystem, dirs []string) ([]*segment, error) {
	var segments []*segment
	for _, dir := range dirs {
		names, err := fs.List(dir)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			var number, origin uint64
			if _, err := fmt.Sscanf(name, segmentName, &number, &origin); err != nil {
				continue
			}
			if s := newSegment(dir, number, Origin(origin)); filepath.Base(s.path) == name {
				segments = append(segments, s)
			}
		}
	}
	slices.SortFunc(segments, (*segment).compare)
	return segments, nil
}

func appendPreamble(dst []byte, version uint32) []byte {
	dst = le.AppendUint32(append(dst, segmentMagic...), version)
	return le.AppendUint32(dst, checksum(0, dst[len(dst)-12:]))
}

func parsePreamble(p []byte) (version uint32, ok bool) {
	return le.Uint32(p[8:]), string(p[:8]) == segmentMagic && le.Uint32(p[12:]) == checksum(0, p[:12])
}

func isKnown(version uint32) bool { return 1 <= version && version <= formatVersion }

// Damage is a stretch of a segment that cannot be read.
type Damage struct {
	Path          string
	Offset, Bytes int64
	// Events counts the undelivered events that were in it, as far as that is known.
	Events int

	// unreadable says that the disk gave an error rather than wrong bytes, so the events may still be there.
	unreadable bool
}
