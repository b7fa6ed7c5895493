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
	"flume-agent/internal/net/balance"
	"flume-agent/internal/observe/metrics"
	"flume-agent/internal/routine"
	"flume-agent/internal/store/dfs"
	"flume-agent/internal/store/rolling"
)

// defaultJournalDir is hdfs.journalDir's default, below the home folder.
const defaultJournalDir = ".flume/hdfs-sink"

var errOtherSettings = errors.New("they were staged under other Hadoop settings, perhaps by another agent of this name")

// Sweeper uploads what sinks staged that have since been removed or renamed, or else reports it.
type Sweeper struct {
	// agentDirs is where the agent's sinks have had their journal folders, under any configuration since the start.
	agentDirs []string
}

// Run is an agent.Sweep.
func (s *Sweeper) Run(ctx context.Context, env *flume.Env, sinks, channels []string) {
	dirs := slices.Clone(sinks)
	for _, channel := range channels {
		dirs = append(dirs, rolling.LinkedFolders(channel)...)
	}
	for _, dir := range dirs {
		s.agentDirs = append(s.agentDirs, filepath.Dir(dir))
	}
	if home, err := env.System.Home(); err == nil {
		s.agentDirs = append(s.agentDirs, filepath.Join(home, defaultJournalDir, url.PathEscape(env.Agent)))
	}
	slices.Sort(s.agentDirs)
	s.agentDirs = slices.Compact(s.agentDirs)

	for round := 1; !s.sweep(ctx, env, sinks); round++ {
		if !routine.Sleep(ctx, balance.Backoff{First: time.Second, Max: time.Minute}.After(round)) {
			return
		}
	}
}

// abandoned returns the staging folders that have files and no sink.
func (s *Sweeper) abandoned(sinks []string) (folders []rolling.StagingFolder) {
	for _, agentDir := range s.agentDirs {
		entries, _ := os.ReadDir(agentDir)
		for _, entry := range entries {
			dir := filepath.Join(agentDir, entry.Name())
			for _, folder := range rolling.Staged(dir) {
				// A running sink's lock is not proof enough, since it may have been deleted.
				if configured := slices.Contains(sinks, dir) && folder.Path == rolling.FirstStaging(dir); !configured && !folder.InUse() {
					folders = append(folders, folder)
				}
			}
		}
	}
	return folders
}

// sweep reports whether nothing is left.
func (s *Sweeper) sweep(ctx context.Context, env *flume.Env, sinks []string) bool {
	failures := map[string]error{}
	for _, folder := range s.abandoned(sinks) {
		if failures[folder.Path] = upload(ctx, folder, env); ctx.Err() != nil {
			return false
		}
	}
	var bytes int64
	var fault error
	for _, folder := range s.abandoned(sinks) {
		bytes += folder.Bytes
		fault = fmt.Errorf("a sink that is no longer configured left files in %s that are not uploaded yet", folder.Path)
		env.Log.Error("a sink that is no longer configured left staged files; put it back to upload them, or delete the folder to give them up",
			append(folder.Fields(), zap.String("folder", folder.Path), zap.Error(failures[folder.Path]))...)
	}
	if fault != nil || env.Metrics.Value(abandonedBytes) > 0 {
		env.Metrics.Gauge(abandonedBytes, "Bytes that removed or renamed sinks staged, and that could not be uploaded yet.").Store(bytes)
	}
	env.Metrics.FailInBackground(fault)
	return fault == nil
}

const abandonedBytes = "AbandonedStagedBytes"

// upload tries a folder's files as the user that their sink was.
func upload(ctx context.Context, folder rolling.StagingFolder, agent *flume.Env) error {
	to := folder.To
	log := agent.Log.With(zap.String("folder", folder.Path))
	mounts := dfs.NewMounts(dfs.Settings{
		System: agent.System, Log: log, User: to.User, Kerberos: newAccount(to.Principal, to.Keytab, agent.System), Timeout: 30 * time.Second, SyncLocal: true,
	})
	defer mounts.Close()
	defer context.AfterFunc(ctx, mounts.Close)()
	if to.Root != "" && to.Settings != mounts.Fingerprint(to.Root) {
		return errOtherSettings
	}
	env := *agent
	env.Log, env.Metrics = log, lossesOnly{metrics.NewSet(), agent.Metrics}
	err := folder.Upload(ctx, rolling.Journal{FileSystem: mounts.FileSystem, Uploads: rolling.Uploads{Store: storesOf(mounts)}}, &env)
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
