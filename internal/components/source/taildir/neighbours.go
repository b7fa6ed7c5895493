package taildir

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// isRotationOf reports whether rotation might give the name of path to the text of original.
func isRotationOf(path, original string) bool {
	stem, _, _ := strings.Cut(filepath.Base(original), ".")
	return strings.HasPrefix(filepath.Base(path), stem)
}

// mayRotateTo is isRotationOf for either of a file's names.
func (n names) mayRotateTo(path string) bool {
	return isRotationOf(path, n.path) || isRotationOf(path, n.realPath())
}

const gzipExtension = ".gz"

func isGzipName(path string) bool { return strings.HasSuffix(path, gzipExtension) }

// neighbours lists, once for each folder, the files that are not followed under their name.
type neighbours struct {
	tailer  *tailer
	folders map[string]folderEntries
}

type folderEntries struct {
	all  []entry // latest first
	byID map[fileID]entry
	err  error
}

// of returns those in the folder that really holds the file.
func (n *neighbours) of(s *state) folderEntries {
	folder := filepath.Dir(s.realPath())
	found, ok := n.folders[folder]
	if ok {
		return found
	}
	listed, err := os.ReadDir(folder)
	found = folderEntries{byID: map[fileID]entry{}, err: err}
	for _, name := range listed {
		path := filepath.Join(folder, name.Name())
		if n.tailer.byPath[path].isAt(path) {
			continue
		}
		if e, err := lookUp(path, nil); err == nil {
			found.all, found.byID[e.id] = append(found.all, e), e
		}
	}
	slices.SortFunc(found.all, func(a, b entry) int { return cmp.Compare(b.modified, a.modified) })
	if n.folders == nil {
		n.folders = map[string]folderEntries{}
	}
	n.folders[folder] = found
	return found
}

// followNeighbour follows e, which no group takes, as a rotation of the file that s describes.
func (t *tailer) followNeighbour(e entry, s *state, g *group) *file {
	f := t.follow(e.id, g, s.path)
	f.status, f.names, f.location, f.departed = e.status, s.names, e.path, true
	t.departures[f] = struct{}{}
	return f
}
