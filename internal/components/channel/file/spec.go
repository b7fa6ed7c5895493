// Package file is the channel that keeps events on disk.
package file

import (
	"math"
	"slices"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/store/queue"
	"flume-agent/internal/store/wal"
)

// Spec is the file channel.
var Spec = flume.Define(flume.Info{
	Name:    "file",
	Aliases: []string{"org.apache.flume.channel.file.FileChannel"},
	Help: "Keeps events on disk, and accepts a put only once it is synced. " +
		"Undelivered events that Flume left in the same folders are adopted.",
}, func(o options, env *flume.Env) (queue.Channel, error) {
	if o.Capacity <= 0 {
		o.Capacity = defaultCapacity
		env.Config.Warnf("capacity", "this is no capacity; using %d, as Flume does", o.Capacity)
	}
	return New(o.Settings, o.Capacity, o.KeepAlive, env)
})

const (
	defaultCapacity            = 1_000_000
	defaultTransactionCapacity = 10_000
	// leastRequiredSpace is Flume's floor for minimumRequiredSpace.
	leastRequiredSpace = 1 << 20
)

type options struct {
	Capacity  int           `key:"capacity" default:"1000000" min:"-2147483648" help:"The most events held, counting those that sinks have taken and not yet committed."`
	KeepAlive time.Duration `key:"keep-alive" default:"3" unit:"s" help:"How long a caller waits for room before it is refused."`
	Settings
}

// Settings is the options that the file channel shares with the spillable one.
type Settings struct {
	CheckpointDir       string   `key:"checkpointDir" default:"~/.flume/file-channel/checkpoint" help:"The folder for the record of what was delivered. Each channel needs its own."`
	DataDirs            []string `key:"dataDirs" sep:"," default:"~/.flume/file-channel/data" help:"The folders for the events, which take turns. Each channel needs its own."`
	TransactionCapacity int      `key:"transactionCapacity" default:"10000" min:"-2147483648" help:"The most events in one take. It never refuses a put."`
	MaxFileSize         int64    `key:"maxFileSize" default:"1623195647" min:"1" unit:"bytes" help:"The largest data file. Files end at 32 MiB in any case, so that space comes back soon."`
	MinimumSpace        int64    `key:"minimumRequiredSpace" default:"524288000" unit:"bytes" help:"Puts wait or are refused while no data folder has this much free; at least 1 MiB."`

	Encryption flume.Unsupported `key:"encryption.*" help:"Encrypting the channel is not supported; drain it with Flume, then use an encrypted file system."`

	FsyncPerTransaction flume.NoEffect `key:"fsyncPerTransaction" help:"Every put is synced; puts that arrive together share a sync."`
	FsyncInterval       flume.NoEffect `key:"fsyncInterval" help:"Every put is synced."`
	CheckpointInterval  flume.NoEffect `key:"checkpointInterval" help:"The checkpoint is written at every commit."`
	CheckpointOnClose   flume.NoEffect `key:"checkpointOnClose" help:"The checkpoint is written at every commit."`
	DualCheckpoints     flume.NoEffect `key:"useDualCheckpoints" help:"The checkpoint holds its own backups, and losing it loses no event."`
	BackupDir           flume.NoEffect `key:"backupCheckpointDir" help:"The checkpoint holds its own backups."`
	CompressBackup      flume.NoEffect `key:"compressBackupCheckpoint" help:"The checkpoint holds its own backups."`
	ReplayV1            flume.NoEffect `key:"use-log-replay-v1" help:"A start replays nothing."`
	FastReplay          flume.NoEffect `key:"use-fast-replay" help:"A start replays nothing."`
}

func (s Settings) folders(env *flume.Env) (wal.Folders, error) {
	if s.CheckpointDir == "" {
		return wal.Folders{}, flume.Invalidf("checkpointDir", "names no folder")
	}
	folders := wal.Folders{Checkpoint: env.StatePath("checkpointDir", s.CheckpointDir)}
	for _, dir := range s.DataDirs {
		dir = env.StatePath("dataDirs", dir)
		if !slices.Contains(folders.Data, dir) {
			folders.Data = append(folders.Data, dir)
		}
	}
	if len(folders.Data) == 0 {
		return folders, flume.Invalidf("dataDirs", "names no folder")
	}
	return folders, nil
}

func (s Settings) limits() wal.Limits {
	return wal.Limits{MaxFileSize: s.MaxFileSize, MinFreeSpace: min(max(s.MinimumSpace, leastRequiredSpace), math.MaxInt64/2)}
}
