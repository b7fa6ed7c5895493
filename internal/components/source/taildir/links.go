package taildir

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.uber.org/zap"
)

// A pattern that takes a symbolic link cannot take the rotated names of its target. So when the
// target rotates, the source looks beside it for the files that the link led to in the meantime.
// For a container's log, followUnseen does that.

// rotatedLink is a link that no longer leads to the content that it did.
type rotatedLink struct {
	state
	group *group
	// oldest is the file that had that content, or its copy.
	oldest *file
}

// rotationSuffix matches what rotation adds to a name: a number or a date, and perhaps .gz.
var rotationSuffix = regexp.MustCompile(`^[._-](\d[\d._:TZ-]*?)(?:\.gz)?$`)

// rotationLabel returns the number or date by which path is a rotation of target, if it is one.
func rotationLabel(path, target string) string {
	suffix, ok := strings.CutPrefix(path, target)
	if match := rotationSuffix.FindStringSubmatch(suffix); ok && match != nil {
		return match[1]
	}
	return ""
}

func isDate(label string) bool { return len(label) >= len("20060102") }

// compareDates orders two labels that are dates, and returns 0 for others. It is
// better than the files' times, since kubelet gives an old file a new time when it compresses it.
func compareDates(a, b string) int {
	if !isDate(a) || !isDate(b) {
		return 0
	}
	return cmp.Compare(a, b)
}

// resolve notes where f's name really leads.
func (t *tailer) resolve(f *file, link bool) {
	target, err := filepath.EvalSymlinks(f.path)
	if target == f.path {
		target = ""
	}
	if err == nil {
		f.target = target
	}
	f.link = link
	if folder, err := os.Stat(filepath.Dir(f.realPath())); err == nil {
		f.folder = statusOf(folder).id.inode
	}
}

// warnOfBrokenLinks names a link that leads nowhere, if no name that a sweep looked at leads to a file.
// One such link is usual on a node, but with all of them the targets are probably not mounted.
func (t *tailer) warnOfBrokenLinks(looked map[string]bool) {
	if t.warnedOfLinks || len(t.files) > 0 {
		return
	}
	for path := range looked {
		if target, err := os.Readlink(path); err == nil && !isFolder(path) {
			t.warnedOfLinks = true
			t.log.Warn("the links that match lead to no file; in a container, mount every folder that they lead through",
				zap.String("link", path), zap.String("target", target))
			return
		}
	}
}

func (t *tailer) noteRotation(f *file, was state) {
	if was.link && t.Format != containerFormat {
		t.rotatedLinks = append(t.rotatedLinks, rotatedLink{was, cmp.Or(t.groupOf(was.path), f.group), f})
	}
}

// followRotatedLinks reads the rotations that came and went unseen, in order.
func (t *tailer) followRotatedLinks() {
	links := t.rotatedLinks
	t.rotatedLinks = nil
	folders := neighbours{tailer: t}
	for _, l := range links {
		if l.oldest == t.byPath[l.path] && !l.oldest.departed {
			l.oldest = nil // It was truncated, and has no copy.
		}
		previous := l.oldest
		for _, e := range l.laterRotations(folders.of(&l.state)) {
			if t.files[e.id] != nil {
				continue
			}
			t.log.Info("reading a rotation of a link's target", zap.String("link", l.path), zap.String("file", e.path))
			f := t.followNeighbour(e, &l.state, l.group)
			f.predecessor, previous = previous, f
			t.measure(f)
			t.enqueue(f)
		}
		if current := t.byPath[l.path]; current.isAt(l.path) && previous != l.oldest {
			current.predecessor = previous
		}
	}
}

// laterRotations returns the rotations of the target that are no older than the content that the link led to, oldest first.
func (l *rotatedLink) laterRotations(folder folderEntries) (later []entry) {
	since := l.modified
	if l.oldest != nil {
		since = cmp.Or(since, l.oldest.modified) // Flume's positions have no time.
	}
	for _, e := range folder.all {
		label := rotationLabel(e.path, l.target)
		if since == 0 || label == "" || e.modified < since {
			continue
		}
		// While both exist, the plain file is the one that is complete.
		if !slices.ContainsFunc(folder.all, func(plain entry) bool { return plain.path+gzipExtension == e.path }) {
			later = append(later, e)
		}
	}
	slices.SortFunc(later, func(a, b entry) int {
		return cmp.Or(compareDates(rotationLabel(a.path, l.target), rotationLabel(b.path, l.target)), cmp.Compare(a.modified, b.modified))
	})
	// The earlier ones may have been compressed since.
	if i := slices.IndexFunc(later, l.isOldest); i > 0 {
		first := rotationLabel(later[i].path, l.target)
		later = slices.DeleteFunc(later, func(e entry) bool { return compareDates(rotationLabel(e.path, l.target), first) < 0 })
	}
	return later
}

// isOldest reports whether e has the content that the link led to, or at least starts as that does.
func (l *rotatedLink) isOldest(e entry) bool {
	if !isGzipName(e.path) {
		return l.oldest != nil && e.id == l.oldest.id && (l.oldest.head == l.head || l.head == mark{})
	}
	return l.head != mark{} && headOf(e.path) == l.head
}
