package spooldir

import (
	"errors"
	"io/fs"
	"os"
	"time"

	"go.uber.org/zap"
	"golang.org/x/sys/unix"

	"flume-agent/flume"
)

// longestAbsence is how long files are waited for while their folder or its volume is away.
const longestAbsence = time.Hour

// volume is the mount that a folder is on. It is zero if the folder is not there.
type volume struct{ device, mount uint64 }

func volumeOf(folder string) volume {
	var stat unix.Stat_t
	if unix.Stat(folder, &stat) != nil {
		return volume{}
	}
	var extended unix.Statx_t
	_ = unix.Statx(unix.AT_FDCWD, folder, 0, unix.STATX_MNT_ID, &extended) // Before Linux 5.8 the device must do.
	return volume{stat.Dev, extended.Mnt_id}
}

// missingFile is a file that is no longer under its name as it was. It may have been renamed, have grown,
// or be away with its volume, and then goes on from its position. Otherwise what is not safe of it is lost.
type missingFile struct {
	*file
	reason flume.Reason
	since  time.Time
	// confirmed says that a scan has ended without it. One scan alone can miss a file that is renamed meanwhile.
	confirmed bool
}

// addMissing records that f's name now has another version, which is zero if there is no such file.
func (s *spool) addMissing(f *file, now version) {
	m := missingFile{file: f, reason: flume.Deleted, since: time.Now()}
	if now.Inode == f.seen.Inode {
		m.reason = flume.Truncated
	}
	s.missing = append(s.missing, m)
	s.noteUnsaved()
}

func (s *spool) hasMissing() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.missing) > 0
}

// reconcile ends a scan: it finds the missing files among those that arrived, and counts those that are lost.
func (s *spool) reconcile(found *findings) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for name, f := range s.files {
		if !found.listed[name] {
			s.checkUnlisted(f)
		}
	}
	var still []missingFile
	away := 0
	for _, m := range s.missing {
		switch successor, goesOn := s.successor(m.file, found.arrived); {
		case goesOn:
			s.takePlace(m.file, successor)
		case successor != nil:
			if m.read != (position{}) {
				s.reportOtherContent(successor)
			}
		case m.isLost(found):
			s.lose(m)
		default:
			if !m.confirmed && m.volume != found.volume {
				away++
			}
			m.confirmed = true
			still = append(still, m)
		}
	}
	if away > 0 {
		s.log.Warn("spoolDir is gone or on another volume; the files that were in it count as lost unless they return",
			zap.String("folder", s.Dir), zap.Int("files", away), zap.Duration("within", longestAbsence))
	}
	if len(still) < len(s.missing) {
		s.noteUnsaved()
	}
	s.missing = still
}

// checkUnlisted tells a file that is gone from one that the options leave out, or whose folder cannot be listed.
func (s *spool) checkUnlisted(f *file) {
	switch info, err := os.Stat(s.path(f.Name)); {
	case errors.Is(err, fs.ErrNotExist), err == nil && versionOf(info).Inode != f.seen.Inode:
		s.forget(f)
		s.addMissing(f, version{})
	case err == nil && !f.isBegun():
		s.forget(f)
	}
}

// successor returns the file that has just arrived with f's bytes, if any, and whether f's position holds in it.
func (s *spool) successor(f *file, arrived fileIndex) (_ *file, goesOn bool) {
	for _, other := range arrived.like(f) {
		if s.files[other.Name] != other {
			continue // Another missing file has taken its place.
		}
		if holds, goesOn := s.compare(f, other); holds {
			return other, goesOn
		}
	}
	return nil, false
}

// compare reports whether other holds f's bytes, and whether it is f itself, renamed or grown.
func (s *spool) compare(f, other *file) (holds, same bool) {
	before, now, sameName := f.seen, other.seen, f.Name == other.Name
	if before == now {
		return true, true
	}
	if f.Format == "" { // There is no checksum to go by.
		grown := now.Inode == before.Inode && now.Size >= before.Size
		same = sameName && (grown || now.Size == before.Size && now.Modified == before.Modified)
		return same, same
	}
	content, err := openSnapshot(s.path(other.Name))
	if err != nil {
		return false, false
	}
	defer content.close()
	// A file that was done and deleted may have left its inode to one that starts as it did.
	same = f.continuesIn(content) && (sameName || !f.mayBeDone)
	return same || f.isStartOf(content), same
}

// takePlace puts a missing file where it was found.
func (s *spool) takePlace(f, found *file) {
	if f.seen != found.seen && f.stage != reading {
		f.stage, f.allRead = waiting, false
	}
	if f.Format == "" {
		f.version = found.version
	}
	f.Name, f.seen, f.volume, f.mayBeDone = found.Name, found.seen, found.volume, false
	s.files[f.Name] = f
}

// isLost reports whether m is gone for good, and it is known how much of it became safe.
func (m missingFile) isLost(found *findings) bool {
	isAway := m.volume != found.volume && time.Since(m.since) < longestAbsence
	mayTurnUp := !m.confirmed || isAway || len(found.changing.like(m.file)) > 0
	return !mayTurnUp && m.stage != reading && m.ledger.Empty()
}

// unread returns how many of f's bytes are lost with it, or 0 if that is not known, and whether any are.
func (f *file) unread() (bytes int64, some bool) {
	switch {
	case f.allRead, f.written && f.Format == "": // A writer may give up a file that it has not finished.
		return 0, false
	case f.read != position{} && f.seen.Size > 0 && !countsFileBytes(f.Format):
		return 0, true
	}
	bytes = f.seen.Size - f.read.Offset
	return bytes, bytes > 0
}

func (s *spool) lose(m missingFile) {
	name := zap.String("file", s.path(m.Name))
	switch bytes, some := m.unread(); {
	case !some:
	case m.mayBeDone:
		s.log.Warn("a file is gone after a crash; it was either finished just before, or deleted before all its events were safe", name)
	case m.reason == flume.Truncated:
		s.env.Lose(flume.Loss{Reason: m.reason, Bytes: bytes}, "a file was cut short or written over before all its events were safe", name)
	default:
		s.env.Lose(flume.Loss{Reason: m.reason, Bytes: bytes}, "a file was deleted, replaced or moved away before all its events were safe", name)
	}
}
