package agent

import (
	"context"
	"strconv"
	"sync"
	"time"

	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/store/queue"
)

// The headers that a dead letter gains.
const (
	reasonHeader = "flume.deadLetter.reason"
	sinkHeader   = "flume.deadLetter.sink"
)

// maxRejected bounds the memory of a runner's rejected events. Past it the runner takes no new ones.
var maxRejected = queue.Size{Events: 32 << 10, Bytes: 16 << 20}

// rejected is the events that a runner's sinks have refused for good, and that
// no dead-letter channel has yet. They are set aside, so that others flow past.
type rejected struct {
	channel *channelUnit
	task    *task

	mu   sync.Mutex
	size queue.Size
	// letters wait for room in their dead-letter channel. A goroutine runs while there are any.
	letters []letters
	// stuck has no dead-letter channel, and is offered to the sinks again at retryAt.
	stuck   delivery
	retries int
	retryAt time.Time
	// triedSome says that a rate let only some be tried. The others follow at once, unless those are rejected again.
	triedSome bool
}

// letters is rejected events with their copies for a dead-letter channel.
type letters struct {
	*delivery
	copies *flume.Batch
	sink   *sinkUnit
}

// add takes over events that s has rejected. It has a verdict for each.
func (r *rejected) add(s *sinkUnit, d *delivery, verdicts flume.EventErrors) {
	s.counters.EventRejected.Add(int64(len(verdicts)))
	about := []zap.Field{zap.Int("events", len(verdicts)), zap.String("first", describe(d.events[0])), zap.Error(verdicts[0].Err)}
	r.channel.changeAside(d.size(), none)
	r.mu.Lock()
	defer r.mu.Unlock()
	r.size = r.size.Plus(d.size())
	if s.deadLetters == nil {
		s.counters.EventWriteFail.Add(1)
		s.Metrics.Fail(verdicts)
		s.log.Error("an event cannot be delivered, and stays in its channel to be tried again; set "+
			s.keys.FullKey("deadLetterChannel")+" to move such events out", about...)
		if r.stuck.empty() || r.triedSome {
			r.retries, r.triedSome = r.retries+1, false
			r.retryAt = time.Now().Add(retryBackoff.After(r.retries))
		}
		r.stuck.absorb(d)
		return
	}
	s.Metrics.Note(verdicts[0].Err)
	s.log.Warn("rejected events go to the dead-letter channel", append(about, zap.String("channel", s.deadLetter))...)
	copies := queue.CopyOf(d.events)
	for i, verdict := range verdicts {
		copies.SetHeader(&copies.Events[i], reasonHeader, s.keys.Secrets().Redact(verdict.Err.Error()))
		copies.SetHeader(&copies.Events[i], sinkHeader, s.Name)
	}
	r.letters = append(r.letters, letters{d, copies, s})
	if len(r.letters) == 1 {
		first := r.letters[0]
		r.task.goroutines.Go(func() { r.forwardAll(first) })
	}
}

// forwardAll runs until no letters wait. When the runner stops, they go in past the capacity.
func (r *rejected) forwardAll(next letters) {
	for more := true; more; next, more = r.dropOldestLetters() {
		to, size := next.sink.deadLetters, queue.SizeOf(next.copies.Events)
		to.counters.PutAttempt.Add(int64(size.Events))
		err := to.reserve(r.task.stop, r.task.stop, size, queue.WaitForever)
		if err != nil {
			err = to.overfill(size)
		}
		if err != nil {
			return
		}
		receipt := queue.NewReceipt()
		to.append(next.copies, size, receipt, queue.UntilSafe, nil)
		receipt.Seal()
		next.sink.counters.EventDeadLetter.Add(int64(size.Events))
		r.mu.Lock()
		r.size = r.size.Minus(next.size())
		r.mu.Unlock()
		r.channel.commitWhenSafe(next.delivery, receipt, to, func(size queue.Size) { r.channel.changeAside(none, size) })
	}
}

func (r *rejected) dropOldestLetters() (next letters, more bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.letters[0], r.letters = letters{}, r.letters[1:]
	if len(r.letters) == 0 {
		return next, false
	}
	return r.letters[0], true
}

// takeDue moves stuck events up to limit to d if it is time to try them, and returns which try that is, or else 0.
func (r *rejected) takeDue(d *delivery, limit queue.Size) (try int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stuck.empty() || time.Now().Before(r.retryAt) {
		return 0
	}
	d.absorb(&r.stuck)
	rest := d.keep(limit)
	if r.triedSome = rest != nil; r.triedSome {
		r.stuck.absorb(rest)
	}
	size := d.size()
	r.size = r.size.Minus(size)
	r.channel.changeAside(none, size)
	return r.retries
}

// untilDue returns a context that also ends when stuck events are to be tried.
func (r *rejected) untilDue(ctx context.Context) (context.Context, context.CancelFunc) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.stuck.empty() {
		return ctx, func() {}
	}
	return context.WithDeadline(ctx, r.retryAt)
}

func (r *rejected) full() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return !r.size.Within(maxRejected)
}

func (r *rejected) events() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.size.Events
}

func (r *rejected) stuckEvents() int {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.stuck.events)
}

// rollback returns everything to the channel, once the runner has stopped.
func (r *rejected) rollback() {
	for _, l := range r.letters {
		l.copies.Release()
		r.stuck.absorb(l.delivery)
	}
	r.stuck.rollback()
	r.channel.changeAside(none, r.size)
}

// describe gives enough of an event to recognise it in a log line.
func describe(e flume.Event) string {
	const shown = 120
	headers := e.Headers.AppendText(nil)
	return string(headers[:min(len(headers), 4*shown)]) + " " + string(e.Body[:min(len(e.Body), shown)]) +
		" (" + strconv.Itoa(len(e.Body)) + " bytes)"
}
