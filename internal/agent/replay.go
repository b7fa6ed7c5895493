package agent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/format/expression"
	"flume-agent/internal/observe/mend"
	"flume-agent/internal/routine"
	"flume-agent/internal/store/queue"
)

// leastStoreWait is how long a target may take to store a put, however little the order would wait for room.
const leastStoreWait = 30 * time.Second

// replay moves what one channel holds into another. Room is reserved before events
// are taken, so it waits with none in hand. They leave the origin once their copies are safe.
type replay struct {
	order    mend.Order
	filter   *expression.Expression
	from, to *channelUnit
	// deadLetters says that the origin takes rejected events.
	deadLetters bool
	// portion is how many events to ask room for while the target is full.
	portion int
	// lostBefore is what lostOnDisk returned before the replay.
	lostBefore int

	progress mend.Progress
	unsafe   atomic.Int64
	report   func(mend.Progress)

	cancel context.CancelCauseFunc
	done   chan struct{}
}

func newReplay(order mend.Order, report func(mend.Progress)) (r *replay, err error) {
	r = &replay{order: order, report: report, portion: 1, done: make(chan struct{})}
	switch {
	case order.From == order.To:
		err = fmt.Errorf("%s cannot be replayed into itself", order.From)
	case order.Limit < 0 || order.Wait < 0:
		err = errors.New("the limit and the wait cannot be negative")
	case order.Filter != "":
		if r.filter, err = expression.CompileCondition("--filter", order.Filter); err != nil {
			err = fmt.Errorf("--filter: %w", err)
		}
	}
	return r, err
}

func (r *replay) run(ctx context.Context) mend.Progress {
	view := r.from.queue.View()
	defer view.Close()
	p := &r.progress
	p.Queued = r.from.queue.Stats().Held
	err := r.moveAll(ctx, view)
	// The channel may have come upon the damage first, and the view then passes over it.
	p.Unreadable = max(p.Unreadable, r.lostOnDisk()-r.lostBefore)
	switch {
	case errors.Is(err, context.Canceled):
		p.Incomplete = "it was interrupted"
	case err != nil:
		p.Incomplete = err.Error()
	case p.Unreadable > 0:
		p.Incomplete = fmt.Sprintf("%d events of %s are in data files that are damaged or gone", p.Unreadable, r.from.Name)
	}
	// A target that keeps up settles the last events in a moment.
	for began := time.Now(); r.unsafe.Load() > 0 && time.Since(began) < syncWait && ctx.Err() == nil; {
		routine.Sleep(ctx, drainPoll)
	}
	if !r.to.queue.Stats().Durable {
		p.Unsafe = int(r.unsafe.Load())
	}
	about := []zap.Field{zap.String("to", r.to.Name), zap.Int("events", p.Moved)}
	if p.Incomplete != "" {
		about = append(about, zap.String("incomplete", p.Incomplete))
	}
	r.from.log.Info("was replayed", about...)
	return *p
}

// lostOnDisk counts the events that the origin has lost with data files that are damaged or gone.
func (r *replay) lostOnDisk() (events int) {
	for _, loss := range r.from.Metrics.Losses() {
		if loss.Reason == flume.Damaged || loss.Reason == flume.Deleted {
			events += int(loss.Events)
		}
	}
	return events
}

// left returns how many more events the limit allows.
func (r *replay) left() int { return cmp.Or(r.order.Limit, unlimited.Events) - r.progress.Moved }

func (r *replay) moveAll(ctx context.Context, view queue.View) error {
	var page queue.Page
	var matches []int
	for r.left() > 0 {
		r.report(r.progress)
		var err error
		switch {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case len(matches) > 0:
			matches, err = r.moveSome(ctx, view, page.Events, matches)
		default:
			page, err = view.Next()
			r.progress.Unreadable += page.Unreadable
			matches = r.match(page.Events)
		}
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
	}
	return nil
}

// match returns the indexes of the events that meet the filter.
func (r *replay) match(events []flume.Event) (matches []int) {
	var machine expression.Machine
	for i := range events {
		holds, err := r.filter == nil, error(nil)
		if !holds {
			machine.Enter(&events[i])
			holds, err = machine.Holds(r.filter)
		}
		if holds {
			matches = append(matches, i)
			continue
		}
		r.progress.Unmatched++
		if err != nil {
			r.progress.FilterFailed++
			r.progress.FilterError = cmp.Or(r.progress.FilterError, err.Error())
		}
	}
	return matches
}

// moveSome moves the first of the matching events in one put, and returns the others.
func (r *replay) moveSome(ctx context.Context, view queue.View, events []flume.Event, matches []int) (rest []int, _ error) {
	limit, picked := r.nextPut(), make(queue.Mask, len(events))
	var size queue.Size
	for _, i := range matches {
		more := size.Plus(queue.SizeOf(events[i : i+1]))
		if size.Events > 0 && !more.Within(limit) {
			break
		}
		size, picked[i] = more, true
	}
	if err := r.reserve(ctx, size); err != nil {
		return nil, err
	}
	lease := view.Take(picked)
	if lease == nil {
		r.to.queue.Unreserve(size)
		r.progress.Taken += size.Events
		return matches[size.Events:], nil
	}
	r.progress.Taken += size.Events - lease.Size().Events
	return matches[size.Events:], r.put(ctx, lease, size)
}

// put appends copies of the leased events, in place of the reserved room, and waits until they are accepted.
func (r *replay) put(ctx context.Context, lease queue.Lease, reserved queue.Size) error {
	d := new(delivery)
	d.add(lease)
	copies := queue.CopyOf(d.events)
	for i := range copies.Events {
		e := &copies.Events[i]
		e.Headers = slices.DeleteFunc(e.Headers, func(h flume.Header) bool { return h.Key == reasonHeader || h.Key == sinkHeader })
	}
	size := queue.SizeOf(copies.Events)
	err := r.to.queue.Reserve(ctx, size, queue.PastCapacity)
	r.to.queue.Unreserve(reserved)
	if err != nil {
		copies.Release()
		d.rollback()
		return err
	}
	r.from.counters.TakeAttempt.Add(int64(size.Events))
	r.to.counters.PutAttempt.Add(int64(size.Events))
	r.unsafe.Add(int64(size.Events))
	receipt := queue.NewReceipt()
	r.to.append(copies, size, receipt, queue.InOrigin, nil)
	receipt.Seal()
	r.from.commitWhenSafe(d, receipt, r.to, func(queue.Size) { r.unsafe.Add(-int64(size.Events)) })

	if !awaitAccepted(ctx, receipt, max(r.order.Wait, leastStoreWait)) {
		return fmt.Errorf("%s has not stored the last %d events, which stay in %s until it has", r.to.Name, size.Events, r.from.Name)
	}
	r.progress.Moved += size.Events
	return nil
}

// awaitAccepted goes on for a moment after ctx ends, so that an interrupted replay's count is exact.
func awaitAccepted(ctx context.Context, receipt *queue.Receipt, wait time.Duration) bool {
	select {
	case <-receipt.Accepted():
	case <-time.After(wait):
	case <-ctx.Done():
		select {
		case <-receipt.Accepted():
		case <-time.After(syncWait):
		}
	}
	return routine.IsClosed(receipt.Accepted()) && receipt.Err() == nil
}
