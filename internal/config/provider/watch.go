package provider

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"time"

	"go.uber.org/zap"

	"flume-agent/internal/config"
	"flume-agent/internal/routine"
)

// settleTime is how long a change must stand, since a script may write a file in several steps.
const settleTime = 500 * time.Millisecond

// Snapshot is the outcome of one fetch.
type Snapshot struct {
	Documents []config.Document
	Err       error
}

// Snapshot fetches every layer.
func (layers Layers) Snapshot(ctx context.Context) Snapshot {
	documents, err := layers.Fetch(ctx)
	return Snapshot{documents, err}
}

// Same reports whether two fetches gave the same text or the same error.
func (s Snapshot) Same(other Snapshot) bool {
	return fmt.Sprint(s.Err) == fmt.Sprint(other.Err) &&
		slices.EqualFunc(s.Documents, other.Documents, func(a, b config.Document) bool { return bytes.Equal(a.Text, b.Text) })
}

// Watch sends a snapshot whenever the layers have come to rest in a state other than last, until ctx ends.
// Files and ZooKeeper are watched, and all layers are polled. An interval of 0 is Flume's default.
func (layers Layers) Watch(ctx context.Context, last Snapshot, interval time.Duration, log *zap.Logger, changes chan<- Snapshot) {
	changed := routine.NewSignal()
	// Polling goes on if a watcher panics.
	watchers := routine.Group{OnPanic: func(err error) { routine.LogPanic(log, err) }}
	defer watchers.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	files, defaultInterval := newFileWatcher(log), 30*time.Second
	for _, layer := range layers {
		switch layer := layer.(type) {
		case File:
			files.add(string(layer))
			changed.Send()
		case znode:
			watchers.Go(func() { layer.watch(ctx, changed.Send) })
		default:
			defaultInterval = 5 * time.Minute
		}
	}
	watchers.Go(func() { files.run(ctx, changed.Send) })
	if interval == 0 {
		interval = defaultInterval
	}

	for poll := time.Tick(interval); ; {
		select {
		case <-changed:
		case <-poll:
		case <-ctx.Done():
			return
		}
		files.follow()
		next := layers.Snapshot(ctx)
		if next.Same(last) {
			continue
		}
		if !routine.Sleep(ctx, settleTime) {
			return
		}
		if !next.Same(layers.Snapshot(ctx)) {
			changed.Send()
			continue
		}
		if files.beingWritten() {
			log.Info("the configuration is still open for writing; it is reloaded when it is closed, or on SIGHUP")
			continue
		}
		select {
		case changes <- next:
			last = next
		case <-ctx.Done():
		}
	}
}
