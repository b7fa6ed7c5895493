package file

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"flume-agent/internal/java/flumelog"
	"flume-agent/internal/store/statefile"
	"flume-agent/internal/store/wal"
)

const lockName = "flume-agent.lock"

// LockPath returns a file that the channel's agent makes, and so owns.
func LockPath(folders wal.Folders) string { return filepath.Join(folders.Checkpoint, lockName) }

// distinct lists the folders once each: the checkpoint may live with the data.
func distinct(folders wal.Folders) []string {
	if slices.Contains(folders.Data, folders.Checkpoint) {
		return folders.Data
	}
	return append([]string{folders.Checkpoint}, folders.Data...)
}

// claimAll makes the folders, and keeps other channels out of them. What a full disk does not allow is left for later.
func claimAll(folders wal.Folders) (*locks, error) {
	dirs := distinct(folders)
	if err := flumelog.CheckStopped(dirs); err != nil {
		return nil, err
	}
	held := newLocks(syscall.LOCK_EX)
	for _, dir := range dirs {
		err := held.claim(dir)
		if errors.Is(err, statefile.ErrLocked) {
			err = fmt.Errorf("%w, or by a channel command that has yet to end; each file channel needs a checkpointDir and dataDirs of its own, and the defaults are the same for all", err)
		}
		if err != nil && !wal.IsDiskFull(err) {
			return nil, errors.Join(err, held.Close())
		}
	}
	return held, nil
}

// lockExisting makes nothing, since a file made here might belong to another user than the agent's.
// It is for reading, so it keeps out only those who write.
func lockExisting(dirs []string) (io.Closer, error) {
	held := newLocks(syscall.LOCK_SH)
	for _, dir := range dirs {
		for _, path := range []string{filepath.Join(dir, lockName), dir} {
			if err := held.lock(path, 0); err != nil && !errors.Is(err, os.ErrNotExist) {
				return nil, errors.Join(err, held.Close())
			}
		}
	}
	return held, nil
}
