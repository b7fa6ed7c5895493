package rolling

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/routine"
)

const (
	// leastCharge is what a closed file counts for in the limit, however small it is, so that their number has a limit too.
	leastCharge = 64 << 10
	// lastTries is how many uploads to one destination fail in a row before a stop gives up on it.
	lastTries = 3
	// leastDrain is how long a Close waits for uploads in a reload, or when the drain time is over.
	leastDrain = time.Second
)

// uploads decides when each staged file is uploaded, and keeps count of what is staged.
// It starts no goroutine and has no metrics until there is such a file.
type uploads struct {
	config   Uploads
	threads  int
	uploader *uploader
	env      *flume.Env
	begin    func()
	failures *atomic.Int64

	// wake is for the loop that starts uploads, and ended for whoever waits for one to end.
	wake, ended routine.Signal
	// scheduling ends that loop, and uploading the uploads under way.
	scheduling, uploading         context.Context
	stopScheduling, stopUploading context.CancelFunc
	scheduler, workers            routine.Group

	mu sync.Mutex
	// open has the files being written, and queued the closed ones. Both are by entry.
	open, queued map[int64]*staged
	// queues is by the entries' Target.
	queues map[string]*queue
	// charged is what all the files count for in the limit.
	charged int64
	// running counts uploads under way, and failed the files whose last try failed, the latest with lastErr.
	running, failed int
	lastErr         error
	closing         bool
}

func newUploads(config Config, journal *journal, env *flume.Env, progress *atomic.Int64) *uploads {
	u := &uploads{
		config: config.Journal.Uploads, threads: config.Limits.Threads, env: env, wake: routine.NewSignal(), ended: routine.NewSignal(),
		open: map[int64]*staged{}, queued: map[int64]*staged{}, queues: map[string]*queue{},
	}
	u.scheduling, u.stopScheduling = context.WithCancel(context.Background())
	u.uploading, u.stopUploading = context.WithCancel(context.Background())
	u.scheduler.OnPanic, u.workers.OnPanic = env.Crash, env.Crash
	u.begin = sync.OnceFunc(func() {
		u.uploader = newUploader(u.config, journal, env, progress)
		u.observe()
		u.scheduler.Go(u.schedule)
	})
	if u.config.Stage {
		u.begin()
	}
	return u
}

func (u *uploads) observe() {
	m := u.env.Metrics
	u.failures = m.Counter("UploadFailCount", "Tries to upload a staged file that failed.")
	m.GaugeFunc("StagedBytes", "Bytes on the local disk that are not yet uploaded, those of open files included.",
		func() float64 { return float64(u.backlog().Bytes) })
	m.GaugeFunc("StagedFileCount", "Files that hold those bytes.", func() float64 { return float64(u.backlog().Files) })
	m.GaugeFunc("OldestStagedAge", "Milliseconds since the oldest of those files was started.",
		func() float64 { return float64(u.backlog().Age.Milliseconds()) })
}

// Backlog is what is staged and not yet uploaded.
type Backlog struct {
	Files, Bytes int64
	// Age is that of the oldest file.
	Age time.Duration
}

func (b *Backlog) add(size int64, started time.Time) {
	*b = Backlog{b.Files + 1, b.Bytes + size, max(b.Age, time.Since(started))}
}

// Fields is for the log.
func (b Backlog) Fields() []zap.Field {
	return []zap.Field{zap.Int64("files", b.Files), zap.Int64("bytes", b.Bytes), zap.Duration("age", b.Age.Round(time.Second))}
}

func (u *uploads) backlog() (b Backlog) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, f := range u.queued {
		b.add(f.size, f.started)
	}
	for id, f := range u.open {
		if u.queued[id] == nil {
			b.add(f.size, f.started)
		}
	}
	return b
}

// grow is told of each write to an open file.
func (u *uploads) grow(e entry) {
	u.mu.Lock()
	defer u.mu.Unlock()
	f := u.open[e.ID]
	if f == nil {
		f = &staged{started: time.UnixMilli(e.Name.Number)}
		u.open[e.ID] = f
	}
	u.charged, f.size = u.charged+e.End-f.size, e.End
}

// closed is told that a file is no longer open, whatever has become of it.
func (u *uploads) closed(e entry) {
	u.mu.Lock()
	defer u.mu.Unlock()
	if f := u.open[e.ID]; f != nil {
		u.charged -= f.size
		delete(u.open, e.ID)
		u.ended.Send()
	}
}

// add takes over a file that is closed and mended.
func (u *uploads) add(e entry) {
	f := &staged{entry: e, tried: e.Sealed != nil, size: e.Closed.Size, started: time.UnixMilli(e.Name.Number)}
	// Files for an earlier destination must not keep a corrected one from working.
	if e.Target == "" || e.Target == u.config.To.location() {
		f.charge = max(f.size, leastCharge)
	}
	u.begin()
	u.mu.Lock()
	defer u.mu.Unlock()
	q := u.queues[e.Target]
	if q == nil {
		q = new(queue)
		u.queues[e.Target] = q
	}
	q.waiting, u.queued[e.ID] = append(q.waiting, f), f
	u.charged += f.charge
	u.wake.Send()
}

// split returns the bytes of the open files, and whether any others wait.
func (u *uploads) split() (open int64, waiting bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	for _, f := range u.open {
		open += f.size
	}
	return open, len(u.queued) > 0
}

// room returns what the limit leaves beside the files that fail.
func (u *uploads) room() int64 {
	u.mu.Lock()
	defer u.mu.Unlock()
	room := u.config.Limit
	for _, f := range u.queued {
		if f.failures > 0 {
			room -= f.charge
		}
	}
	return room
}

func (u *uploads) full() bool {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.charged >= u.config.Limit
}

func (u *uploads) failure() error {
	u.mu.Lock()
	defer u.mu.Unlock()
	return u.lastErr
}

func (u *uploads) awaitRoom(ctx context.Context) error {
	for u.full() {
		if err := u.failure(); err != nil {
			return fmt.Errorf("staging has reached hdfs.stagingLimit, so events stay in the channel: %w", err)
		}
		if !u.ended.Wait(ctx) {
			return ctx.Err()
		}
	}
	return nil
}

func (u *uploads) schedule() {
	for u.scheduling.Err() == nil {
		var alarm <-chan time.Time
		if next, _ := u.startDue(); !next.IsZero() {
			alarm = time.After(time.Until(next))
		}
		select {
		case <-u.scheduling.Done():
		case <-u.wake:
		case <-alarm:
		}
	}
}

// startDue starts what may start now. It returns when more may, if it is time that they wait for, and whether any upload is under way.
func (u *uploads) startDue() (next time.Time, busy bool) {
	u.mu.Lock()
	defer u.mu.Unlock()
	now := time.Now()
	for _, q := range u.queues {
		for len(q.waiting) > 0 && u.mayStart(q) {
			f, due := q.take(now)
			if f == nil {
				if next.IsZero() || due.Before(next) {
					next = due
				}
				break
			}
			q.running, u.running = q.running+1, u.running+1
			u.workers.Go(func() { u.try(q, f) })
		}
	}
	return next, u.running > 0
}

func (u *uploads) mayStart(q *queue) bool {
	return u.running < u.threads && (q.failures == 0 || q.running == 0) && (!u.closing || q.failures < lastTries)
}

func (u *uploads) try(q *queue, f *staged) {
	// A panic would come again at each restart, so it is this file's failure alone.
	err := routine.Guard(func() error { return u.uploader.upload(u.uploading, f) })
	routine.LogPanic(u.env.Log, err)
	u.mu.Lock()
	defer u.mu.Unlock()
	defer u.wake.Send()
	defer u.ended.Send()
	q.running, u.running = q.running-1, u.running-1
	switch {
	case err == nil:
		q.failures, q.due = 0, time.Time{}
		u.drop(f)
	case errors.Is(err, errLost):
		u.drop(f)
	case u.uploading.Err() == nil:
		u.postpone(q, f, err)
	}
}

func (u *uploads) drop(f *staged) {
	delete(u.queued, f.ID)
	u.charged -= f.charge
	if f.failures == 0 {
		return
	}
	if u.failed--; u.failed == 0 {
		u.lastErr = nil
		u.env.Metrics.FailInBackground(nil)
		u.env.Log.Info("is uploading again")
	}
}

func (u *uploads) postpone(q *queue, f *staged, err error) {
	if f.failures == 0 {
		u.failed++
	}
	f.failures, u.lastErr = f.failures+1, err
	if !u.closing || !isRefusal(err) && !errors.Is(err, fs.ErrPermission) { // That may be about this file alone.
		q.failures++
	}
	u.failures.Add(1)
	u.env.Metrics.FailInBackground(err)
	u.env.Log.Warn("cannot upload a staged file yet", zap.String("file", f.Name.InUse), zap.Error(err))
	if !u.closing {
		q.putBack(f)
	}
}

// close gives each file a last try, for as long as ctx lasts. It does not wait out an outage, since the files are safe.
func (u *uploads) close(ctx context.Context) {
	u.stopScheduling()
	u.scheduler.Wait()
	u.mu.Lock()
	u.closing = true
	for _, q := range u.queues {
		q.hurry()
	}
	u.mu.Unlock()
	for ctx.Err() == nil {
		if _, busy := u.startDue(); !busy {
			break
		}
		u.ended.Wait(ctx)
	}
	u.stopUploading()
	u.workers.Wait()
	u.env.Metrics.FailInBackground(nil)
}
