package spooldir

import (
	"cmp"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"os"
	"slices"
	"strconv"
	"strings"

	"flume-agent/flume"
)

// epoch names a save of the state.
type epoch struct {
	// Lineage is drawn at each start, and Generation counts the saves since.
	Lineage    int64 `json:"lineage,omitempty"`
	Generation int64 `json:"generation,omitempty"`
}

// cursor is a file's entry as it is after a put. It says all about the file, which may not have been saved yet.
type cursor struct {
	// epoch is that of the last save before the put.
	epoch
	entry
}

func (s *spool) cursorAt(f *file, after position) cursor {
	s.mu.Lock()
	defer s.mu.Unlock()
	c := cursor{s.epoch, f.entry}
	c.Safe = after
	return c
}

const cursorVersion = 1

func (c cursor) encode() flume.Cursor {
	value := append(make([]byte, 0, 192), cursorVersion)
	for _, n := range []int64{c.Lineage, c.Generation, int64(c.Inode), c.Size, c.Modified, int64(c.Ends), c.Safe.Offset, c.Safe.Records} {
		value = binary.AppendVarint(value, n)
	}
	value = append(append(append(value, c.Name...), 0), c.Format...)
	return flume.Cursor{Key: strconv.FormatInt(c.Reading, 10), Value: string(value)}
}

func decodeCursor(stored flume.Cursor) (c cursor, ok bool) {
	reading, err := strconv.ParseInt(stored.Key, 10, 64)
	if err != nil || reading <= 0 || stored.Value == "" {
		return c, false
	}
	rest := []byte(stored.Value[1:])
	next := func() int64 {
		n, size := binary.Varint(rest)
		rest = rest[max(size, 0):]
		return n
	}
	c.Reading, c.epoch = reading, epoch{next(), next()}
	c.version, c.Ends, c.Safe = version{uint64(next()), next(), next()}, uint32(next()), position{next(), next()}
	c.Name, c.Format, _ = strings.Cut(string(rest), "\x00")
	return c, c.encode() == stored
}

func (s *state) sum() uint32 {
	sum := crc32.NewIEEE()
	for _, e := range slices.Concat(s.Files, s.Missing) {
		if e.Safe != (position{}) {
			_, _ = fmt.Fprintln(sum, e.Inode, e.Safe.Offset, e.Safe.Records) // A hash does not fail.
		}
	}
	return sum.Sum32()
}

// covers returns a test for the cursors that add nothing to s.
func (s *state) covers() func(flume.Cursor) bool {
	safe := map[int64]position{}
	for _, e := range slices.Concat(s.Files, s.Missing) {
		safe[e.Reading] = e.Safe
	}
	return func(stored flume.Cursor) bool {
		c, ok := decodeCursor(stored)
		if !ok || c.Lineage != s.Lineage {
			return true
		}
		at, listed := safe[c.Reading]
		return listed && !at.isBefore(c.Safe) || !listed && c.Reading <= s.Readings
	}
}

// extend moves s on to the cursors. It refuses if s has been edited, or is an earlier save that someone has restored.
func (s *state) extend(stored []flume.Cursor) bool {
	var cursors []cursor
	covered, restored := s.covers(), false
	for _, each := range stored {
		c, ok := decodeCursor(each)
		restored = restored || ok && c.Lineage == s.Lineage && c.Generation > s.Generation
		if !covered(each) {
			cursors = append(cursors, c)
		}
	}
	if restored || s.Sum != s.sum() {
		return false
	}
	// Of the files that have had one name, the last to be begun keeps it.
	slices.SortFunc(cursors, func(a, b cursor) int { return cmp.Compare(a.Reading, b.Reading) })
	for _, c := range cursors {
		s.apply(c)
	}
	return true
}

func (s *state) apply(c cursor) {
	same := func(e entry) bool { return e.Reading == c.Reading || e.Reading == 0 && e.version == c.version }
	s.Files, s.Missing = slices.DeleteFunc(s.Files, same), slices.DeleteFunc(s.Missing, same)
	s.Closed = false
	switch i := slices.IndexFunc(s.Files, func(e entry) bool { return e.Name == c.Name }); {
	case i < 0:
		s.Files = append(s.Files, c.entry)
	case s.Files[i].Reading > c.Reading:
		s.Missing = append(s.Missing, c.entry)
	case s.Files[i].Reading > 0:
		s.Missing = append(s.Missing, s.Files[i])
		fallthrough
	default:
		s.Files[i] = c.entry
	}
}

// voidUnfinished has the channels drop the puts that a crash left in part, if all their events will be read again.
// Their lineage may be an earlier one, since a start can crash between its save and the voiding.
func (s *spool) voidUnfinished() {
	unfinished := s.env.Cursors.Unfinished()
	if len(unfinished) == 0 {
		return
	}
	names := map[uint64]string{} // by inode, since a file may have been renamed
	for _, name := range (&scanner{spool: s}).walk(".", map[string]listing{}) {
		if info, err := os.Stat(s.path(name)); err == nil {
			names[versionOf(info).Inode] = name
		}
	}
	for _, stored := range unfinished {
		c, ok := decodeCursor(stored)
		if !ok || names[c.Inode] == "" || !s.willReadAgain(names[c.Inode], c) {
			return
		}
	}
	s.env.Cursors.Void()
}

func (s *spool) willReadAgain(name string, c cursor) bool {
	content, err := openSnapshot(s.path(name))
	if err != nil {
		return false
	}
	defer content.close()
	passes := func(f *file) bool {
		return f != nil && !f.Safe.isBefore(c.Safe) && f.continuesIn(content)
	}
	return c.continuesIn(content) && !s.isMarked(name, content.version) && !passes(s.files[name]) && !passes(s.files[c.Name])
}
