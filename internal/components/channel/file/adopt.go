package file

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"

	"go.uber.org/zap"

	"flume-agent/internal/java/flumelog"
	"flume-agent/internal/store/statefile"
	"flume-agent/internal/store/wal"
)

const (
	adoptionName    = "flume-agent.adopted"
	adoptionVersion = 1
)

// adoption records which of Flume's logs were copied. It lives with them, and
// not in the checkpoint folder, which Flume and its operators empty at times.
type adoption struct {
	Version int           `json:"version"`
	Logs    []flumelog.ID `json:"logs"`
	// Unfinished is the origin of the segments of a copy that is under way, or 0.
	Unfinished wal.Origin `json:"unfinished,omitempty,string"`

	path string
}

// readAdoption returns the record, and the logs that are not in it. After a return to Flume those are its new ones.
func readAdoption(dirs []string) (adoption, []flumelog.Log, error) {
	a := adoption{Version: adoptionVersion}
	for _, dir := range dirs {
		path := filepath.Join(dir, adoptionName)
		data, err := os.ReadFile(path)
		if errors.Is(err, os.ErrNotExist) {
			continue
		} else if err != nil {
			return a, nil, err
		}
		a.path = path
		if json.Unmarshal(data, &a) != nil || a.Version != adoptionVersion {
			return a, nil, fmt.Errorf("%s is damaged or of a later version; without it, Flume's backlog is delivered again", path)
		}
		break
	}
	logs, err := flumelog.List(dirs)
	return a, slices.DeleteFunc(logs, func(log flumelog.Log) bool { return slices.Contains(a.Logs, log.ID) }), err
}

func (a *adoption) save() error {
	data, err := json.Marshal(a)
	if err != nil {
		return err
	}
	return statefile.Write(a.path, append(data, '\n'))
}

// adopt copies Flume's undelivered events into the log, and returns their number. The
// copy counts only once the record says so, and one that a crash cut short is made anew.
func (c *Channel) adopt(ctx context.Context) (int, error) {
	// A full disk may have kept a folder from being made.
	a, logs, err := readAdoption(slices.DeleteFunc(slices.Clone(c.folders.Data), func(dir string) bool {
		_, err := os.Stat(dir)
		return errors.Is(err, os.ErrNotExist)
	}))
	// Without the originals, a partial copy is better than none.
	if err != nil || len(logs) == 0 {
		return 0, err
	}
	if a.Unfinished != 0 {
		if err := wal.Discard(c.folders.Data, a.Unfinished); err != nil {
			return 0, err
		}
	}
	if a.path == "" {
		a.path = filepath.Join(filepath.Dir(logs[len(logs)-1].Path), adoptionName)
	}
	defer debug.FreeOSMemory() // The index of a backlog is the most that the agent ever holds.
	c.logger.Info("reading Flume's backlog", zap.Int("files", len(logs)))
	backlog, err := flumelog.Scan(ctx, logs, c.folders.Checkpoint, func(path string, percent int) {
		c.logger.Info("still reading Flume's backlog", zap.String("file", path), zap.Int("percent", percent))
	})
	if err == nil {
		err = c.copyBacklog(ctx, &a, logs, backlog)
	}
	if err != nil {
		return 0, fmt.Errorf("cannot adopt Flume's backlog, which is left as it was: %w", err)
	}
	return backlog.Len(), nil
}

func (c *Channel) copyBacklog(ctx context.Context, a *adoption, logs []flumelog.Log, backlog *flumelog.Backlog) error {
	for _, d := range backlog.Damage {
		wal.ReportDamage(c.logger, c.metrics, flumeDamage(d), d.Path)
	}
	c.logger.Info("copying Flume's backlog", zap.Int("events", backlog.Len()))
	a.Unfinished = wal.NewOrigin()
	if err := a.save(); err != nil {
		return err
	}
	if err := wal.Import(c.folders.Data, c.limits, a.Unfinished, backlog.Batches(ctx)); err != nil {
		if errors.Is(err, wal.ErrNoSpace) {
			err = fmt.Errorf("%w; free some, lower minimumRequiredSpace, or add a folder on another disk to dataDirs", err)
		}
		return errors.Join(err, wal.Discard(c.folders.Data, a.Unfinished))
	}
	a.Unfinished = 0
	for _, log := range logs {
		a.Logs = append(a.Logs, log.ID)
	}
	if err := a.save(); err != nil {
		return err
	}
	c.logger.Info("adopted Flume's backlog; its log-N files are kept, and no longer needed", zap.Int("events", backlog.Len()))
	return nil
}

func flumeDamage(d flumelog.Damage) wal.Damage {
	return wal.Damage{Path: d.Path, Offset: d.Offset, Bytes: d.Bytes}
}
