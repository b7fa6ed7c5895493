package rolling

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/store/statefile"
)

// StagingFolder is the staged files of one journal.
type StagingFolder struct {
	// Journal is the journal's path, and Path the folder's.
	Journal, Path string
	Backlog
	// To is where the first file that can be read goes.
	To Destination
}

// FirstStaging returns where a sink with that journal folder stages its files, unless another process is doing so.
func FirstStaging(dir string) string { return stagingOf(journalPath(dir, 1)) }

// LinkedFolders returns the journal folders of the sinks that a file channel has had, given its Queue.Dir.
func LinkedFolders(channel string) (dirs []string) {
	for _, l := range linksOf(channel) {
		dirs = append(dirs, filepath.Dir(l.Journal))
	}
	return dirs
}

// Staged returns the staging folders that have files, of the journals in dir. It only reads.
func Staged(dir string) (folders []StagingFolder) {
	for _, path := range filesIn(dir, ".staging") {
		folder := StagingFolder{Journal: strings.TrimSuffix(path, ".staging") + ".journal", Path: path}
		for name, size := range stagedIn(path) {
			folder.add(size, time.UnixMilli(name.Number))
			if folder.To.Root == "" {
				folder.To = destinationOf(name.InUse)
			}
		}
		if folder.Files > 0 {
			folders = append(folders, folder)
		}
	}
	return folders
}

func destinationOf(path string) Destination {
	file, err := os.Open(path)
	if err != nil {
		return Destination{}
	}
	defer file.Close()
	l, _, _ := readLabel(file)
	return l.Destination
}

// InUse reports whether a sink has the journal.
func (f StagingFolder) InUse() bool {
	lock, err := statefile.Lock(f.Journal + ".lock")
	if err == nil {
		_ = lock.Close()
	}
	return errors.Is(err, statefile.ErrLocked)
}

// Upload gives each file of a folder that no sink uses one try, until ctx ends, and returns the last failure.
// Of config it uses FileSystem and Uploads. It touches nothing else that the journal lists.
func (f StagingFolder) Upload(ctx context.Context, config Journal, env *flume.Env) error {
	const threads = 4
	config.Dir, config.only, config.Sync = filepath.Dir(f.Journal), f.Journal, true
	r, err := openRenamer(Config{Journal: &config, Limits: Limits{Threads: threads}}, env, new(atomic.Int64))
	if err != nil {
		return err
	}
	r.recovery.close(ctx)
	r.uploads.close(ctx)
	return errors.Join(r.uploads.failure(), r.journal.close())
}
