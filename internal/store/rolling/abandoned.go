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

// StagingFolder is the path of the folder that has a journal's staged files.
type StagingFolder string

func (f StagingFolder) journal() string {
	return strings.TrimSuffix(string(f), ".staging") + ".journal"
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

// StagingFolders returns those of the journals in dir.
func StagingFolders(dir string) (folders []StagingFolder) {
	for _, path := range filesIn(dir, ".staging") {
		folders = append(folders, StagingFolder(path))
	}
	return folders
}

// Backlog returns what the folder holds.
func (f StagingFolder) Backlog() (b Backlog) {
	for name, size := range stagedIn(string(f)) {
		b.add(size, time.UnixMilli(name.Number))
	}
	return b
}

// Unsettled returns the folders of the file channels that a crash has left with some of the staged events.
// Unless Upload is given such a channel as its env.Queue, it could repeat them.
func (f StagingFolder) Unsettled() (channels []string) {
	c, _ := readJournal(f.journal()) // Upload reports that.
	for _, e := range c.entries {
		if e.Channel != "" && (len(c.delivered) > 0 || e.Fate == undecided && len(e.Events) > 0) {
			channels = append(channels, e.Channel)
		}
	}
	return channels
}

// HasLock is false if something has deleted the journal's lock, which a sink may be holding all the same.
func (f StagingFolder) HasLock() bool {
	_, err := os.Stat(f.journal() + ".lock")
	return err == nil
}

// InUse reports whether a sink has the journal.
func (f StagingFolder) InUse() bool {
	lock, err := statefile.Lock(f.journal() + ".lock")
	if err == nil {
		_ = lock.Close()
	}
	return errors.Is(err, statefile.ErrLocked)
}

// Upload gives each file of a folder that no sink uses one try, until ctx ends, and returns the last failure.
// Of config it uses FileSystem and Uploads. It touches nothing else that the journal lists.
func (f StagingFolder) Upload(ctx context.Context, config Journal, env *flume.Env) error {
	const threads = 4
	config.Dir, config.only, config.Sync = filepath.Dir(f.journal()), f.journal(), true
	r, err := openRenamer(Config{Journal: &config, Limits: Limits{Threads: threads}}, env, new(atomic.Int64))
	if err != nil {
		return err
	}
	r.recovery.close(ctx)
	r.uploads.close(ctx)
	return errors.Join(r.uploads.failure(), r.journal.close())
}
