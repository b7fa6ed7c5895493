package file

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/routine"
	"flume-agent/internal/store/queue"
	"flume-agent/internal/store/room"
	"flume-agent/internal/store/wal"
)

// spacePoll is how often a put that waits for disk space looks again.
const spacePoll = 50 * time.Millisecond

// unsyncedLimits bounds the memory of puts that wait for a sync. A disk that
// is merely busy is not a full channel, so the wait is longer than keep-alive.
var unsyncedLimits = room.Limits{Capacity: queue.Size{Events: 64 << 10, Bytes: 7 << 20}, KeepAlive: 10 * time.Second}

// Channel adds capacity, locks and the adoption of Flume's backlog to a wal.Log.
type Channel struct {
	folders wal.Folders
	limits  wal.Limits
	logger  *zap.Logger
	metrics flume.Metrics
	crash   func(error)

	capacity, unsynced *room.Room
	maxTake, held      atomic.Int64

	locks *locks
	log   *wal.Log
}

// New returns a channel that holds up to capacity events.
func New(s Settings, capacity int, keepAlive time.Duration, env *flume.Env) (queue.Channel, error) {
	folders, err := s.folders(env)
	if err != nil {
		return nil, err
	}
	if s.TransactionCapacity <= 0 {
		s.TransactionCapacity = defaultTransactionCapacity
		env.Config.Warnf("transactionCapacity", "this is no capacity; using %d, as Flume does", s.TransactionCapacity)
	}
	c := &Channel{
		folders: folders, limits: s.limits(), logger: env.Log, metrics: env.Metrics, crash: env.Crash,
		capacity: room.New(room.Limits{Capacity: queue.Size{Events: capacity, Bytes: math.MaxInt}, KeepAlive: keepAlive}),
		unsynced: room.New(unsyncedLimits),
	}
	c.maxTake.Store(int64(s.TransactionCapacity))
	return c, nil
}

// Folders returns where the channel keeps its files.
func (c *Channel) Folders() wal.Folders { return c.folders }

// Open implements queue.Channel.
func (c *Channel) Open(ctx context.Context) (err error) {
	c.reportOpen(false)
	c.locks, err = claimAll(c.folders)
	if err != nil {
		return err
	}
	var queued int
	options := wal.Options{
		Folders: c.folders, Limits: c.limits, Log: c.logger, Metrics: c.metrics,
		Removed: c.remove, Claim: c.locks.claim, Crash: c.crash,
	}
	options.Imported, err = c.adopt(ctx)
	if err == nil {
		c.log, queued, err = wal.Open(options)
	}
	if err != nil {
		return errors.Join(err, c.locks.Close())
	}
	c.capacity.Occupy(queue.Size{Events: queued})
	c.held.Add(int64(queued))
	c.publish()
	if queued > 0 {
		c.logger.Info("found queued events", zap.Int("events", queued))
	}
	return nil
}

// Close implements queue.Channel.
func (c *Channel) Close(context.Context) (err error) {
	defer func() { err = errors.Join(err, c.locks.Close()) }()
	c.reportOpen(false)
	c.capacity.Close()
	c.unsynced.Close()
	return c.log.Close()
}

// Resize implements queue.Channel. Only other folders need another instance.
func (c *Channel) Resize(next queue.Channel) bool {
	n, ok := next.(*Channel)
	if !ok || n.folders.Checkpoint != c.folders.Checkpoint || !slices.Equal(n.folders.Data, c.folders.Data) {
		return false
	}
	c.capacity.SetLimits(n.capacity.Limits())
	c.maxTake.Store(n.maxTake.Load())
	c.log.SetLimits(n.limits)
	return true
}

// Reserve implements queue.Channel.
func (c *Channel) Reserve(ctx context.Context, size queue.Size, wait queue.Wait) error {
	deadline := time.Now().Add(c.capacity.Limits().KeepAlive)
	if err := c.capacity.Reserve(ctx, queue.Size{Events: size.Events}, wait); err != nil {
		return err
	}
	var err error
	if wait != queue.PastCapacity {
		err = c.awaitDisk(ctx, size, wait, deadline)
	}
	if err == nil {
		err = c.unsynced.Reserve(ctx, size, wait)
	}
	if err != nil {
		c.capacity.Free(queue.Size{Events: size.Events})
	}
	return err
}

// awaitDisk polls, since nothing tells when another program frees space.
func (c *Channel) awaitDisk(ctx context.Context, size queue.Size, wait queue.Wait, deadline time.Time) error {
	for {
		err := c.log.Writable(size)
		if err == nil {
			return nil
		}
		if errors.Is(err, wal.ErrClosed) {
			return queue.ErrClosed
		}
		if wait == queue.NoWait || wait == queue.WaitKeepAlive && !time.Now().Before(deadline) {
			return fmt.Errorf("%w: %w", flume.ErrFull, err)
		}
		if !routine.Sleep(ctx, spacePoll) {
			return ctx.Err()
		}
	}
}

// Unreserve implements queue.Channel.
func (c *Channel) Unreserve(size queue.Size) {
	c.unsynced.Free(size)
	c.capacity.Free(queue.Size{Events: size.Events})
}

// SetAside implements queue.Channel.
func (c *Channel) SetAside(size queue.Size) { c.capacity.SetAside(size) }

// Append implements queue.Channel.
func (c *Channel) Append(put queue.Put) {
	c.held.Add(int64(put.Size.Events))
	share, prepared := put.Share, false
	if share != nil && share.Prepared != nil {
		// A share that waits for another channel's disk must not keep other sources out of this one.
		share = new(*share)
		share.Prepared = func() {
			prepared = true
			c.unsynced.Free(put.Size)
			put.Share.Prepared()
		}
	}
	c.log.Append(put.Batch.Retain(), put.Size, put.At, share, func(stored int) {
		if !prepared {
			c.unsynced.Free(put.Size)
		} else if put.Backup == queue.NoBackup {
			put.Backup = queue.UntilSafe // If it is abandoned, the next start finds it on disk.
		}
		c.settle(put, stored)
	})
}

// settle accepts the stored events of a put, and abandons the rest.
func (c *Channel) settle(put queue.Put, stored int) {
	if unstored := put.Size.Events - stored; unstored > 0 {
		c.remove(unstored)
		if stored == 0 {
			put.Abandon()
			return
		}
		batch := put.Batch.View(unstored)
		batch.Events = append(batch.Events, put.Batch.Events[stored:]...)
		rest := put.Part(batch, queue.SizeOf(batch.Events))
		rest.Abandon()
	}
	put.Batch.Release()
	put.Accepted()
	put.Safe()
}

func (c *Channel) remove(events int) {
	c.held.Add(-int64(events))
	c.capacity.Free(queue.Size{Events: events})
}

// Take implements queue.Channel.
func (c *Channel) Take(ctx context.Context, limit queue.Size) (queue.Lease, error) {
	lease := c.TryTake(limit)
	for ; lease == nil; lease = c.TryTake(limit) {
		if err := c.log.Wait(ctx); errors.Is(err, wal.ErrClosed) {
			return nil, queue.ErrClosed
		} else if err != nil {
			return nil, err
		}
	}
	return lease, nil
}

// TryTake implements queue.Channel.
func (c *Channel) TryTake(limit queue.Size) queue.Lease {
	limit.Events = min(limit.Events, int(c.maxTake.Load()))
	if taken := c.log.TryTake(limit); taken != nil {
		return lease{taken}
	}
	return nil
}

type lease struct{ *wal.Lease }

func (l lease) Split(picked queue.Mask) queue.Lease { return lease{l.Lease.Split(picked)} }

// Log implements queue.Channel.
func (c *Channel) Log() queue.Log { return c.log }

// Stats implements queue.Channel.
func (c *Channel) Stats() queue.ChannelStats {
	return queue.ChannelStats{Held: int(c.held.Load()), Capacity: c.capacity.Limits().Capacity, Durable: true}
}

// Backlog implements queue.Channel.
func (c *Channel) Backlog() queue.Backlog { return c.log.Backlog() }
