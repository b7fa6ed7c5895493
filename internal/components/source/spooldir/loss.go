package spooldir

import (
	"go.uber.org/zap"

	"flume-agent/flume"
)

// remainder is the part of a file that has not been read.
type remainder struct {
	name string
	version
	// bytes is 0 if it is not known.
	bytes int64
}

// remainder returns what is lost if f's content goes, and whether that is anything.
func (f *file) remainder() (remainder, bool) {
	r := remainder{name: f.Name, version: f.version}
	switch {
	case f.allRead:
		return r, false
	case f.Format == "": // It could never be opened.
		r.version, r.bytes = f.seen, f.seen.Size
	case f.read.Offset > 0 && !countsFileBytes(f.Format):
		return r, true
	default:
		r.bytes = f.Size - f.read.Offset
	}
	return r, r.bytes > 0
}

func (s *spool) lose(r remainder, reason flume.Reason) {
	message := "a file was deleted, replaced or moved away before it was read to its end"
	if reason == flume.Truncated {
		message = "a file was cut short or written over before it was read to its end"
	}
	s.env.Lose(flume.Loss{Reason: reason, Bytes: r.bytes}, message, zap.String("file", s.path(r.name)))
}

// loseTo counts r, whose name is now that of other content.
func (s *spool) loseTo(r remainder, now version) {
	if now.Inode == r.Inode {
		s.lose(r, flume.Truncated)
	} else {
		s.lose(r, flume.Deleted)
	}
}

// noteMissing leaves the rest of a file that is gone to the next scan, which can tell whether it was only renamed.
func (s *spool) noteMissing(f *file) {
	switch r, lost := f.remainder(); {
	case !lost:
	case f.mayBeDone:
		s.log.Warn("a half-read file is gone after a crash; it was either finished just before, or deleted with its rest unread",
			zap.String("file", s.path(f.Name)))
	default:
		s.missing = append(s.missing, r)
	}
}

func (s *spool) takeMissing() (missing []remainder) {
	s.mu.Lock()
	defer s.mu.Unlock()
	missing, s.missing = s.missing, nil
	return missing
}

// countLosses compares the files that are present with those that were missing
// or waiting for their turn before the scan.
func (s *scanner) countLosses(missing []remainder, present map[string]version) {
	for name, before := range s.waiting {
		switch now, ok := present[name]; {
		case !ok:
			if !exists(s.path(name)) {
				missing = append(missing, remainder{name, before, before.Size})
			}
		case now.Size < before.Size:
			s.loseTo(remainder{name, before, before.Size}, now)
		}
	}
	if len(missing) == 0 {
		return
	}
	byInode := make(map[uint64]version, len(present))
	for _, v := range present {
		byInode[v.Inode] = v
	}
	for _, r := range missing {
		if renamed := byInode[r.Inode] == r.version; !renamed && r.Size > 0 {
			s.lose(r, flume.Deleted)
		}
	}
}
