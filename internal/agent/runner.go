package agent

import (
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/net/balance"
	"flume-agent/internal/routine"
	"flume-agent/internal/store/queue"
)

var retryBackoff = routine.Backoff{First: 50 * time.Millisecond, Max: 5 * time.Second}

const (
	// maxTakeBytes keeps a batch of large events within the request limits of its peers.
	maxTakeBytes = 8 << 20
	// A sink that coalesces is given further takes until it has this much. Behind a file channel it gets more, since a write costs two syncs.
	coalesceBytes       = 5 << 20
	coalesceSyncedBytes = 8 << 20
	coalesceEvents      = 32 << 10
	// A sink with manyFiles open gets three times as much, since it may split a batch into a write for each.
	manyFiles = 256
	// rejectedPoll is how often a runner that holds too many rejected events looks again.
	rejectedPoll = 10 * time.Millisecond
)

// runner moves one channel's events into one group of sinks. Each worker takes
// first and chooses its sink second, so a failed batch can go to another.
type runner struct {
	plan     *groupPlan
	channel  *channelUnit
	sinks    []*sinkUnit
	picker   *balance.Picker
	batching flume.Batching
	task     *task
	rejected rejected

	mu   sync.Mutex
	busy []bool
	// freed is closed when a sink stops being busy. It is nil while nobody waits.
	freed chan struct{}
}

func startRunner(plan *groupPlan, sinks []*sinkUnit) *runner {
	r := &runner{
		plan: plan, channel: sinks[0].from, sinks: sinks, batching: sinks[0].batching, task: newTask(sinks[0].from.instance.env.Crash),
		picker: balance.New(plan.policy, len(sinks), plan.maxPenalty), busy: make([]bool, len(sinks)),
	}
	r.rejected.channel, r.rejected.task = r.channel, r.task
	for _, s := range sinks {
		r.batching.Size = max(min(r.batching.Size, s.batching.Size), 1)
		r.batching.Coalesce = r.batching.Coalesce && s.batching.Coalesce
	}
	workers := len(sinks)
	if plan.policy == balance.Priority {
		workers = 1
	}
	for range workers {
		r.task.goroutines.Go(r.work)
	}
	return r
}

func (r *runner) work() {
	var d delivery
	defer d.rollback()
	tried := make([]bool, len(r.sinks))
	for r.task.stop.Err() == nil {
		clear(tried)
		try := r.rejected.takeDue(&d, r.share())
		switch {
		case try > 0:
			// What one sink rejects another may accept, so each gets its turn.
			for i := range tried {
				tried[i] = i != try%len(tried)
			}
		case r.rejected.full():
			routine.Sleep(r.task.stop, rejectedPoll)
		default:
			r.take(&d)
		}
		if !d.empty() {
			r.deliver(&d, tried)
		}
	}
}

// take fills d, unless the runner is stopped or has stuck events to try first.
func (r *runner) take(d *delivery) {
	share := r.share()
	limit := share.Min(queue.Size{Events: r.batching.Size, Bytes: maxTakeBytes})
	var size queue.Size
	for lease := r.awaitLease(limit); lease != nil; lease = r.channel.queue.TryTake(limit) {
		d.add(lease)
		size = size.Plus(lease.Size())
		limit = limit.Min(share.Minus(size))
		if !r.batching.Coalesce || r.isEnough(size) || limit.Events <= 0 || limit.Bytes <= 0 {
			break
		}
	}
	r.channel.counters.TakeAttempt.Add(int64(size.Events))
}

// isEnough reports whether a sink that coalesces is to get no further take.
func (r *runner) isEnough(size queue.Size) bool {
	bytes := coalesceBytes
	if r.channel.queue.Log() != nil {
		bytes = coalesceSyncedBytes
	}
	reaches := func(times int) bool { return size.Events >= times*coalesceEvents || size.Bytes >= times*bytes }
	return reaches(1) && (reaches(3) || r.sinks[0].Metrics.Value("OpenFileCount") < manyFiles)
}

func (r *runner) awaitLease(limit queue.Size) queue.Lease {
	if lease := r.channel.queue.TryTake(limit); lease != nil {
		return lease
	}
	ctx, cancel := r.rejected.untilDue(r.task.stop)
	defer cancel()
	counters := r.sinks[0].counters
	for failures := 1; ctx.Err() == nil; failures++ {
		counters.BatchEmpty.Add(1)
		lease, err := r.channel.queue.Take(ctx, limit)
		if err == nil {
			return lease
		}
		if ctx.Err() == nil {
			counters.ChannelReadFail.Add(1)
			r.channel.Metrics.Note(err)
			r.channel.log.Error("cannot be read", zap.Error(err))
			routine.Sleep(ctx, retryBackoff.After(failures))
		}
	}
	return nil
}

// deliver offers d to one sink after another, round after round, until nothing
// is left of it or the runner is stopped. The first round leaves out those in tried.
func (r *runner) deliver(d *delivery, tried []bool) {
	var nextRound <-chan time.Time
	for round := 1; ; {
		i, freed := r.acquire(tried)
		if freed == nil {
			done := r.attempt(i, d)
			if done || r.task.stop.Err() != nil {
				return
			}
			tried[i], nextRound = true, nil
			continue
		}
		if nextRound == nil {
			nextRound = time.After(retryBackoff.After(round))
		}
		select {
		case <-freed:
		case <-nextRound:
			clear(tried)
			round, nextRound = round+1, nil
		case <-r.task.stop.Done():
			return
		}
	}
}

// acquire marks a sink busy and returns it, or else returns a signal for when to ask again.
func (r *runner) acquire(tried []bool) (sink int, freed <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if i, ok := r.picker.Pick(func(i int) bool { return !r.busy[i] && !tried[i] && !r.sinks[i].owesForFailure() }); ok {
		r.busy[i] = true
		return i, nil
	}
	if r.freed == nil {
		r.freed = make(chan struct{})
	}
	return 0, r.freed
}

// attempt uses an acquired sink once, frees it, and reports whether d is done.
func (r *runner) attempt(i int, d *delivery) bool {
	s := r.sinks[i]
	s.countBatch(len(d.events), r.batching.Size)
	s.feed.size = r.batching.Size
	s.attemptAtPace(r.task, d, &r.rejected)
	done := d.empty()
	if done {
		r.picker.Succeeded(i)
		r.standBy(i)
	} else {
		r.picker.Failed(i)
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	r.busy[i] = false
	if r.freed != nil {
		close(r.freed)
		r.freed = nil
	}
	return done
}

// standBy ends the failures of a failover group's sinks after one that works. They will not be tried, and so could never recover.
func (r *runner) standBy(working int) {
	if r.plan.policy == balance.Priority && !r.sinks[working].Metrics.Failing() {
		for _, s := range r.sinks[working+1:] {
			s.Metrics.Recover()
		}
	}
}

// down reports whether every sink failed when it was last tried.
func (r *runner) down() bool {
	return !slices.ContainsFunc(r.sinks, func(s *sinkUnit) bool { return !s.down.Load() })
}
