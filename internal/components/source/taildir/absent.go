package taildir

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"flume-agent/internal/format/container"
)

// cause is why a content is no longer followed.
type cause string

const (
	// outOfSight is a file that no group takes at present, or whose folder is away.
	outOfSight cause = "outOfSight"
	renamed    cause = "renamed"
	deleted    cause = "deleted"
	// missing is a file that is not in its folder, and so is taken for deleted.
	missing   cause = "missing"
	truncated cause = "truncated"
)

// absentFile is the position in a content that may turn up again, in the same file or in a copy.
type absentFile struct {
	state
	cause cause
	since time.Time
}

func (f *file) absent(why cause) *absentFile { return &absentFile{f.proven(), why, time.Now()} }

type absentSet = map[*absentFile]struct{}

// absentFiles is the remembered positions.
type absentFiles struct {
	all    absentSet
	byHead map[mark][]*absentFile
	// awaited is those that a group would take if their folder were there, by folder.
	awaited map[string][]*absentFile
	// unsettled is those with open receipts.
	unsettled absentSet
	// touched and released are as for the tailer's files.
	touched  absentSet
	released []contentID
}

func newAbsentFiles() absentFiles {
	return absentFiles{
		all: absentSet{}, byHead: map[mark][]*absentFile{}, awaited: map[string][]*absentFile{}, unsettled: absentSet{}, touched: absentSet{},
	}
}

func (a *absentFiles) remove(r *absentFile) {
	delete(a.all, r)
	delete(a.unsettled, r)
	removeFrom(a.byHead, r.head, r)
	removeFrom(a.awaited, filepath.Dir(r.realPath()), r)
	delete(a.touched, r)
	a.released = append(a.released, r.contentID)
}

func removeFrom[K, V comparable](index map[K][]V, key K, value V) {
	index[key] = slices.DeleteFunc(index[key], func(other V) bool { return other == value })
	if len(index[key]) == 0 {
		delete(index, key)
	}
}

// remember keeps r's position. Unless its file may come back, it counts what was not delivered.
func (t *tailer) remember(r *absentFile) {
	a := &t.absent
	if r.cause != outOfSight {
		t.countLoss(r)
		if r.read.Offset == 0 {
			return
		}
	} else if t.groupOf(r.path) != nil {
		folder := filepath.Dir(r.realPath())
		a.awaited[folder] = append(a.awaited[folder], r)
	}
	a.all[r], a.byHead[r.head], a.touched[r] = struct{}{}, append(a.byHead[r.head], r), struct{}{}
	if !r.ledger.Empty() {
		a.unsettled[r] = struct{}{}
	}
}

// rememberOutOfSight is remember for a file that has just gone out of sight.
func (t *tailer) rememberOutOfSight(s state) {
	t.log.Info("a file is out of sight; remembering its position",
		zap.String("file", s.path), zap.Int64("position", s.position()), zap.Int64("undeliveredBytes", s.undelivered(0)))
	t.remember(&absentFile{s, outOfSight, time.Now()})
}

// settleAbsent moves the safe marks of absent files.
func (t *tailer) settleAbsent() {
	for r := range t.absent.unsettled {
		r.advance()
		t.absent.touched[r] = struct{}{}
		if r.abandoned() && r.cause != outOfSight {
			t.countLoss(r)
		}
		if r.ledger.Empty() || r.abandoned() {
			delete(t.absent.unsettled, r)
		}
	}
}

// expireAbsent forgets the positions that are too old, and the oldest of too many. Files that may come back go last.
func (t *tailer) expireAbsent() {
	unread := sync.OnceValue(t.unreadLogs)
	isNeeded := func(r *absentFile) bool { return unread()[logOf(r.realPath())] }
	for r := range t.absent.all {
		if time.Since(r.since) >= t.AbsentTimeout && !isNeeded(r) {
			t.expire(r)
		}
	}
	if len(t.absent.all) <= t.MaxAbsentFiles {
		return
	}
	worth := map[cause]int{outOfSight: 1}
	byWorth := slices.SortedFunc(maps.Keys(t.absent.all), func(a, b *absentFile) int {
		return cmp.Or(cmp.Compare(worth[a.cause], worth[b.cause]), a.since.Compare(b.since))
	})
	for _, r := range byWorth {
		if len(t.absent.all) > t.MaxAbsentFiles && !isNeeded(r) {
			t.expire(r)
		}
	}
}

func (t *tailer) expire(r *absentFile) {
	t.absent.remove(r)
	if r.cause != outOfSight {
		return
	}
	t.log.Info("forgetting the position of a file that is out of sight", zap.String("file", r.path))
	if t.groupOf(r.path) != nil {
		t.countLoss(r)
	}
}

// isInSight reports whether the folder that held the file is there. An empty folder
// that is not the same one is taken for the mount point of a volume that is away.
func (t *tailer) isInSight(s *state) bool {
	folder, err := os.Open(filepath.Dir(s.realPath()))
	if t.Format == containerFormat && errors.Is(err, fs.ErrNotExist) {
		// A container's folder goes with it, for good.
		if root, ok := container.RootOf(s.realPath()); ok {
			folder, err = os.Open(root)
		}
	}
	if err != nil {
		return false
	}
	defer folder.Close()
	if info, err := folder.Stat(); err == nil && statusOf(info).id == (fileID{s.id.device, s.folder}) {
		return true
	}
	some, _ := folder.Readdirnames(1)
	return len(some) > 0
}

// restoreAwaited follows again the files whose folder is back.
func (t *tailer) restoreAwaited() {
	for folder, files := range t.absent.awaited {
		if !t.isInSight(&files[0].state) {
			continue
		}
		delete(t.absent.awaited, folder)
		for _, r := range files {
			// If the file was found first, its turn finds r by content.
			if t.restore(r.state) {
				t.absent.remove(r)
			}
		}
	}
}

// mayContinueIn reports whether f, given that it has what was read of r, is the same log and not one that reads alike.
// The less likely that is, the more must speak for it, since a mistake would skip lines.
func (r *absentFile) mayContinueIn(f *file, justGone bool) bool {
	sameInode, samePath := f.id.inode == r.id.inode, f.path == r.path
	severalLines, longer := r.known() > r.head.Offset, f.length() > r.known()
	if f.uniform && !r.mayContinueInUniform(f, justGone) {
		return false
	}
	switch {
	case f.gzip != nil && r.gzip == nil:
		return r.mayRotateTo(f.location)
	case f.gzip == nil && r.gzip != nil:
		// Rotation never unpacks a file, so it must look like the work of gunzip.
		return f.location+gzipExtension == r.path || f.modified == r.modified && r.mayRotateTo(f.location)
	case r.cause == truncated:
		return r.read.Offset > r.head.Offset && !sameInode && f.location != r.path && strings.HasPrefix(f.location, r.path)
	case r.cause == renamed:
		// It may since have been deleted, and its inode given to a new log.
		return sameInode && (f.modified == r.modified || longer && !f.uniform)
	case !sameInode && !strings.HasPrefix(f.path, r.path):
		// In a mirror of a rotating folder, each rotated name is a new copy.
		beside := filepath.Dir(f.path) == filepath.Dir(r.path) && r.mayRotateTo(f.path)
		return beside && severalLines && (f.modified == r.modified || justGone && r.known() >= markBytes)
	case r.cause == outOfSight && (sameInode || samePath) || f.modified == r.modified:
		return true
	}
	if r.cause == missing && sameInode && samePath && longer {
		return true
	}
	return severalLines && longer || justGone && (severalLines || longer)
}

// mayContinueInUniform reports whether anything but the lines, which are all alike, suggests that f is a copy of r.
func (r *absentFile) mayContinueInUniform(f *file, justGone bool) bool {
	switch {
	case f.modified == r.modified, r.cause != deleted && r.cause != missing:
		return true
	case r.gzip != nil:
		return false
	case f.gzip != nil:
		return justGone
	}
	return justGone && (f.id.inode == r.id.inode || f.path == r.path)
}

// continueAbsent has the unread file f go on from the remembered position that lies furthest in it, if any does.
func (t *tailer) continueAbsent(f *file) {
	var candidates []*absentFile
	// A file with less than a line had no head.
	for _, head := range slices.Compact([]mark{f.head, {}}) {
		for _, r := range t.absent.byHead[head] {
			if (r.read.Offset > 0 || r.inherited != nil) && r.mayContinueIn(f, false) {
				candidates = append(candidates, r)
			}
		}
	}
	// In this order a gzip file is mostly unpacked once for all.
	slices.SortFunc(candidates, func(a, b *absentFile) int { return cmp.Compare(a.read.Offset, b.read.Offset) })
	var best *absentFile
	var furthest mark
	for _, r := range candidates {
		if m, ok := t.lastShared(r, f); ok && m.Offset >= furthest.Offset {
			best, furthest = r, m
		}
	}
	if best != nil {
		t.absent.remove(best)
		t.handOver(&best.state, f, furthest)
	}
}
