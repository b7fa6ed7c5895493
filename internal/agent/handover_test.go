package agent_test

import (
	"context"
	"slices"
	"sync"
	"testing"
	"time"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/testing/expect"
)

func TestABacklogGoesToTheChannelThatTakesItsPlace(t *testing.T) {
	for name, edit := range map[string]struct {
		links, sink string
		keys        []string
	}{
		"smaller and of another type": {"r1>c1 c1>k1", "k1", []string{"channels.c1.type = other", "channels.c1.capacity = 5"}},
		"renamed":                     {"r1>c2 c2>k1", "k1", nil},
		"renamed with its sink":       {"r1>c2 c2>k2", "k2", nil},
		"all renamed":                 {"r2>c2 c2>k2", "k2", nil},
		"known by its source alone":   {"r1>c2 c2>k2", "k2", []string{"sinks.k2.version = 2"}},
		"left in the list, unused":    {"r1>c2 c2>k1", "k1", []string{"channels = c1 c2", "channels.c1.type = memory"}},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				w.behave("k1", down)
				w.behave("k2", down)
				w.apply("r1>c1 c1>k1")
				receipt, began := w.put("r1", numbered(0, 50)...), time.Now()
				w.apply(edit.links, edit.keys...)
				expect.Equal(w, []time.Duration{time.Since(began)}, 0)
				w.behave(edit.sink, nil)
				pass(time.Minute)
				w.wantDelivered(edit.sink, numbered(0, 50)...)
				expect.Equal(w, []bool{receipt.IsSafe()}, true)
				w.wantLost(0)
			})
		})
	}
}

func TestReplicatedChannelsKeepTheirOwnBacklogs(t *testing.T) {
	inWorld(t, func(w *world) {
		for _, sink := range []string{"k1", "k2", "k3"} {
			w.behave(sink, down)
		}
		w.apply("r1>c1 r1>c2 r1>c3 c1>k1 c2>k2 c3>k3")
		w.put("r1", numbered(0, 10)...)
		w.apply("r1>c1 r1>c4 c1>k1 c4>k2")
		w.wantMetric("c1", "ChannelSize", 10)
		w.wantMetric("c4", "ChannelSize", 10)
		w.wantLost(10)
	})
}

func TestWhatAReplayableSourceReadsAgainIsNotCountedAsLost(t *testing.T) {
	inWorld(t, func(w *world) {
		w.behave("k1", down)
		w.apply("r1>c1 r2>c1 c1>k1", "sources.r1.type = replayable")
		receipt := w.put("r1", numbered(0, 10)...)
		w.put("r2", numbered(10, 13)...)
		w.agent.Stop()
		expect.Equal(w, []bool{receipt.Err() != nil, w.wantLog("lost since the start").ContextMap()["eventsLost"] == int64(3)}, true, true)
	})
}

// putUntil puts in the background, as a source does whose Run has the context that cancel ends.
func (w *world) putUntil(source string, events ...flume.Event) (cancel func()) {
	ctx, stop := context.WithCancel(context.Background())
	var putting sync.WaitGroup
	putting.Go(func() {
		if _, err := w.output(source).Put(ctx, flumetest.Batch(events...)); err != nil {
			w.Error(err)
		}
	})
	pass(0)
	return func() {
		stop()
		putting.Wait()
	}
}

func TestAStreamThatStopsBehindAFullChannelLosesNothing(t *testing.T) {
	inWorld(t, func(w *world) {
		w.behave("k1", down)
		w.apply("r1>c1 c1>k1", "channels.c1.capacity = 10")
		w.putUntil("r1", numbered(0, 35)...)()
		w.wantMetric("c1", "ChannelSize", 35)
		w.behave("k1", nil)
		pass(time.Minute)
		w.wantDelivered("k1", numbered(0, 35)...)
	})
}

func TestASourceRunsOnWhileItsPipelineChanges(t *testing.T) {
	inWorld(t, func(w *world) {
		w.behave("k1", down)
		w.apply("r1>c1 c1>k1", "channels.c1.capacity = 10")
		w.wantHistory("+k1 +r1")
		defer w.putUntil("r1", numbered(0, 35)...)()
		w.apply("r1>c2 c2>k1", "sources.r1.interceptors = i1", "sources.r1.interceptors.i1.type = faulty")
		w.wantHistory("-k1 +k1")
		w.put("r1", numbered(35, 40)...)
		w.behave("k1", nil)
		pass(time.Minute)
		w.wantDelivered("k1", numbered(0, 40)...)
	})
}

func TestAStopDuringAReloadSharesItsDrainTime(t *testing.T) {
	inWorld(t, func(w *world) {
		w.behave("k1", down)
		w.behave("k2", hung)
		w.apply("r1>c1 r2>c2 c1>k1 c2>k2")
		w.put("r1", numbered(0, 5)...)
		w.put("r2", numbered(0, 5)...)
		began := time.Now()
		time.AfterFunc(3*time.Second, w.agent.BeginStop)
		w.apply("r1>c1 c1>k1")
		w.agent.Stop()
		expect.Equal(w, []time.Duration{time.Since(began)}, 3*time.Second+drainTimeout)
		w.wantLost(10)
	})
}

func TestAStopHurriesAReloadThatWaitsForAHungWrite(t *testing.T) {
	inWorld(t, func(w *world) {
		w.behave("k1", hung)
		w.apply("r1>c1 c1>k1")
		w.put("r1", numbered(0, 5)...)
		began := time.Now()
		time.AfterFunc(time.Second, w.agent.BeginStop)
		w.apply("r1>c1 c1>k2")
		w.agent.Stop()
		expect.Equal(w, []time.Duration{time.Since(began)}, time.Second+time.Second)
		w.wantDelivered("k2", numbered(0, 5)...)
	})
}

func TestDeadLettersOutliveTheRenamingOfBothChannels(t *testing.T) {
	inWorld(t, func(w *world) {
		e := numbered(0, 3)
		w.behave("k1", failing("0001", true))
		w.behave("k2", down)
		w.apply("r1>c1 c1>k1 c2>k2", "sinks.k1.deadLetterChannel = c2")
		receipt := w.put("r1", e...)
		w.apply("r1>c3 c3>k1 c4>k2", "sinks.k1.deadLetterChannel = c4")
		w.behave("k2", nil)
		pass(time.Minute)
		w.wantDelivered("k1", slices.Delete(slices.Clone(e), 1, 2)...)
		w.wantDelivered("k2", e[1])
		expect.Equal(w, []bool{receipt.IsSafe()}, true)
	})
}
