package spooldir

import (
	"cmp"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"
)

const (
	// quietTime is how long a file must be unchanged before it is read, so that one that is being copied in is whole.
	quietTime = 500 * time.Millisecond
	// Scans are spaced by the number of files, so that their share of a core does not grow with it.
	gapPerIdleFile   = 500 * time.Microsecond
	gapPerUnreadFile = 50 * time.Microsecond
	longestGap       = 30 * time.Second
)

// candidate is a file that is to be read.
type candidate struct {
	name string
	version
	begun bool
}

// scanner chooses the next file. It belongs to the reading loop.
type scanner struct {
	*spool
	queue    []candidate
	nextScan time.Time
	listings map[string]listing
	// waiting is the files of the last scan that are whole, and not begun.
	waiting map[string]version
	// written is the files that a writer was found to have open.
	written map[string]bool
}

func newScanner(s *spool) *scanner {
	return &scanner{spool: s, waiting: map[string]version{}, written: map[string]bool{}}
}

// listing is the names in one folder that the options let through.
type listing struct {
	files, folders []string
	// version is the folder's if it had been so for a while, and else zero.
	version version
	failed  bool
}

// next returns a file, or else how long to wait before asking again.
func (s *scanner) next() (c candidate, wait time.Duration) {
	if !time.Now().Before(s.nextScan) {
		s.scan()
	}
	if len(s.queue) == 0 {
		return c, max(time.Until(s.nextScan), time.Millisecond)
	}
	c, s.queue = s.queue[0], s.queue[1:]
	return c, 0
}

func (s *scanner) scan() {
	missing := s.takeMissing()
	listings := map[string]listing{}
	names := s.walk(".", listings)
	s.listings, s.queue = listings, nil
	wait, gap := s.PollDelay, time.Duration(0)
	present := make(map[string]version, len(names))
	for _, name := range names {
		c, wanted, err := s.look(name)
		if err == nil {
			present[name] = c.version
		}
		if !wanted {
			gap += gapPerIdleFile
			continue
		}
		gap += gapPerUnreadFile
		if age := time.Since(time.Unix(0, c.Modified)); age >= 0 && age < quietTime {
			wait = min(wait, quietTime-age)
		} else {
			s.queue = append(s.queue, c)
		}
	}
	s.sort()
	s.nextScan = time.Now().Add(max(wait, min(gap, longestGap)))
	s.countLosses(missing, present)
	maps.DeleteFunc(s.written, func(name string, _ bool) bool { return present[name] == version{} })
	s.noteWaiting()
	s.noticeGone(names)
}

func (s *scanner) sort() {
	if s.Order == "random" {
		rand.Shuffle(len(s.queue), func(i, j int) { s.queue[i], s.queue[j] = s.queue[j], s.queue[i] })
		return
	}
	slices.SortFunc(s.queue, func(a, b candidate) int {
		byTime := cmp.Compare(a.Modified, b.Modified)
		if s.Order == "youngest" {
			byTime = -byTime
		}
		return cmp.Or(byTime, cmp.Compare(filepath.Base(a.name), filepath.Base(b.name)), cmp.Compare(a.name, b.name))
	})
}

func (s *scanner) noteWaiting() {
	clear(s.waiting)
	for _, c := range s.queue {
		if !c.begun && !s.written[c.name] {
			s.waiting[c.name] = c.version
		}
	}
}

// noticeGone wakes the settling loop if the state, or a file that is begun, may have been taken away.
func (s *scanner) noticeGone(names []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	present := 0
	for _, name := range names {
		if s.files[name] != nil {
			present++
		}
	}
	if present < len(s.files) || !s.owner.Held() {
		s.unsettled.Send()
	}
}

// walk returns the files in and below folder, and notes each folder's listing.
func (s *scanner) walk(folder string, listings map[string]listing) []string {
	l, err := s.list(folder)
	if l.failed = err != nil; l.failed && !s.listings[folder].failed {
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
