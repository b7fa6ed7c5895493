package agent_test

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/observe/status"
	"flume-agent/internal/testing/expect"
)

// failing answers for the events of that body alone.
func failing(body string, rejected bool) func(context.Context, []flume.Event) error {
	return func(_ context.Context, events []flume.Event) error {
		var failures flume.EventErrors
		for i, e := range slices.Backward(events) {
			if string(e.Body) == body {
				failures = append(failures, flume.EventError{Index: i, Err: errors.New("too large"), Rejected: rejected})
			}
		}
		return failures.OrNil()
	}
}

func TestAnOutageIsWaitedOutWithCappedBackoff(t *testing.T) {
	inWorld(t, func(w *world) {
		w.behave("k1", down)
		w.apply("r1>c1 c1>k1")
		w.put("r1", numbered(0, 25)...)
		pass(time.Hour)
		expect.Equal(w, []status.State{w.component("k1").State()}, status.Failing)
		if tries := w.component("k1").Metrics.Value("EventWriteFail"); tries < 700 || tries > 740 {
			w.Fatalf("%v tries in an hour, want one each 5 s", tries)
		}
		w.behave("k1", nil)
		pass(5 * time.Second)
		w.wantDelivered("k1", numbered(0, 25)...)
		expect.Equal(w, []status.State{w.component("k1").State()}, status.Flowing)
	})
}

func TestOnlyWhatFailedIsSentAgain(t *testing.T) {
	inWorld(t, func(w *world) {
		e := numbered(0, 3)
		w.behave("k1", failing("0001", false))
		w.apply("r1>c1 c1>k1")
		receipt := w.put("r1", e...)
		pass(time.Minute)
		if receipt.IsSafe() {
			w.Fatal("safe with an event undelivered")
		}
		w.behave("k1", nil)
		pass(time.Minute)
		w.wantDelivered("k1", e[0], e[2], e[1])
		w.wantMetric("k1", "EventDrainSuccessCount", 3)
	})
}

func TestARejectedEventIsSafeOnlyOnceItsDeadLetterIs(t *testing.T) {
	inWorld(t, func(w *world) {
		e := numbered(0, 3)
		w.behave("k1", failing("0001", true))
		w.behave("k2", down)
		w.apply("r1>c1 c1>k1 c2>k2", "sinks.k1.deadLetterChannel = c2")
		receipt := w.put("r1", e[:2]...)
		w.put("r1", e[2])
		w.wantDelivered("k1", e[0], e[2])
		if receipt.IsSafe() {
			w.Fatal("safe while the dead letter is only in memory")
		}
		w.behave("k2", nil)
		pass(time.Second)
		if !receipt.IsSafe() {
			w.Fatal("not safe")
		}
		expect.Equal(w, flumetest.Texts(w.events("k2")), "{flume.deadLetter.reason=too large, flume.deadLetter.sink=k1} 0001")
		w.wantMetric("k1", "EventDeadLetterCount", 1)
	})
}

func TestWithoutADeadLetterChannelARejectedEventIsKeptAndNamed(t *testing.T) {
	inWorld(t, func(w *world) {
		w.behave("k1", failing("0001", true))
		w.apply("r1>c1 c1>k1")
		w.put("r1", numbered(1, 2)...)
		pass(time.Minute)
		w.wantMetric("c1", "ChannelSize", 1)
		entry := w.wantLog("a1.sinks.k1.deadLetterChannel")
		expect.Equal(w, []bool{entry.ContextMap()["first"] == "{} 0001 (4 bytes)"}, true)
	})
}

func TestAPanicCostsOnlyThatInstance(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply("r1>c1 r2>c1 c1>k1")
		w.wantHistory("+k1 +r1 +r2")
		w.behave("k1", func(context.Context, []flume.Event) error {
			w.behave("k1", nil)
			panic("in a sink")
		})
		w.put("r1", numbered(0, 3)...)
		pass(time.Second)
		w.wantDelivered("k1", numbered(0, 3)...)
		w.wantHistory("-k1 +k1")

		w.crashes["r1"] <- func() error { panic("in a source") }
		pass(time.Second)
		w.wantHistory("-r1 +r1")
		w.wantMetric("r1", "GenericProcessingFail", 1)
	})
}

func TestTakesAtHandAreCoalescedForASinkThatAsks(t *testing.T) {
	for coalesce, want := range map[string]int32{"true": 1, "false": 10} {
		inWorld(t, func(w *world) {
			var writes atomic.Int32
			w.behave("k1", func(context.Context, []flume.Event) error { writes.Add(1); return nil })
			w.apply("r1>c1 c1>k1", "sinks.k1.coalesce = "+coalesce)
			w.put("r1", numbered(0, 100)...)
			expect.Equal(w, []int32{writes.Load()}, want)
		})
	}
}

func TestASinkWithManyFilesOpenGetsMoreAtOnce(t *testing.T) {
	for files, want := range map[int64]int32{1: 3, 1000: 1} {
		inWorld(t, func(w *world) {
			var writes atomic.Int32
			w.behave("k1", func(context.Context, []flume.Event) error { writes.Add(1); return nil })
			w.apply("r1>c1 c1>k1", "sinks.k1.coalesce = true")
			w.envs["k1"].Metrics.Gauge("OpenFileCount", "").Store(files)
			w.put("r1", slices.Repeat([]flume.Event{{Body: make([]byte, 128<<10)}}, 100)...)
			expect.Equal(w, []int32{writes.Load()}, want)
		})
	}
}

func group(processor ...string) []string {
	keys := []string{"sinkgroups = g1", "sinkgroups.g1.sinks = k1 k2"}
	for _, key := range processor {
		keys = append(keys, "sinkgroups.g1.processor."+key)
	}
	return keys
}

func TestFailoverReturnsToThePreferredSink(t *testing.T) {
	inWorld(t, func(w *world) {
		e := numbered(0, 4)
		w.apply("r1>c1 c1>k1 c1>k2", group("type = failover", "priority.k1 = 1", "priority.k2 = 5", "maxpenalty = 10000")...)
		w.put("r1", e[0])
		w.behave("k2", down)
		w.put("r1", e[1])
		w.behave("k2", nil)
		w.put("r1", e[2])
		pass(10 * time.Second)
		w.put("r1", e[3])
		w.wantDelivered("k2", e[0], e[3])
		w.wantDelivered("k1", e[1], e[2])
	})
}

func TestAHungSinkDoesNotStallItsGroup(t *testing.T) {
	inWorld(t, func(w *world) {
		w.behave("k1", func(context.Context, []flume.Event) error {
			time.Sleep(20 * time.Second)
			return errors.New("timed out")
		})
		w.apply("r1>c1 c1>k1 c1>k2", append(group("type = load_balance", "backoff = true"), "channels.c1.capacity = 1000")...)
		w.put("r1", numbered(0, 500)...)
		w.wantMetric("k2", "EventDrainSuccessCount", 490)
		pass(20 * time.Second)
		expect.Equal(w, slices.Sorted(slices.Values(flumetest.Bodies(w.events("k2")))), flumetest.Bodies(numbered(0, 500))...)
	})
}

func TestRoundRobinAlternates(t *testing.T) {
	inWorld(t, func(w *world) {
		e := numbered(0, 4)
		w.apply("r1>c1 c1>k1 c1>k2", group("type = load_balance")...)
		for i := range e {
			w.put("r1", e[i])
		}
		w.wantDelivered("k1", e[0], e[2])
		w.wantDelivered("k2", e[1], e[3])
	})
}
