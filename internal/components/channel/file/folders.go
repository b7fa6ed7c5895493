package file

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"flume-agent/internal/compat/flumelog"
	"flume-agent/internal/statefile"
	"flume-agent/internal/wal"
)

const lockName = "flume-agent.lock"

// locks is the locks on a channel's folders.
type locks []io.Closer

func (l locks) Close() error {
	var err error
	for _, lock := range l {
		err = errors.Join(err, lock.Close())
	}
	return err
}

// distinct lists the folders once each: the checkpoint may live with the data.
func distinct(folders wal.Folders) []string {
	if slices.Contains(folders.Data, folders.Checkpoint) {
		return folders.Data
	}
	return append([]string{folders.Checkpoint}, folders.Data...)
}

// claim makes the folders, and keeps other channels out of them.
func claim(folders wal.Folders) (io.Closer, error) {
	dirs := distinct(folders)
	if err := flumelog.CheckStopped(dirs); err != nil {
		return nil, err
	}
	for _, dir := range dirs {
		if err := makeDir(dir); err != nil {
			return nil, err
		}
	}
	held, err := lock(dirs)
	if errors.Is(err, statefile.ErrLocked) {
		err = fmt.Errorf("%w; each file channel needs a checkpointDir and dataDirs of its own, and the defaults are the same for all", err)
	}
	return held, err
}

func lock(dirs []string) (locks, error) {
	var held locks
	for _, dir := range dirs {
		lock, err := statefile.Lock(filepath.Join(dir, lockName))
		if err != nil {
			return nil, errors.Join(err, held.Close())
		}
		held = append(held, lock)
	}
	return held, nil
}

// makeDir is os.MkdirAll with syncs, since a synced file is lost with a folder that is not.
func makeDir(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, os.ErrNotExist) {
		return err
	}
	parent := filepath.Dir(dir)
	if err := makeDir(parent); err != nil {
		return err
	}
	if err := os.Mkdir(dir, 0o750); err != nil && !errors.Is(err, os.ErrExist) {
		return err
	}
	return statefile.SyncDir(parent)
}
