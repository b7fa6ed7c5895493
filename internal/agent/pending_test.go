package agent_test

import (
	"context"
	"testing"
	"time"

	"flume-agent/flume"
)

// committingEach is a sink whose transaction stays open until it has that many events, or is asked to stop.
func committingEach(size int) func(context.Context, []flume.Event) error {
	return func(ctx context.Context, events []flume.Event) error {
		if len(events) >= size || ctx.Err() != nil {
			return nil
		}
		return allPending(events)
	}
}

func allPending(events []flume.Event) error {
	time.Sleep(20 * time.Millisecond)
	verdicts := make(flume.EventErrors, len(events))
	for i := range verdicts {
		verdicts[i] = flume.EventError{Index: i, Err: flume.ErrPending}
	}
	return verdicts
}

func TestAnOpenTransactionGathersEventsAndIsNoFailure(t *testing.T) {
	inWorld(t, func(w *world) {
		w.behave("k1", committingEach(25))
		w.apply("r1>c1 c1>k1")
		w.put("r1", numbered(0, 12)...)
		pass(time.Minute)
		w.wantDelivered("k1")
		w.wantMetric("c1", "ChannelSize", 12)

		w.put("r1", numbered(12, 25)...)
		pass(time.Second)
		w.wantDelivered("k1", numbered(0, 25)...)
		w.wantMetric("c1", "ChannelSize", 0)
		w.wantMetric("k1", "EventDrainAttemptCount", 25)
		w.wantMetric("k1", "EventWriteFail", 0)
	})
}

func TestASinkThatIsReplacedEndsItsOpenTransaction(t *testing.T) {
	inWorld(t, func(w *world) {
		w.behave("k1", committingEach(25))
		w.apply("r1>c1 c1>k1")
		w.put("r1", numbered(0, 3)...)
		began := time.Now()
		w.apply("r1>c1 c1>k1", "sinks.k1.version = 2")
		w.wantDelivered("k1", numbered(0, 3)...)
		if took := time.Since(began); took > time.Second {
			w.Errorf("the reload waited for %v", took)
		}
	})
}

func TestEventsThatStayPendingGoToTheNextSink(t *testing.T) {
	inWorld(t, func(w *world) {
		w.behave("k1", func(_ context.Context, events []flume.Event) error { return allPending(events) })
		w.apply("r1>c1 c1>k1")
		w.put("r1", numbered(0, 3)...)
		w.wantHistory("+k1 +r1")
		w.apply("r1>c1 c1>k2", "sinks.k2.version = 2")
		pass(time.Second)
		w.wantHistory("-k1 +k2")
		w.wantDelivered("k2", numbered(0, 3)...)
		w.wantLost(0)
	})
}
