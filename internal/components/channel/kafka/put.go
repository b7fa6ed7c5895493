package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/net/kafka"
	"flume-agent/internal/observe/metrics"
	"flume-agent/internal/routine"
	"flume-agent/internal/store/queue"
	"flume-agent/internal/store/room"
)

const (
	// maxUnsentEvents bounds what tiny events cost besides their bytes.
	maxUnsentEvents = 100_000
	// roundBytes is about the most that one flush carries.
	roundBytes = 4 << 20
	// closeTimeout lets a round finish that the drain did not wait for, as with an optional channel.
	closeTimeout = time.Second
)

// putSide is the half of the channel that holds puts until the brokers have them.
type putSide struct {
	producer  *kafka.Producer
	placement kafka.Placement
	room      *room.Room
	log       *zap.Logger
	metrics   flume.Metrics

	unsent atomic.Int64
	// sendingSince is when the present round began, or nil.
	sendingSince atomic.Pointer[time.Time]
	life         context.Context
	abort        context.CancelFunc
	sender       routine.Group
	// events is the sender's scratch space.
	events []flume.Event

	mu      sync.Mutex
	queue   []queue.Put
	sending bool
}

func newPutSide(producer *kafka.Producer, o options, env *flume.Env) *putSide {
	out := &putSide{
		producer: producer, placement: o.Placement, log: env.Log, metrics: env.Metrics,
		room: room.New(room.Limits{Capacity: queue.Size{Events: maxUnsentEvents, Bytes: o.Producer.BufferMemory}, KeepAlive: o.KeepAlive}),
	}
	metrics.Declare(env.Metrics, metrics.EventDropCount)
	out.sender.OnPanic = env.Crash
	out.life, out.abort = context.WithCancel(context.Background())
	return out
}

// Reserve refuses a caller while the brokers are stalled, where room alone would have it wait for them.
func (o *putSide) Reserve(ctx context.Context, size queue.Size, wait queue.Wait) error {
	since := o.sendingSince.Load()
	if wait == queue.WaitKeepAlive && since != nil && time.Since(*since) > max(o.room.Limits().KeepAlive, time.Second) {
		return fmt.Errorf("%w: the Kafka brokers are not taking events", flume.ErrFull)
	}
	return o.room.Reserve(ctx, size, wait)
}

func (o *putSide) Unreserve(size queue.Size) { o.room.Free(size) }

// SetAside has nothing to do, since leased events take no room here.
func (*putSide) SetAside(queue.Size) {}

// oldest returns the time of the oldest put that the brokers do not have yet.
func (o *putSide) oldest() queue.PutTime {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.queue) == 0 {
		return 0
	}
	return o.queue[0].At
}

func (o *putSide) Append(put queue.Put) {
	o.unsent.Add(int64(put.Size.Events))
	o.mu.Lock()
	defer o.mu.Unlock()
	o.queue = append(o.queue, put)
	if !o.sending {
		o.sending = true
		o.sender.Go(o.sendAll)
	}
}

// sendAll runs until the queue is empty. Puts that arrive during one round share the next.
func (o *putSide) sendAll() {
	for puts := o.next(); len(puts) > 0; puts = o.next() {
		for i := range puts {
			o.events = append(o.events, puts[i].Batch.Events...)
		}
		o.sendingSince.Store(new(time.Now()))
		stored := o.store(o.events)
		o.sendingSince.Store(nil)
		clear(o.events)
		o.events = o.events[:0]
		for _, put := range puts {
			o.settle(put, stored)
		}
	}
}

func (o *putSide) next() []queue.Put {
	o.mu.Lock()
	defer o.mu.Unlock()
	n := 0
	for bytes := 0; n < len(o.queue) && bytes < roundBytes; n++ {
		bytes += o.queue[n].Size.Bytes
	}
	puts := slices.Clone(o.queue[:n])
	o.queue, o.sending = slices.Delete(o.queue, 0, n), n > 0
	return puts
}

func (o *putSide) settle(put queue.Put, stored bool) {
	o.unsent.Add(-int64(put.Size.Events))
	o.room.Free(put.Size)
	if stored {
		put.Batch.Release()
		put.Accepted()
		put.Safe()
	} else {
		put.Abandon()
	}
}

// store sends events until the brokers have them, or returns false if the channel closes first.
func (o *putSide) store(events []flume.Event) bool {
	backoff := routine.Backoff{First: 100 * time.Millisecond, Max: 2 * time.Second}
	for failures := 1; ; failures++ {
		var err error
		events, err = o.send(events, o.placement)
		if err == nil {
			if failures > 1 {
				o.metrics.Recover()
			}
			return true
		}
		if o.life.Err() != nil {
			return false
		}
		o.metrics.Fail(err)
		o.log.Warn("cannot write to Kafka; trying again", zap.Error(err))
		routine.Sleep(o.life, backoff.After(failures))
	}
}

// send makes one attempt, and returns the events to try again and why.
func (o *putSide) send(events []flume.Event, placement kafka.Placement) (left []flume.Event, cause error) {
	err := o.producer.Send(o.life, events, placement)
	failures, ok := errors.AsType[flume.EventErrors](err)
	if !ok {
		return events, err
	}
	slices.SortFunc(failures, func(a, b flume.EventError) int { return cmp.Compare(a.Index, b.Index) })
	var misplaced []flume.Event
	for _, failure := range failures {
		switch e := events[failure.Index]; {
		case errors.Is(failure.Err, kafka.ErrTooLarge):
			o.drop(e, flume.TooLarge, "dropped an event that is too large for Kafka", failure.Err)
		case errors.Is(failure.Err, kafka.ErrPartition):
			o.log.Warn("an event cannot go to the partition meant for it, and goes to another", zap.Error(failure.Err))
			misplaced = append(misplaced, e)
		// A record's time is that of sending, so a wrong one is the fault of a clock and not of the event.
		case failure.Rejected && !errors.Is(failure.Err, kerr.InvalidTimestamp):
			o.drop(e, flume.Refused, "dropped an event that Kafka refuses", failure.Err)
		default:
			left, cause = append(left, e), failure.Err
		}
	}
	if misplaced != nil {
		if again, err := o.send(misplaced, kafka.Placement{}); err != nil {
			left, cause = append(left, again...), err
		}
	}
	return left, cause
}

func (o *putSide) drop(e flume.Event, reason flume.Reason, message string, cause error) {
	o.metrics.Note(cause)
	headers := e.Headers.AppendText(nil)
	o.metrics.Lose(o.log, flume.Loss{Reason: reason, Events: 1}, message, zap.Error(cause),
		zap.ByteString("headers", headers[:min(len(headers), 256)]), zap.ByteString("bodyStart", e.Body[:min(len(e.Body), 32)]))
}

func (o *putSide) close() {
	o.room.Close()
	defer time.AfterFunc(closeTimeout, o.abort).Stop()
	o.sender.Wait()
	o.abort()
	o.producer.Close()
}
