package agent

import (
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"

	"flume-agent/internal/balance"
	"flume-agent/internal/components"
	"flume-agent/internal/event"
)

var retryBackoff = balance.Backoff{First: 50 * time.Millisecond, Max: 5 * time.Second}

const (
	// maxTakeBytes keeps a batch of large events within the request limits of its peers.
	maxTakeBytes = 8 << 20
	// A sink that coalesces is given further takes until it has this much.
	coalesceBytes  = 4 << 20
	coalesceEvents = 32 << 10
)

// runner moves one channel's events into one group of sinks. Each worker takes
// first and chooses its sink second, so a failed batch can go to another.
type runner struct {
	plan     *groupPlan
	channel  *channelUnit
	sinks    []*sinkUnit
	picker   *balance.Picker
	batching components.Batching
	task     *task
	// background runs what may outlast the runner.
	background *sync.WaitGroup

	mu   sync.Mutex
	busy []bool
	// freed is closed when a sink stops being busy. It is nil while nobody waits.
	freed chan struct{}
}

func startRunner(plan *groupPlan, sinks []*sinkUnit, background *sync.WaitGroup) *runner {
	r := &runner{
		plan: plan, channel: sinks[0].from, sinks: sinks, batching: sinks[0].batching, task: newTask(), background: background,
		picker: balance.New(plan.policy, len(sinks), plan.maxPenalty), busy: make([]bool, len(sinks)),
	}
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
	tried := make([]bool, len(r.sinks))
	for r.take(&d) {
		taken := d.events
		switch delivered := r.deliver(&d, tried); {
		case !delivered:
			rollback(d.leases)
		case d.deadLetters == nil:
			r.channel.commit(d.leases)
		default:
			leases, letters := slices.Clone(d.leases), d.deadLetters
			r.background.Go(func() { r.channel.commitWhenSafe(leases, letters) })
		}
		clear(taken)
		clear(d.leases)
		d = delivery{leases: d.leases[:0], events: taken[:0]}
	}
}

// take fills d. It returns false when the runner is to stop.
func (r *runner) take(d *delivery) bool {
	limit := event.Size{Events: r.batching.Size, Bytes: maxTakeBytes}
	var size event.Size
	for lease := r.awaitLease(limit); lease != nil; lease = r.channel.queue.TryTake(limit) {
		d.leases, d.events, size = append(d.leases, lease), lease.AppendTo(d.events), size.Plus(lease.Size())
		if !r.batching.Coalesce || size.Events >= coalesceEvents || size.Bytes >= coalesceBytes {
			break
		}
	}
	r.channel.counters.TakeAttempt.Add(int64(size.Events))
	return size.Events > 0
}

func (r *runner) awaitLease(limit event.Size) components.Lease {
	stop, first := r.task.stop, r.sinks[0]
	for failures := 1; stop.Err() == nil; failures++ {
		if lease := r.channel.queue.TryTake(limit); lease != nil {
			return lease
		}
		first.counters.BatchEmpty.Add(1)
		lease, err := r.channel.queue.Take(stop, limit)
		if err == nil {
			return lease
		}
		if stop.Err() == nil {
			first.counters.ChannelReadFail.Add(1)
			r.channel.metrics.Note(err)
			r.channel.log.Error("cannot be read", zap.Error(err))
			sleep(stop, retryBackoff.After(failures))
		}
	}
	return nil
}

// deliver offers d to one sink after another, round after round, until nothing
// is left of it. It returns false if the runner is stopped first.
func (r *runner) deliver(d *delivery, tried []bool) bool {
	clear(tried)
	var nextRound <-chan time.Time
	for round := 1; ; {
		i, freed := r.acquire(tried)
		if freed == nil {
			if r.attempt(i, d) {
				return true
			}
			if r.task.stop.Err() != nil {
				return false
			}
			tried[i], nextRound = true, time.After(retryBackoff.After(round))
			continue
		}
		select {
		case <-freed:
		case <-nextRound:
			clear(tried)
			round++
		case <-r.task.stop.Done():
			return false
		}
	}
}

// acquire marks a sink busy and returns it, or else returns a signal for when to ask again.
func (r *runner) acquire(tried []bool) (sink int, freed <-chan struct{}) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if i, ok := r.picker.Pick(func(i int) bool { return !r.busy[i] && !tried[i] }); ok {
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
	if len(d.events) >= r.batching.Size {
		s.counters.BatchComplete.Add(1)
	} else {
		s.counters.BatchUnderflow.Add(1)
	}
	s.attempt(r.task, d)
	done := len(d.events) == 0
	if done {
		r.picker.Succeeded(i)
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

// stuck reports whether every sink failed when it was last tried.
func (r *runner) stuck() bool {
	return !slices.ContainsFunc(r.sinks, func(s *sinkUnit) bool { return !s.metrics.Failing() })
}
