// Package statefile writes and locks the small files in which components keep their state.
package statefile

import (
	"errors"
	"os"
	"path/filepath"
)

// Write replaces the file at path, so that after a crash it holds the old data
// or the new. The caller holds the state's lock.
func Write(path string, data []byte) error {
	temporary := path + ".tmp"
	f, err := os.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o640)
	if err != nil {
		return err
	}
	if _, err = f.Write(data); err == nil {
		err = f.Sync()
	}
	if err = errors.Join(err, f.Close()); err == nil {
		err = os.Rename(temporary, path)
	}
	if err != nil {
		_ = os.Remove(temporary)
		return err
	}
	return SyncDir(filepath.Dir(path))
}
