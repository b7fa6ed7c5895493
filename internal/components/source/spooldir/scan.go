package spooldir

import (
	"cmp"
	"context"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"time"

	"flume-agent/internal/routine"
)

const (
	// quietTime is how long a file must be unchanged before it is read, so that one that is being copied in is whole.
	quietTime = 500 * time.Millisecond
	// Scans are spaced by the number of files, so that their share of a core does not grow with it.
	gapPerIdleFile   = 500 * time.Microsecond
	gapPerUnreadFile = 50 * time.Microsecond
	longestGap       = 30 * time.Second
	// identifiedPerScan is how many waiting files get their checksum in one scan.
	identifiedPerScan = 1000
)

// scanner keeps the spool's files in step with the folder, and queues those that are to be read.
// It has a loop of its own, so that it sees files come and go while the channels are full.
type scanner struct {
	*spool
	listings map[string]listing
}

// findings is what one scan has seen.
type findings struct {
	volume volume
	listed map[string]bool
	// arrived is the files that are new to the spool, and changing those that are not yet quiet.
	arrived, changing fileIndex
	// wait is the time until the next scan is of use, and gap the least time until it.
	wait, gap time.Duration
}

// fileIndex finds a file by its name or by its inode.
type fileIndex struct {
	byName  map[string]*file
	byInode map[uint64]*file
}

func newFileIndex() fileIndex { return fileIndex{map[string]*file{}, map[uint64]*file{}} }

func (x fileIndex) add(f *file) { x.byName[f.Name], x.byInode[f.seen.Inode] = f, f }

// like returns the files that have f's inode or its name.
func (x fileIndex) like(f *file) []*file {
	like := slices.Compact([]*file{x.byInode[f.seen.Inode], x.byName[f.Name]})
	return slices.DeleteFunc(like, func(f *file) bool { return f == nil })
}

// candidate is a file in the queue, with what it is sorted by.
type candidate struct {
	file     *file
	name     string
	modified int64
}

func (s *scanner) run(ctx context.Context) error {
	for ctx.Err() == nil {
		routine.Sleep(ctx, s.scan())
	}
	return nil
}

// scan returns how long to wait before the next.
func (s *scanner) scan() time.Duration {
	for _, f := range s.unidentified() {
		s.identifyWaiting(f)
	}
	found := &findings{
		volume: volumeOf(s.Dir), listed: map[string]bool{}, arrived: newFileIndex(), changing: newFileIndex(), wait: s.PollDelay,
	}
	listings := map[string]listing{}
	for _, name := range s.walk(".", listings) {
		s.look(name, found)
	}
	s.listings = listings
	s.reconcile(found)
	s.enqueue(s.sorted(s.candidates(found)))
	if !s.owner.Held() {
		s.unsettled.Send()
	}
	return max(found.wait, min(found.gap, longestGap))
}

// unidentified returns the first files that have been queued since the last scan and have never been opened.
func (s *spool) unidentified() (files []*file) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, c := range s.queue {
		if c.file.Format == "" && len(files) < identifiedPerScan {
			files = append(files, c.file)
		}
	}
	return files
}

// identifyWaiting takes the checksum by which a file that replaces f can be told from a longer copy of it.
func (s *spool) identifyWaiting(f *file) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if content := s.open(f); content != nil {
		content.close()
	}
}

// look compares the file of that name with the known one. It holds the lock from before the
// stat, or a file that is marked as done meanwhile would pass for a new one, and then for a lost one.
func (s *spool) look(name string, found *findings) {
	s.mu.Lock()
	defer s.mu.Unlock()
	info, err := os.Stat(s.path(name))
	if err != nil || !info.Mode().IsRegular() {
		found.gap += gapPerIdleFile
		return
	}
	found.listed[name] = true
	v := versionOf(info)
	if f := s.files[name]; f != nil && f.seen != v {
		s.forget(f)
		s.addMissing(f, v)
	}
	gap := gapPerUnreadFile
	switch f, age := s.files[name], time.Since(info.ModTime()); {
	case f != nil:
		f.volume, f.mayBeDone = found.volume, false
		if !f.isDue() {
			gap = gapPerIdleFile
		}
	case s.isMarked(name, v):
		gap = gapPerIdleFile
	case age >= 0 && age < quietTime:
		found.changing.add(newFile(bookmark{Name: name, version: v}, found.volume))
		found.wait = min(found.wait, quietTime-age)
	default:
		f = newFile(bookmark{Name: name, version: v}, found.volume)
		s.files[name] = f
		found.arrived.add(f)
		s.noteUnsaved()
	}
	found.gap += gap
}

func (s *spool) candidates(found *findings) (due []candidate) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for name, f := range s.files {
		if found.listed[name] && f.isDue() {
			due = append(due, candidate{f, name, f.seen.Modified})
		}
	}
	return due
}

func (o *options) sorted(queue []candidate) []candidate {
	if o.Order == "random" {
		rand.Shuffle(len(queue), func(i, j int) { queue[i], queue[j] = queue[j], queue[i] })
		return queue
	}
	slices.SortFunc(queue, func(a, b candidate) int {
		byTime := cmp.Compare(a.modified, b.modified)
		if o.Order == "youngest" {
			byTime = -byTime
		}
		return cmp.Or(byTime, cmp.Compare(filepath.Base(a.name), filepath.Base(b.name)), cmp.Compare(a.name, b.name))
	})
	return queue
}

func (s *spool) enqueue(queue []candidate) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.queue = queue
	if len(queue) > 0 {
		s.queued.Send()
	}
}
