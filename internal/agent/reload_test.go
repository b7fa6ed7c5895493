package agent_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/testing/expect"
)

func slow(context.Context, []flume.Event) error {
	time.Sleep(time.Second)
	return nil
}

func TestAFirstStartThatFailsLeavesNothingOpen(t *testing.T) {
	inWorld(t, func(w *world) {
		err := w.tryApply("r1>c1 r2>c1 c1>k1", "sources.r2.broken = true")
		expect.Equal(w, []string{fmt.Sprint(err)}, "a1.sources.r2 cannot start: the port of r2 is taken")
		w.wantHistory("+k1 +r1 -r1 -k1")
	})
}

func TestAStopDrainsBeforeSourcesSaveTheirPositions(t *testing.T) {
	inWorld(t, func(w *world) {
		w.behave("k1", slow)
		w.apply("r1>c1 c1>k1")
		receipt := w.put("r1", numbered(0, 100)...)
		w.agent.Stop()
		w.wantDelivered("k1", numbered(0, 100)...)
		w.wantHistory("+k1 +r1 -k1 -r1")
		expect.Equal(w, []bool{receipt.IsSafe()}, true)
	})
}

func TestAStopGivesUpOnTimeAndSaysWhatIsLeft(t *testing.T) {
	for _, verdict := range []func(context.Context, []flume.Event) error{down, hung} {
		inWorld(t, func(w *world) {
			w.behave("k1", verdict)
			w.apply("r1>c1 c1>k1")
			receipt, began := w.put("r1", numbered(0, 42)...), time.Now()
			w.agent.Stop()
			expect.Equal(w, []time.Duration{time.Since(began)}, drainTimeout)
			expect.Equal(w, []bool{receipt.IsSafe(), w.wantLog("left undelivered").ContextMap()["eventsLost"] == int64(42)}, false, true)
			w.wantLost(42)
		})
	}
}

func TestOnlyWhatChangedRestarts(t *testing.T) {
	inWorld(t, func(w *world) {
		const links = "r1>c1 r2>c2 c1>k1 c2>k2"
		w.apply(links)
		w.wantHistory("+k1 +k2 +r1 +r2")
		w.apply(links)
		w.wantHistory("")
		w.put("r1", numbered(0, 3)...)
		w.apply(links, "sinks.k1.version = 2")
		w.wantHistory("-k1 +k1")
		w.wantMetric("k1", "EventDrainSuccessCount", 3)
		w.apply(links, "sinks.k1.version = 2", "sources.r2.version = 2", "channels.c1.capacity = 500")
		w.wantHistory("-r2 +r2")
		w.wantMetric("c1", "ChannelCapacity", 500)
	})
}

func TestAChannelKeepsItsEventsThroughAReload(t *testing.T) {
	for _, edit := range []string{"sinks.k1.version = 2", "channels.c1.capacity = 5", "channels.c1.type = other"} {
		inWorld(t, func(w *world) {
			w.behave("k1", down)
			w.apply("r1>c1 c1>k1")
			receipt := w.put("r1", numbered(0, 50)...)
			w.apply("r1>c1 c1>k1", edit)
			w.wantMetric("c1", "ChannelSize", 50)
			expect.Equal(w, []bool{receipt.IsSafe()}, false)
			w.behave("k1", nil)
			pass(time.Second)
			w.wantDelivered("k1", numbered(0, 50)...)
			expect.Equal(w, []bool{receipt.IsSafe()}, true)
		})
	}
}

func TestARemovedChannelIsDrainedFirst(t *testing.T) {
	inWorld(t, func(w *world) {
		w.behave("k1", slow)
		w.apply("r1>c1 c1>k1")
		w.put("r1", numbered(0, 50)...)
		w.apply("r1>c2 c2>k2", "sinks.k2.version = 2")
		w.wantDelivered("k1", numbered(0, 50)...)
	})
}

func TestAPlanThatCannotStartIsUndone(t *testing.T) {
	inWorld(t, func(w *world) {
		w.behave("k1", down)
		w.apply("r1>c1 c1>k1")
		w.put("r1", numbered(0, 5)...)
		if err := w.tryApply("r1>c2 c2>k2", "sinks.k2.broken = true"); err == nil || !strings.Contains(err.Error(), "k2") {
			w.Fatal(err)
		}
		w.behave("k1", nil)
		w.put("r1", numbered(5, 10)...)
		pass(time.Minute)
		w.wantDelivered("k1", numbered(0, 10)...)
	})
}

func TestARestoredSourceThatLostItsPortKeepsTrying(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply("r1>c1 c1>k1")
		w.unopenable = []string{"r1"}
		if w.tryApply("r1>c1 c1>k1", "sources.r1.version = 2") == nil {
			w.Fatal("it started")
		}
		w.wantHistory("+k1 +r1 -r1")
		w.mu.Lock()
		w.unopenable = nil
		w.mu.Unlock()
		pass(time.Minute)
		w.wantHistory("+r1")
	})
}

func TestRandomReloadsDeliverEachEventOnceAndInOrder(t *testing.T) {
	for seed := range uint64(20) {
		inWorld(t, func(w *world) {
			dice := rand.New(rand.NewPCG(seed, 0))
			pick := func(choices ...string) string { return choices[dice.IntN(len(choices))] }
			w.apply("r1>c1 c1>k1", "channels.c1.capacity = 1000")
			sent := 0
			for range 30 {
				w.behave("k1", []func(context.Context, []flume.Event) error{nil, down, slow}[dice.IntN(3)])
				n := dice.IntN(30)
				w.put("r1", numbered(sent, sent+n)...)
				sent += n
				broken := pick("", "", "", "sources.r1.broken = true", "sinks.k1.broken = true")
				err := w.tryApply("r1>c1 c1>k1", slices.DeleteFunc([]string{
					broken, "sources.r1.version = " + pick("1", "2"), "sinks.k1.batch = " + pick("3", "10"),
					"channels.c1.type = " + pick("memory", "other"), "channels.c1.capacity = " + pick("1000", "2000"),
				}, func(key string) bool { return key == "" })...)
				expect.Equal(w, []bool{err != nil}, broken != "")
			}
			w.behave("k1", nil)
			w.agent.Stop()
			w.wantDelivered("k1", numbered(0, sent)...)
		})
	}
}
