package wal

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
)

// finding is the state in which a segment was left.
type finding struct {
	*segment
	size   int64
	sealed bool
	// version is 0 if the preamble is damaged or missing.
	version uint32
	// synced says that a power failure cannot take its records back.
	synced bool
	// torn counts the bytes at the end that belong to a write which never finished.
	torn int64
	// damage is what lies outside the records, where a reader would not come upon it.
	damage []Damage
}

// examine finds where a segment's records end. That takes two small reads if it
// is sealed and a walk along its frames if not, so a backlog does not slow a start.
func examine(fs fileSystem, s *segment, newest bool, counted int) (finding, error) {
	found := finding{segment: s}
	s.closed = true
	f, err := fs.Open(s.path, os.O_RDONLY)
	if err != nil {
		return found, err
	}
	defer f.Close()
	found.size, err = f.Size()
	if err != nil || found.size < preambleSize {
		return found, err
	}
	scan := &scanner{file: f, key: s.key(), at: firstRecord, end: position{found.size, math.MaxUint32}}
	preamble := make([]byte, preambleSize)
	if err := scan.read(preamble, 0); err != nil {
		return found, err
	}
	version, intact := parsePreamble(preamble)
	if intact && !isKnown(version) {
		return found, fmt.Errorf("%s has format version %d, and this build reads up to version %d", s.path, version, formatVersion)
	} else if intact {
		found.version = version
	}
	if err = found.findSeal(scan); err == nil && !found.sealed {
		err = found.findTail(scan, newest, counted)
	}
	if !intact && s.end.event > 0 {
		found.damage = append(found.damage, Damage{Path: s.path, Bytes: preambleSize})
	}
	return found, err
}

func (f *finding) findSeal(scan *scanner) error {
	offset := f.size - frameSize
	if offset < preambleSize {
		return nil
	}
	p, err := scan.peek(offset, frameSize)
	if err != nil {
		return err
	}
	if seal, ok := parseFrame(p, f.key()); ok && seal.length == 0 {
		f.sealed, f.end = true, position{offset, seal.events.to}
	}
	return nil
}

// findTail walks to the last whole record, and judges what follows it. A segment
// is synced before the next is begun, so in any but the newest only the seal can be torn.
func (f *finding) findTail(scan *scanner, newest bool, counted int) error {
	if newest {
		if hole, found := findHole(scanner{file: scan.file, key: scan.key, at: scan.at, end: scan.end}, counted); found {
			f.end, f.torn = hole, f.size-hole.offset
			return nil
		}
	}
	unreadable := false
	for scan.more() {
		step, err := scan.next(func(interval) bool { return false })
		if err != nil {
			return err
		}
		unreadable = unreadable || step.unreadable
		if step.offset+step.skipped < f.size {
			f.end = scan.at
		}
	}
	tail := f.size - f.end.offset
	torn, err := isTorn(scan, f.end.offset)
	unreadable = unreadable || scan.unreadable
	if tail == 0 || !unreadable && (tail <= frameSize || torn && newest) {
		f.torn = tail
	} else {
		f.damage = append(f.damage, Damage{Path: f.path, Offset: f.end.offset, Bytes: tail, unreadable: unreadable})
	}
	return err
}

// isTorn reports whether the bytes from offset on, which hold no whole record,
// are what an interrupted write leaves: the start of one, or zeros.
func isTorn(scan *scanner, offset int64) (bool, error) {
	for start := offset; offset+frameSize <= scan.end.offset; {
		p, err := scan.peek(offset, frameSize)
		if err != nil {
			return false, err
		}
		if len(bytes.TrimLeft(p, "\x00")) > 0 {
			_, ok := parseFrame(p, scan.key)
			return ok && offset == start, nil
		}
		offset += int64(len(p))
	}
	return true, nil
}

// repair cuts the torn tail of a segment that has no seal, and seals it.
func (f *finding) repair(fs fileSystem) error {
	end := position{f.size - f.torn, f.end.event}
	out, err := fs.Open(f.path, os.O_WRONLY)
	if err != nil {
		return err
	}
	// The seal vouches for the file's name too.
	if err = fs.SyncDir(filepath.Dir(f.path)); err == nil {
		err = cutAndSync(out, end)
	}
	if f.synced = err == nil; f.synced {
		err = seal(out, f.key(), end)
	}
	return errors.Join(err, out.Close())
}

// cutAndSeal syncs before it seals: what a killed writer left may not be on disk yet.
func cutAndSeal(f file, key uint64, end position) error {
	if err := cutAndSync(f, end); err != nil {
		return err
	}
	return seal(f, key, end)
}

func cutAndSync(f file, end position) error {
	if err := f.Truncate(end.offset); err != nil {
		return err
	}
	return f.Sync()
}

// seal needs no sync of its own, since a segment without it is only slower to open.
func seal(f file, key uint64, end position) error {
	_, err := f.WriteAt(sealFrame(key, end.event), end.offset)
	return err
}

// examineAll examines the segments in dirs, and marks in them what the checkpoint knows to be done.
func examineAll(fs fileSystem, dirs []string, known progress) ([]finding, error) {
	segments, err := listSegments(fs, dirs)
	if err != nil {
		return nil, err
	}
	findings := make([]finding, len(segments))
	for i, s := range segments {
		findings[i], err = examine(fs, s, i == len(segments)-1, known[s.key()].count)
		if err != nil {
			return nil, err
		}
		s.done, s.loaded = slices.Clone(known[s.key()].done), slices.Clone(known[s.key()].done)
	}
	return findings, nil
}
