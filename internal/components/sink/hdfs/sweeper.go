package hdfs

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"time"

	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/observe/metrics"
	"flume-agent/internal/routine"
	"flume-agent/internal/store/dfs"
	"flume-agent/internal/store/rolling"
)

// defaultJournalDir is hdfs.journalDir's default, below the home folder.
const defaultJournalDir = ".flume/hdfs-sink"

var errOtherChannel = errors.New("they are left from a crash, and come from a file channel that this agent does not have")

// Sweeper uploads what sinks staged that have since been removed or renamed, or else reports it.
type Sweeper struct {
	// agentDirs is where the agent's sinks have had their journal folders, under any configuration since the start.
	agentDirs []string
}

// Run is an agent.Sweep.
func (s *Sweeper) Run(ctx context.Context, env *flume.Env, sinks []string, channels []flume.Queue) {
	dirs := slices.Clone(sinks)
	for _, channel := range channels {
		dirs = append(dirs, rolling.LinkedFolders(channel.Dir())...)
	}
	for _, dir := range dirs {
		s.agentDirs = append(s.agentDirs, filepath.Dir(dir))
	}
	if home, err := env.System.Home(); err == nil {
		s.agentDirs = append(s.agentDirs, filepath.Join(home, defaultJournalDir, url.PathEscape(env.Agent)))
	}
	slices.Sort(s.agentDirs)
	s.agentDirs = slices.Compact(s.agentDirs)

	// It goes on while there is any staging, since the process that has a folder now may yet leave it.
	for round := 1; ctx.Err() == nil; round++ {
		folders := s.stagingFolders()
		if sweep(ctx, env, folders, sinks, channels); len(folders) == 0 {
			return
		}
		routine.Sleep(ctx, routine.Backoff{First: time.Second, Max: time.Minute}.After(round))
	}
}

func (s *Sweeper) stagingFolders() (folders []rolling.StagingFolder) {
	for _, agentDir := range s.agentDirs {
		entries, _ := os.ReadDir(agentDir)
		for _, entry := range entries {
			folders = append(folders, rolling.StagingFolders(filepath.Join(agentDir, entry.Name()))...)
		}
	}
	return folders
}

func sweep(ctx context.Context, env *flume.Env, folders []rolling.StagingFolder, sinks []string, channels []flume.Queue) {
	var bytes int64
	var fault error
	for _, folder := range folders {
		if slices.Contains(sinks, filepath.Dir(string(folder))) && !folder.HasLock() || folder.InUse() || folder.Backlog().Files == 0 {
			continue
		}
		queue, err := channelOf(folder, channels)
		if err == nil {
			err = upload(ctx, folder, env, queue)
		}
		if ctx.Err() != nil {
			return
		}
		if left := folder.Backlog(); left.Files > 0 {
			bytes += left.Bytes
			fault = fmt.Errorf("a sink that is no longer configured left files in %s that are not uploaded yet", folder)
			env.Log.Error("a sink that is no longer configured left staged files; put it back to upload them, or delete the folder to give them up",
				append(left.Fields(), zap.String("folder", string(folder)), zap.Error(err))...)
		}
	}
	if fault != nil || env.Metrics.Value(abandonedBytes) > 0 {
		env.Metrics.Gauge(abandonedBytes, "Bytes that removed or renamed sinks staged, and that could not be uploaded yet.").Store(bytes)
	}
	env.Metrics.FailInBackground(fault)
}

// channelOf returns the channel that must settle a folder's last writes before they are uploaded, if there is one.
func channelOf(folder rolling.StagingFolder, channels []flume.Queue) (queue flume.Queue, _ error) {
	for _, dir := range folder.Unsettled() {
		if i := slices.IndexFunc(channels, func(q flume.Queue) bool { return q.Dir() == dir }); i >= 0 {
			queue = channels[i]
		} else if _, err := os.Stat(dir); err == nil {
			return nil, errOtherChannel
		}
	}
	return queue, nil
}

const abandonedBytes = "AbandonedStagedBytes"

// upload tries each of a folder's files as the user that its sink was.
func upload(ctx context.Context, folder rolling.StagingFolder, agent *flume.Env, queue flume.Queue) error {
	log := agent.Log.With(zap.String("folder", string(folder)))
	users := logins{settings: dfs.Settings{System: agent.System, Log: log, Timeout: 30 * time.Second, SyncLocal: true}, mounts: map[login]*dfs.Mounts{}}
	defer users.close()
	defer context.AfterFunc(ctx, users.close)()
	env := *agent
	env.Log, env.Metrics, env.Queue = log, lossesOnly{metrics.NewSet(), agent.Metrics}, queue
	err := folder.Upload(ctx, rolling.Journal{FileSystem: users.of(login{}).FileSystem, Uploads: rolling.Uploads{Store: users.store}}, &env)
	if files := env.Metrics.Value("FileUploadedCount"); files > 0 {
		log.Info("uploaded files that a removed or renamed sink had staged", zap.Float64("files", files))
	}
	return err
}

// lossesOnly keeps a sink's metrics out of the agent's, except for its losses.
type lossesOnly struct {
	flume.Metrics
	agent flume.Metrics
}

func (m lossesOnly) Lose(log *zap.Logger, loss flume.Loss, message string, details ...zap.Field) {
	m.agent.Lose(log, loss, message, details...)
}
