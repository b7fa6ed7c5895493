package dfs

import (
	"bufio"
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
)

// Whole is a file system as an object.Store: it writes each file under an in-use name, and renames it when it is whole.
// A context does not end its calls; Mounts.Close does.
type Whole struct {
	FileSystem
	InUsePrefix, InUseSuffix string
}

func (w Whole) inUse(final string) string {
	if w.InUsePrefix+w.InUseSuffix == "" {
		return final + ".tmp" // Only a whole file may have the final name.
	}
	folder, base := path.Split(final)
	return path.Clean(folder + w.InUsePrefix + base + w.InUseSuffix)
}

// CheckPath covers the in-use name, which is the longer.
func (w Whole) CheckPath(path string) error { return w.FileSystem.CheckPath(w.inUse(path)) }

// Put removes what it has written if it fails.
func (w Whole) Put(_ context.Context, path string, _ int64, write func(io.Writer) error) error {
	file, err := w.Create(w.inUse(path))
	if err != nil {
		return err
	}
	buffer := bufio.NewWriterSize(file, 256<<10)
	if err = write(buffer); err == nil {
		err = buffer.Flush()
	}
	if err == nil {
		err = file.Sync()
	}
	if err = errors.Join(err, file.Close()); err != nil {
		_ = w.Remove(w.inUse(path)) // Recover tries again.
		return err
	}
	return w.Rename(w.inUse(path), path)
}

// Recover removes the file with the in-use name.
func (w Whole) Recover(_ context.Context, path string) (stored bool, err error) {
	if err := w.Remove(w.inUse(path)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	file, err := w.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return false, nil
	} else if err != nil {
		return false, err
	}
	if err = file.Close(); err == nil {
		if disk, ok := w.FileSystem.(local); ok {
			err = disk.syncParent(path) // A kill may have come between the rename and its sync.
		}
	}
	return err == nil, err
}
