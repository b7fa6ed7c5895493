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

func TestBacklogsFollowTheirFlowsAndNotTheirNames(t *testing.T) {
	keys := func(one, two string) []string {
		return []string{"sources.r" + one + ".version = a", "sinks.k" + one + ".version = a", "sources.r" + two + ".version = b", "sinks.k" + two + ".version = b"}
	}
	for name, edit := range map[string]struct {
		links string
		keys  []string
		sizes map[string]int
	}{
		"swapped":                  {"r1>c2 c2>k1 r2>c1 c1>k2", keys("1", "2"), map[string]int{"c2": 10, "c1": 7}},
		"shifted":                  {"r1>c2 c2>k1 r2>c3 c3>k2", keys("1", "2"), map[string]int{"c2": 10, "c3": 7}},
		"all swapped":              {"r1>c1 c1>k1 r2>c2 c2>k2", keys("2", "1"), map[string]int{"c2": 10, "c1": 7}},
		"sinks rewired":            {"r1>c1 c1>k2 r2>c2 c2>k1", keys("1", "2"), map[string]int{"c1": 10, "c2": 7}},
		"split":                    {"r1>c1 r1>c3 c3>k1 c1>k3 r2>c2 c2>k2", keys("1", "2"), map[string]int{"c3": 10, "c1": 0, "c2": 7}},
		"merged":                   {"r1>c1 r2>c1 c1>k1", keys("1", "2")[:3], map[string]int{"c1": 17}},
		"merged into a new":        {"r1>c3 r2>c3 c3>k1", keys("1", "2")[:3], map[string]int{"c3": 17}},
		"one gone, one renumbered": {"r1>c1 c1>k1", keys("2", "1")[2:], map[string]int{"c1": 7}},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				for _, sink := range []string{"k1", "k2", "k3"} {
					w.behave(sink, down)
				}
				w.apply("r1>c1 c1>k1 r2>c2 c2>k2", keys("1", "2")...)
				w.put("r1", numbered(0, 10)...)
				w.put("r2", numbered(10, 17)...)
				w.apply(edit.links, edit.keys...)
				lost := 17
				for channel, size := range edit.sizes {
					w.wantMetric(channel, "ChannelSize", size)
					lost -= size
				}
				w.wantLost(lost)
			})
		})
	}
}

func TestRemovingADeadReplicaNeitherPausesNorRepeatsTheOthers(t *testing.T) {
	inWorld(t, func(w *world) {
		const replayable = "sources.r1.type = replayable"
		w.behave("k2", down)
		w.apply("r1>c1 r1>c2 c1>k1 c2>k2", replayable)
		receipt := w.put("r1", numbered(0, 10)...)
		var duringTheDrain int
		time.AfterFunc(time.Second, func() {
			_ = w.output("r1").Offer(w.Context(), flumetest.Batch(numbered(10, 11)...), flume.Append)
			time.Sleep(time.Second)
			w.mu.Lock()
			defer w.mu.Unlock()
			duringTheDrain = len(w.delivered["k1"])
		})
		began := time.Now()
		w.apply("r1>c1 c1>k1", replayable)
		w.wantHistory("+k1 +k2 +r1 -k2")
		if time.Since(began) != drainTimeout || duringTheDrain != 11 || !receipt.IsSafe() {
			w.Fatalf("after %v, %d events had arrived, and the receipt has %v", time.Since(began), duringTheDrain, receipt.Err())
		}
		w.wantLost(10)
	})
}

func TestStopAfterStopTakesBoundedMemory(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply("r1>c1", "channels.c1.capacity = 1")
		stopped, stop := context.WithCancel(w.Context())
		stop()
		large := []flume.Event{{Body: make([]byte, 16<<20)}}
		for range 12 {
			batch := flume.NewBatch(1)
			batch.Events = append(batch.Events, large...)
			_, _ = w.output("r1").Put(stopped, batch)
		}
		w.wantMetric("c1", "ChannelSize", 1+8)
		w.wantLost(3)
	})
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

func TestAFinishedSourceRunsAgainWhenItsPipelineIsEdited(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply("r1>c1 c1>k1")
		w.crashes["r1"] <- func() error { return nil }
		pass(0)
		w.apply("r1>c1 c1>k1", "channels.c1.type = other")
		w.wantHistory("+k1 +r1 -k1 +k1")
		w.apply("r1>c1 c1>k1", "channels.c1.type = other", "sources.r1.selector.type = load_balancing")
		w.wantHistory("-r1 +r1")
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
