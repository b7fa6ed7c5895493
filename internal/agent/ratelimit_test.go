package agent_test

import (
	"context"
	"errors"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
)

const roomy = "channels.c1.capacity = 100000\na1.channels.c1.transactionCapacity = 10000"

func (w *world) wantBetween(what string, got, least, most int) {
	w.Helper()
	if got < least || got > most {
		w.Fatalf("%s is %d, want %d to %d", what, got, least, most)
	}
}

func (w *world) wantCount(sink string, least, most int) {
	w.Helper()
	w.wantBetween("the count of "+sink, len(w.events(sink)), least, most)
}

func (w *world) metric(name, metric string) int { return int(w.component(name).Metrics.Value(metric)) }

func TestARateHoldsWhateverTheBatching(t *testing.T) {
	for _, batching := range []string{"batch = 1", "batch = 1000", "coalesce = true"} {
		for limit, rate := range map[string]int{"maxEventsPerSecond = 1": 1, "maxEventsPerSecond = 15": 15, "maxEventsPerSecond = 500": 500, "maxBytesPerSecond = 2000": 500} {
			t.Run(batching+", "+limit, func(t *testing.T) {
				inWorld(t, func(w *world) {
					w.apply("r1>c1 c1>k1", roomy, "sinks.k1."+batching, "sinks.k1."+limit)
					pass(time.Hour)
					w.put("r1", numbered(0, 6000)...)
					w.wantCount("k1", 1, max(rate/5, 1))
					pass(10 * time.Second)
					w.wantCount("k1", 10*rate, 10*rate+max(rate/5, 1))
					w.wantDelivered("k1", numbered(0, len(w.events("k1")))...)
					w.wantBetween("the wait", w.metric("k1", "RateLimitWaitMillis"), 9800, 10000)
					w.wantMetric("k1", "EventWriteFail", 0)
				})
			})
		}
	}
}

func TestASinkWithSlowWritesReachesItsRate(t *testing.T) {
	inWorld(t, func(w *world) {
		w.behave("k1", func(context.Context, []flume.Event) error { time.Sleep(400 * time.Millisecond); return nil })
		w.apply("r1>c1 c1>k1", roomy, "sinks.k1.batch = 1000", "sinks.k1.maxEventsPerSecond = 100")
		w.put("r1", numbered(0, 3000)...)
		pass(20 * time.Second)
		w.wantCount("k1", 1900, 2000)
	})
}

func TestAnEventLargerThanTheRateGoesAndIsPaidFor(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply("r1>c1 c1>k1", "sinks.k1.maxBytesPerSecond = 100")
		large := flumetest.Event(strings.Repeat("x", 6000))
		w.put("r1", large, large)
		pass(59 * time.Second)
		w.wantCount("k1", 1, 1)
		if w.component("k1").Samples()[1].IsWaiting() {
			w.Error("the wait counts as a write")
		}
		pass(time.Second)
		w.wantCount("k1", 2, 2)
		pass(time.Hour)
		w.wantBetween("the wait, which an empty channel adds nothing to,", w.metric("k1", "RateLimitWaitMillis"), 59000, 60000)
	})
}

func TestRetriesCountTowardsTheRate(t *testing.T) {
	inWorld(t, func(w *world) {
		w.behave("k1", down)
		w.apply("r1>c1 c1>k1", "sinks.k1.maxBytesPerSecond = 1")
		w.put("r1", numbered(0, 50)...)
		pass(15 * time.Second)
		w.wantBetween("the tries", w.metric("k1", "EventDrainAttemptCount"), 2, 4)
		pass(time.Hour)
		w.behave("k1", nil)
		pass(8 * time.Second)
		w.wantCount("k1", 1, 2)
	})
}

func TestStuckEventsLeaveMostOfTheRateToOthers(t *testing.T) {
	inWorld(t, func(w *world) {
		var mended atomic.Bool
		w.behave("k1", func(_ context.Context, events []flume.Event) error {
			var verdicts flume.EventErrors
			for i, e := range events {
				if string(e.Body) < "0200" && !mended.Load() {
					verdicts = append(verdicts, flume.EventError{Index: i, Err: errors.New("no"), Rejected: true})
				}
			}
			return verdicts.OrNil()
		})
		w.apply("r1>c1 c1>k1", roomy, "sinks.k1.maxEventsPerSecond = 10")
		w.put("r1", numbered(0, 300)...)
		pass(35 * time.Second)
		w.wantDelivered("k1", numbered(200, 300)...)
		mended.Store(true)
		pass(26 * time.Second)
		w.wantCount("k1", 300, 300)
	})
}

func TestAnOpenTransactionIsFilledAtTheRate(t *testing.T) {
	inWorld(t, func(w *world) {
		w.behave("k1", committingEach(25))
		w.apply("r1>c1 c1>k1", roomy, "sinks.k1.maxEventsPerSecond = 10")
		w.put("r1", numbered(0, 200)...)
		pass(11 * time.Second)
		w.wantCount("k1", 75, 100)
	})
}

func TestASlowSinkHoldsNothingBackFromOthers(t *testing.T) {
	for name, group := range map[string]string{
		"beside it":  "sinks.k2.version = 1",
		"in a group": "sinkgroups = g\na1.sinkgroups.g.sinks = k1 k2\na1.sinkgroups.g.processor.type = load_balance",
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				w.apply("r1>c1 c1>k1 c1>k2", roomy, "sinks.k1.maxEventsPerSecond = 1", group)
				for i := range 20 {
					w.put("r1", numbered(100*i, 100*i+100)...)
					w.wantMetric("c1", "ChannelSize", 0)
					pass(250 * time.Millisecond)
				}
				w.wantCount("k1", 1, 5)
			})
		})
	}
}

func TestARateIsNoReasonToFailOver(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply("r1>c1 c1>k1 c1>k2", roomy, "sinks.k1.maxEventsPerSecond = 10",
			"sinkgroups = g", "sinkgroups.g.sinks = k1 k2", "sinkgroups.g.processor.type = failover")
		w.put("r1", numbered(0, 1000)...)
		pass(5 * time.Second)
		w.wantCount("k1", 50, 51)
		w.wantCount("k2", 0, 0)
		w.behave("k1", down)
		pass(time.Second)
		w.wantCount("k2", 949, 950)
	})
}

func TestARateHoldsUpNoReloadOrStop(t *testing.T) {
	for kind, deliveredInTheEnd := range map[string]int{"memory": 1000, "file": 102} {
		t.Run(kind, func(t *testing.T) {
			dir := t.TempDir()
			channel := roomy + "\na1.channels.c1.type = " + kind + "\na1.channels.c1.checkpointDir = " + dir + "\na1.channels.c1.dataDirs = " + dir
			inWorld(t, func(w *world) {
				w.apply("r1>c1 c1>k1", channel, "sinks.k1.maxBytesPerSecond = 1")
				w.put("r1", numbered(0, 1000)...)
				began := time.Now()
				w.apply("r1>c1 c1>k1", channel, "sinks.k1.maxEventsPerSecond = 10")
				pass(10 * time.Second)
				w.wantCount("k1", 102, 102)
				w.agent.Stop()
				w.wantBetween("the time in ms", int(time.Since(began).Milliseconds()), 10000, 10200)
				w.wantDelivered("k1", numbered(0, deliveredInTheEnd)...)
				w.wantLost(0)
			})
		})
	}
}

func TestAMalformedRateIsAnError(t *testing.T) {
	inWorld(t, func(w *world) {
		for _, key := range []string{"maxEventsPerSecond = -1", "maxEventsPerSecond = fast", "maxBytesPerSecond = 0.5"} {
			if plan, _ := w.plan(topology("r1>c1 c1>k1", "sinks.k1."+key)); plan != nil {
				w.Errorf("%s is accepted", key)
			}
		}
	})
}
