package spooldir

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"
)

// listing is the names in one folder that the options let through.
type listing struct {
	files, folders []string
	// version is the folder's if it had been so for a while, and else zero.
	version version
	failed  bool
}

// walk returns the files in and below folder, and notes each folder's listing.
func (s *scanner) walk(folder string, listings map[string]listing) []string {
	l, err := s.list(folder)
	l.failed = err != nil
	if l.failed && !s.listings[folder].failed {
		s.metrics.Note(err)
		s.log.Warn("cannot list a folder; will keep trying", zap.Error(err))
	}
	listings[folder] = l
	names := slices.Clip(l.files)
	for _, below := range l.folders {
		names = append(names, s.walk(below, listings)...)
	}
	return names
}

func (s *scanner) list(folder string) (l listing, err error) {
	info, err := os.Stat(s.path(folder))
	if err != nil {
		return l, err
	}
	if last := s.listings[folder]; last.version == versionOf(info) && !last.failed {
		return last, nil
	}
	// A change within the same tick of the file system's clock would not show.
	const coarsestTick = 2 * time.Second
	if time.Since(info.ModTime()) > coarsestTick {
		l.version = versionOf(info)
	}
	entries, err := os.ReadDir(s.path(folder))
	for _, entry := range entries {
		switch base := entry.Name(); {
		case strings.HasPrefix(base, "."), !entry.IsDir() && strings.HasSuffix(base, s.Suffix), s.Ignore.MatchesString(base):
		case !entry.IsDir():
			if s.Include.MatchesString(base) {
				l.files = append(l.files, filepath.Join(folder, base))
			}
		case s.Recursive && filepath.Join(s.Dir, folder, base) != s.TrackerDir:
			l.folders = append(l.folders, filepath.Join(folder, base))
		}
	}
	return l, err
}
