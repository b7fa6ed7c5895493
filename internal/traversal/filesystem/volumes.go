package filesystem

import (
	"encoding/json"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"syscall"
)

// volumes is the root, as ".", and the mount points below it. It is the
// connector's cursor, and what tells an unmounted share from deleted files.
type volumes map[string]identity

type identity struct {
	Device uint64 `json:"device"`
	Inode  uint64 `json:"inode"`
}

func statOf(info fs.FileInfo) *syscall.Stat_t { return info.Sys().(*syscall.Stat_t) }

func identify(info fs.FileInfo) identity {
	stat := statOf(info)
	return identity{uint64(stat.Dev), stat.Ino} //nolint:unconvert // Dev is narrower on other systems.
}

func parseVolumes(cursor string) (volumes, error) {
	v := volumes{".": {}}
	if cursor == "" {
		return v, nil
	}
	if err := json.Unmarshal([]byte(cursor), &v); err != nil {
		return nil, fmt.Errorf("the checkpoint is not one of a folder: %w", err)
	}
	return v, nil
}

func (v volumes) cursor() string {
	text, _ := json.Marshal(v) // Strings and numbers cannot fail.
	return string(text)
}

func (v volumes) note(folder string, own, parent identity) {
	if own.Device != parent.Device {
		v[folder] = own
	} else {
		delete(v, folder)
	}
}

// checkVolumes fails if one looks unmounted, and else brings their identities up to date: a remount may change them.
func (s *scan) checkVolumes(root *os.Root, marks map[string]string) error {
	for folder, before := range s.volumes {
		var now identity
		if info, err := root.Stat(folder); err == nil {
			now = identify(info)
		}
		replaced := now != before && before != identity{}
		if lost := lostFiles(root, folder, replaced, marks); lost > 0 && !s.AllowMassDelete && !s.Exclude.match(folder) {
			return fmt.Errorf("%s looks unmounted: none of its %d known files is there. Nothing is deleted; "+
				"if they are gone for good, set connector.allowMassDelete", filepath.Join(s.Root, folder), lost)
		}
		s.volumes[folder] = now
		if now == (identity{}) && folder != "." {
			delete(s.volumes, folder)
		}
	}
	return nil
}

// lostFiles counts the known files of a folder that was replaced or emptied, or returns 0 if any is still there.
func lostFiles(root *os.Root, folder string, replaced bool, marks map[string]string) int {
	if names, _ := readNames(root, folder, 1); !replaced && len(names) > 0 {
		return 0
	}
	lost := 0
	for id := range marks {
		if folder == "." || strings.HasPrefix(id, folder+"/") {
			if _, err := root.Lstat(id); err == nil {
				return 0
			}
			lost++
		}
	}
	if lost == 1 && !replaced {
		// Removing a folder's only file is no mass delete.
		return 0
	}
	return lost
}

// recheckVolumes comes before deletions: what a pass missed proves nothing if a volume was away for part of it.
func (s *scan) recheckVolumes(marks map[string]string) error {
	root, err := os.OpenRoot(s.Root)
	if err != nil {
		return fmt.Errorf("cannot open the root: %w", err)
	}
	defer root.Close()
	before := maps.Clone(s.volumes)
	if err := s.checkVolumes(root, marks); err != nil {
		return err
	}
	if !maps.Equal(before, s.volumes) {
		return fmt.Errorf("%s, or a mount below it, was replaced during the scan", s.Root)
	}
	return nil
}
