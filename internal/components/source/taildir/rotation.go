package taildir

import (
	"cmp"
	"errors"
	"io/fs"
	"slices"
	"time"

	"go.uber.org/zap"

	"flume-agent/flume"
)

// vanished is a content that has just been truncated or deleted, and may live on in a copy.
type vanished struct {
	absentFile
	origin *file
}

// vanish gives up f's content, and those that took its place before f had a turn.
func (t *tailer) vanish(f *file, why cause) {
	rewrites := f.rewrites
	f.rewrites = nil
	t.vanished = append(t.vanished, &vanished{*f.absent(why), f})
	for _, e := range rewrites {
		t.vanished = append(t.vanished, &vanished{absentFile{*f.rewritten(e), truncated, time.Now()}, f})
	}
	t.releaseArchives(f)
}

// restart has f, which has new content, read from its start, and leaves its progress for a copy.
func (t *tailer) restart(f *file) {
	var present extent
	if n := len(f.rewrites); n > 0 {
		if same, _ := f.content.hasAll(&t.scratch, f.rewrites[n-1].Head, f.rewrites[n-1].End); same {
			present, f.rewrites = f.rewrites[n-1], f.rewrites[:n-1]
		}
	}
	t.truncations.Add(int64(len(f.rewrites)))
	t.noteRotation(f, f.proven())
	if f.formerly != nil {
		t.vanish(f, missing) // Another file has its inode.
	} else {
		t.truncations.Add(1)
		t.log.Info("a file was truncated or rewritten", zap.String("file", f.path), zap.Int64("offset", f.read.Offset))
		t.vanish(f, truncated)
	}
	t.discoveries++
	t.setProgress(f, progress{head: present.Head})
	f.size, f.end, f.gzip, f.content.gzip, f.encoding = unknownSize, present.End, nil, nil, undetected
	f.hold, f.formerly, f.zeros, f.discovery = nil, nil, zeroWait{truncated: f.formerly == nil}, t.discoveries
	t.enqueue(f)
	t.saveSoon.Send()
}

// reconcile finds the files that went missing, and the copies of those that are gone.
// It deals with all at once, since a rotation mostly moves many files.
func (t *tailer) reconcile() {
	for t.isUnreconciled() {
		t.sweep()
		t.findReusedInodes()
		t.findMissing()
		if len(t.vanished) > 0 {
			t.findCopies()
		}
		if len(t.missing)+len(t.vanished)+len(t.unproven) == 0 {
			t.followRotatedLinks()
		}
	}
}

func (t *tailer) isUnreconciled() bool {
	return len(t.missing)+len(t.vanished)+len(t.unproven)+len(t.rotatedLinks) > 0
}

// findReusedInodes checks the closed files whose inode may be another file's by now.
func (t *tailer) findReusedInodes() {
	unproven := t.unproven
	t.unproven = nil
	for _, f := range unproven {
		t.peek(f)
	}
	for f := range t.departures {
		if f.isOpen() || f.failing {
			continue
		}
		if e, err := lookUp(f.location, nil); err != nil || e.id != f.id {
			t.missing = append(t.missing, f)
		}
	}
}

// findMissing looks in its old folder for each closed file that has left its group.
func (t *tailer) findMissing() {
	sought := t.missing
	t.missing = nil
	// Twice, since a listing may miss a file that is renamed meanwhile.
	for range 2 {
		folders := neighbours{tailer: t}
		sought = slices.DeleteFunc(sought, func(f *file) bool {
			return !f.departed || f.isOpen() || f.forgotten || t.locate(f, &folders)
		})
	}
	for _, f := range sought {
		switch {
		case f.forgotten:
			continue
		case f.deleted || f.unlinked:
			t.vanish(f, deleted)
		case t.isInSight(&f.state):
			t.vanish(f, missing)
		default:
			t.rememberOutOfSight(f.state)
		}
		t.forget(f)
	}
}

// locate reports whether f has been found, or may yet be.
func (t *tailer) locate(f *file, folders *neighbours) bool {
	folder := folders.of(&f.state)
	e, ok := folder.byID[f.id]
	if folder.err != nil && !ok && !errors.Is(folder.err, fs.ErrNotExist) {
		return !t.usable(f, folder.err)
	}
	// The inode may have been reused. Without content to check, the name must speak for it.
	if !ok || f.head == (mark{}) && !f.mayRotateTo(e.path) {
		return false
	}
	f.location = e.path
	if err := t.openFiles.open(f); err != nil {
		return !errors.Is(err, errMoved) && !t.usable(f, err)
	}
	if errors.Is(t.inspect(f), errRewritten) {
		t.openFiles.close(f)
		return false
	}
	t.enqueue(f)
	return true
}

// findCopies hands the progress in each vanished content to the copy that was made of it.
func (t *tailer) findCopies() {
	t.refreshPossibleCopies()
	// A copy is complete before its original goes, so this sweep sees the copies of all so far.
	all := t.vanished
	t.vanished = nil
	t.sweep()
	unread := t.unreadByHead(all)
	// Those that have read the most have the best evidence, and choose first.
	slices.SortStableFunc(all, func(a, b *vanished) int { return cmp.Compare(b.read.Offset, a.read.Offset) })
	folders := neighbours{tailer: t}
	var lost []*vanished
	for _, v := range all {
		if found := t.findCopy(v, unread[v.head], &folders); !found {
			lost = append(lost, v)
		}
	}
	for _, v := range mergeLostCopies(lost) {
		t.reportUncounted(v)
		t.remember(&v.absentFile)
	}
}

// refreshPossibleCopies finds the files that have new content under a known inode, since any of them may be a copy or an original.
func (t *tailer) refreshPossibleCopies() {
	anyTruncated, paths := false, map[string]bool{}
	for _, v := range t.vanished {
		anyTruncated, paths[v.path] = anyTruncated || v.cause == truncated, true
	}
	for _, f := range slices.Clone(t.queue) {
		if !f.forgotten && (anyTruncated || paths[f.path] || len(f.rewrites) > 0) {
			t.refresh(f)
		}
	}
}

func (t *tailer) findCopy(v *vanished, candidates []*file, folders *neighbours) bool {
	switch {
	case v.head == mark{}:
		return false
	case v.cause != truncated && v.known() <= v.head.Offset:
		// One line is little evidence, and the next file of that name may well start with it too.
		return t.continueOutside(v, folders) || t.continueInCopy(v, candidates)
	}
	return t.isReadElsewhere(v) || t.continueInCopy(v, candidates) || t.continueOutside(v, folders)
}

// unreadByHead returns the files that may be copies of the vanished.
func (t *tailer) unreadByHead(all []*vanished) map[mark][]*file {
	// A head that was measured stays true while a file is wanted as a copy, so most files need no look.
	wanted := map[mark]bool{{}: true}
	for _, v := range all {
		wanted[v.head] = true
	}
	unread := map[mark][]*file{}
	for _, f := range t.files {
		waits := f.queued || f.hold != nil || f.cutShort()
		if f.unread() && waits && (wanted[f.head] || f.size == unknownSize) && t.peek(f) && !f.cutShort() {
			unread[f.head] = append(unread[f.head], f)
		}
	}
	return unread
}

// continueInCopy hands v to the candidate that shares the most with it, if any does.
func (t *tailer) continueInCopy(v *vanished, candidates []*file) bool {
	var best *file
	var furthest mark
	for _, f := range candidates {
		if f == v.origin || !f.unread() || !v.mayHaveCopy(f, len(candidates)) {
			continue
		}
		m, ok := t.lastShared(&v.absentFile, f)
		if ok && (best == nil || cmp.Or(cmp.Compare(m.Offset, furthest.Offset), v.compareCopies(f, best)) > 0) {
			best, furthest = f, m
		}
	}
	if best == nil {
		return false
	}
	t.lose(flume.Truncated, v.path, v.undelivered(best.length()))
	t.handOver(&v.state, best, furthest)
	t.replaceInOrder(v.origin, v.path, best)
	return true
}

// mayHaveCopy reports whether f, one of that many files that start as v did, is worth comparing with it.
func (v *vanished) mayHaveCopy(f *file, alike int) bool {
	if v.cause != truncated {
		return v.mayContinueIn(f, true)
	}
	return v.mayRotateTo(f.location) || alike <= fewFiles && (v.read.Offset > v.head.Offset || f.length() >= v.known())
}

// compareCopies favours the more complete copy, and then the one that the other is likely to be made from.
func (v *vanished) compareCopies(a, b *file) int {
	nearness := func(f *file) int {
		switch {
		case f.gzip != nil:
			return 0
		case f.path != v.path:
			return 1
		}
		return 2
	}
	return cmp.Or(cmp.Compare(min(a.length(), v.known()), min(b.length(), v.known())), cmp.Compare(nearness(a), nearness(b)))
}

// replaceInOrder gives a copy the place of its original, which was at path, among the rotations.
func (t *tailer) replaceInOrder(original *file, path string, copied *file) {
	copied.predecessor, copied.discovery = nil, 0
	if next := t.byPath[path]; next != nil && next != copied && (next == original || next.predecessor == original) {
		next.predecessor = copied
	}
	for i := range t.rotatedLinks {
		if t.rotatedLinks[i].oldest == original {
			t.rotatedLinks[i].oldest = copied
		}
	}
}

// handOver has f go on from the progress in s, which it shares up to a mark.
func (t *tailer) handOver(s *state, f *file, shared mark) {
	t.log.Info("going on from a known position in the same content",
		zap.String("file", f.location), zap.String("knownAs", s.path), zap.Int64("offset", shared.Offset))
	s.advance()
	if s.abandoned() {
		s.progress = s.rewound()
	}
	p := s.progress
	p.head, f.hold = f.head, nil
	t.setProgress(f, p)
	if shared.Offset < p.read.Offset {
		t.record(f, nil, p.read.movedTo(shared))
	}
	t.enqueue(f)
	t.saveSoon.Send()
}

// lastShared returns the last point up to which f, which has r's head, has what was read of r. That is
// before r's read mark if the original grew, and was read, between its copy and its truncation.
func (t *tailer) lastShared(r *absentFile, f *file) (last mark, ok bool) {
	if t.openFiles.open(f) != nil {
		return last, false
	}
	// With no more read than a first line, which many files share, the end must match too.
	if r.read.Offset <= r.head.Offset && (r.cause != truncated || r.end.Offset <= f.length()) && !t.contains(f, r.end) {
		return last, false
	}
	if r.cause != truncated || r.read.Offset <= f.length() {
		return r.read.mark, t.contains(f, r.read.mark)
	}
	marks := append([]mark{r.safe.mark, r.copied}, r.recent[:]...)
	slices.SortFunc(marks, func(a, b mark) int { return cmp.Compare(a.Offset, b.Offset) })
	for _, m := range marks {
		if m.Offset > f.length() {
			break
		}
		// A file that is long enough to have a mark, and lacks it, only starts alike.
		if !t.contains(f, m) {
			return last, false
		}
		last = m
	}
	// A first line, which many files share, is not enough.
	return last, last.Offset > r.head.Offset
}

// contains reports whether m is valid in the open file f.
func (t *tailer) contains(f *file, m mark) bool {
	if f.gzip != nil && m == f.end {
		return true
	}
	if m.Offset > f.length() {
		return false
	}
	has, _ := f.content.has(m, &t.scratch)
	return has
}

// isReadElsewhere reports whether a file that is already being read has all that v had.
func (t *tailer) isReadElsewhere(v *vanished) bool {
	return v.end.Length > 0 && v.unread() && slices.ContainsFunc(t.startingWith(v.head, v.end.Offset), func(f *file) bool {
		return f != v.origin && !f.unread() && v.mayRotateTo(f.location) && t.peek(f) && t.contains(f, v.end)
	})
}

// continueOutside looks for the copy among the files that no group takes, and reads the rest of it.
func (t *tailer) continueOutside(v *vanished, folders *neighbours) bool {
	// Plain files first, since a gzip file beside one may be unfinished.
	for _, compressed := range []bool{false, true} {
		for _, e := range folders.of(&v.state).all {
			if isGzipName(e.path) != compressed || t.files[e.id] != nil || !v.mayBeCopiedTo(e) {
				continue
			}
			f := t.followNeighbour(e, &v.state, cmp.Or(t.groupOf(v.path), v.origin.group))
			if t.inspect(f) == nil && f.head == v.head && !f.cutShort() && t.continueInCopy(v, []*file{f}) {
				return true
			}
			t.forget(f)
		}
	}
	return false
}

func (v *vanished) mayBeCopiedTo(e entry) bool {
	switch {
	case !v.mayRotateTo(e.path):
		return false
	case isGzipName(e.path):
		// It may keep its original's time, rounded.
		return e.modified >= v.modified-int64(coarsestTick)
	}
	// An earlier rotation may start alike, so a file older than the original's last write must share more.
	return e.modified >= v.modified || e.size >= v.read.Offset && v.read.Offset > v.head.Offset
}
