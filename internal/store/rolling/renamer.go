package rolling

import (
	"context"
	"errors"
	"io/fs"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/observe/metrics"
	"flume-agent/internal/store/dfs"
	"flume-agent/internal/store/statefile"
)

// renamer is the finisher with a journal. A file is finished once it is closed
// and has its final name. What cannot be finished at once goes to recovery.
type renamer struct {
	system   dfs.FileSystem
	journal  *journal
	recovery *recovery
	uploads  *uploads
	env      *flume.Env
	counters metrics.Sink
}

func openRenamer(config Config, env *flume.Env, progress *atomic.Int64) (*renamer, error) {
	journal := newJournal(*config.Journal, env)
	leftovers, err := journal.open()
	if statefile.IsDiskFull(err) {
		env.Log.Warn("cannot write its journal until there is space", zap.Error(err))
	} else if err != nil {
		return nil, errors.Join(err, journal.unlock())
	}
	uploads := newUploads(config, journal, env, progress)
	recovery := startRecovery(config, journal, uploads, env, progress)
	recovery.addAll(leftovers)
	return &renamer{config.FileSystem, journal, recovery, uploads, env, metrics.SinkOf(env.Metrics)}, nil
}

func (r *renamer) prepare() error {
	leftovers, err := r.journal.open()
	r.recovery.addAll(leftovers)
	r.journal.forgetCommitted()
	return r.journal.excuse(err)
}

func (r *renamer) create(name Name) (entry, dfs.File, error) { return r.createAs(origin{Name: &name}) }

func (r *renamer) createAs(o origin) (entry, dfs.File, error) {
	e, err := r.journal.claim(o)
	if err != nil {
		return e, nil, err
	}
	out, err := r.system.Create(o.Name.InUse)
	switch {
	case err == nil:
		e.Owned = true
	case errors.Is(err, dfs.ErrMaybeCreated):
		r.recovery.add(e, 0)
	default:
		r.journal.forget(e)
	}
	return e, out, err
}

func (r *renamer) beforeWrite(e entry) error { return r.journal.update(e) }
func (r *renamer) afterWrite(e entry) entry  { return r.journal.deliver(e) }
func (r *renamer) conclude()                 { r.journal.syncDelivered() }

func (r *renamer) finish(e entry, out dfs.File) (loss error) {
	err := out.Close()
	if err == nil {
		err = r.recovery.rename(r.system, e)
	}
	switch {
	case err == nil:
		r.counters.ConnectionClosed.Add(1)
	case isLoss(err):
		r.counters.ConnectionFailed.Add(1)
		r.finishRest(e, err)
		return err
	case errors.Is(err, fs.ErrNotExist):
		r.counters.ConnectionClosed.Add(1)
		r.journal.forget(e)
		r.env.Log.Info("a file was moved while it was being written, and keeps the name that it was given", zap.String("file", e.Name.InUse))
	default:
		r.counters.ConnectionFailed.Add(1)
		r.env.Log.Warn("cannot close a file yet", zap.String("file", e.Name.InUse), zap.Error(err))
		r.recovery.add(e, 1)
	}
	return nil
}

func (r *renamer) abandon(e entry, out dfs.File) (loss error) {
	_ = r.journal.update(e) // If it fails, a crash may repeat the failed batch.
	r.counters.ConnectionFailed.Add(1)
	switch err := out.Close(); {
	case isLoss(err):
		r.finishRest(e, err)
		return err
	case err == nil && e.InPlace:
		r.journal.forget(e) // Its Close has cut it.
	default:
		e.abandoned = !e.InPlace
		r.recovery.add(e, 0)
	}
	return nil
}

// finishRest hands to recovery what a loss has left of a file.
func (r *renamer) finishRest(e entry, loss error) {
	truncation, ok := errors.AsType[dfs.Truncation](loss)
	if !ok || e.InPlace {
		r.journal.forget(e)
		return
	}
	e.write = write{Start: truncation.Left, End: truncation.Left}
	_ = r.journal.update(e) // If it fails, a crash may count the loss again.
	r.recovery.add(e, 0)
}

func (r *renamer) close(ctx context.Context) error {
	if left := r.recovery.close(ctx); left > 0 {
		r.env.Log.Warn("files are left open; the next start will close them", zap.Int64("files", left), zap.String("journal", r.journal.path))
	}
	// A file system that stalls ends ctx, and says nothing of an object store.
	drain, cancel := context.WithTimeout(context.WithoutCancel(ctx), max(time.Until(r.env.DrainDeadline), leastDrain))
	defer cancel()
	r.uploads.close(drain)
	if left := r.uploads.backlog(); left.Files > 0 && !r.env.DrainDeadline.IsZero() {
		r.env.Log.Warn("staged files are left; the next start will upload them", append(left.Fields(), zap.String("folder", r.journal.staging()))...)
	}
	return r.journal.close()
}
