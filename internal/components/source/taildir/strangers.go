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
	compressed := []string{".gz", ".bz2", ".xz", ".zst", ".lz4", ".zip"}
	return strings.HasPrefix(filepath.Base(path), stem) && !slices.Contains(compressed, filepath.Ext(path))
}

// strangers lists, once for each folder, the files that are not followed under their name.
type strangers struct {
	tailer  *tailer
	folders map[string]strangersIn
}

type strangersIn struct {
	all  []sighting // latest first
	byID map[fileID]sighting
	err  error
}

func (s *strangers) in(folder string) strangersIn {
	found, ok := s.folders[folder]
	if ok {
		return found
	}
	entries, err := os.ReadDir(folder)
	found = strangersIn{byID: map[fileID]sighting{}, err: err}
	for _, entry := range entries {
		path := filepath.Join(folder, entry.Name())
		if s.tailer.byPath[path].isAt(path) {
			continue
		}
		if stranger, err := sight(path, nil); err == nil {
			found.all, found.byID[stranger.id] = append(found.all, stranger), stranger
		}
	}
	slices.SortFunc(found.all, func(a, b sighting) int { return cmp.Compare(b.modified, a.modified) })
	if s.folders == nil {
		s.folders = map[string]strangersIn{}
	}
	s.folders[folder] = found
	return found
}
