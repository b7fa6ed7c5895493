package agent_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/observe/status"
	"flume-agent/internal/testing/expect"
)

func TestARefusedBatchEntersNoChannel(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply("r1>c1 r1>c2 c1>k1", "channels.c2.capacity = 3")
		w.put("r1", numbered(0, 2)...)
		began := time.Now()
		if err := w.offer("r1", numbered(2, 4)...); !errors.Is(err, flume.ErrFull) || time.Since(began) != 3*time.Second {
			w.Fatalf("got %v after %v", err, time.Since(began))
		}
		w.wantDelivered("k1", numbered(0, 2)...)
		w.wantMetric("r1", "ChannelWriteFail", 1)
		w.wantMetric("r1", "EventReceivedCount", 4)
		w.wantMetric("r1", "EventAcceptedCount", 2)
	})
}

func TestAReceiptIsSafeOnceEveryRequiredChannelHasDelivered(t *testing.T) {
	inWorld(t, func(w *world) {
		w.behave("k2", down)
		w.apply("r1>c1 r1>c2 r1>c3 c1>k1 c2>k2", "sources.r1.selector.optional = c3")
		receipt := w.put("r1", numbered(0, 5)...)
		<-receipt.Accepted()
		if receipt.IsSafe() {
			w.Fatal("safe before k2 delivered")
		}
		w.behave("k2", nil)
		pass(time.Second)
		if !receipt.IsSafe() {
			w.Fatal("held up by the optional channel")
		}
	})
}

func TestAFullOptionalChannelIsWaitedForOnce(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply("r1>c1 r1>c2 c1>k1", "sources.r1.selector.optional = c2", "channels.c2.capacity = 2")
		began := time.Now()
		for _, e := range numbered(0, 10) {
			w.put("r1", e)
		}
		if waited := time.Since(began); waited != 3*time.Second {
			w.Fatalf("waited %v", waited)
		}
		w.wantDelivered("k1", numbered(0, 10)...)
		w.wantMetric("r1", "EventOptionalDropCount", 8)
	})
}

func TestABatchLargerThanTheChannelGetsThrough(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply("r1>c1 c1>k1", "channels.c1.capacity = 7")
		w.put("r1", numbered(0, 50)...)
		if err := w.offer("r1", numbered(50, 100)...); err != nil {
			w.Fatal(err)
		}
		w.wantDelivered("k1", numbered(0, 100)...)
	})
}

func TestAWaitingSourceShowsAsBlockedAndCanGiveUp(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply("r1>c1", "channels.c1.capacity = 2", "sources.r1.type = replayable")
		w.put("r1", numbered(0, 2)...)
		ctx, cancel := context.WithTimeout(w.Context(), time.Minute)
		defer cancel()
		result := make(chan error)
		go func() {
			_, err := w.output("r1").Put(ctx, flumetest.Batch(numbered(2, 3)...))
			result <- err
		}()
		pass(10 * time.Second)
		expect.Equal(w, []status.State{w.component("r1").State()}, status.Waiting)
		if err := <-result; !errors.Is(err, context.Canceled) && !errors.Is(err, context.DeadlineExceeded) {
			w.Fatal(err)
		}
		w.wantMetric("c1", "ChannelSize", 2)
		w.wantMetric("r1", "EventDropCount", 0)
	})
}

func TestSourcesThatListChannelsInOppositeOrderDoNotDeadlock(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply("r1>c1 r1>c2 r2>c2 r2>c1 c1>k1 c2>k2", "channels.c1.capacity = 2", "channels.c2.capacity = 2")
		var sources sync.WaitGroup
		for _, source := range []string{"r1", "r2"} {
			sources.Go(func() {
				for range 200 {
					if _, err := w.output(source).Put(w.Context(), flumetest.Batch(numbered(0, 2)...)); err != nil {
						w.Error(err)
					}
				}
			})
		}
		sources.Wait()
		pass(0)
		w.wantMetric("k1", "EventDrainSuccessCount", 800)
		w.wantMetric("k2", "EventDrainSuccessCount", 800)
	})
}

func TestMultiplexing(t *testing.T) {
	inWorld(t, func(w *world) {
		const key = "sources.r1.selector."
		keys := []string{key + "type = multiplexing", key + "header = h", key + "mapping.a = c1", key + "mapping.v1.2 = c1 c2", key + "optional.b = c1"}
		a, dotted, b, none := flumetest.Event("a", "h", "a"), flumetest.Event("dotted", "h", "v1.2"), flumetest.Event("b", "h", "b"), flumetest.Event("none")
		w.apply("r1>c1 r1>c2 c1>k1 c2>k2", keys...)
		w.put("r1", a, none, dotted, b)
		w.wantDelivered("k1", a, dotted, b)
		w.wantDelivered("k2", dotted)
		w.wantMetric("r1", "EventUnroutedCount", 1)

		w.apply("r1>c1 r1>c2 c1>k1 c2>k2", append(keys, key+"default = c2")...)
		w.put("r1", none, b)
		w.wantDelivered("k2", dotted, none, b)
	})
}

func TestLoadBalancingSelector(t *testing.T) {
	inWorld(t, func(w *world) {
		e := numbered(0, 4)
		w.apply("r1>c1 r1>c2 c1>k1 c2>k2", "sources.r1.selector.type = load_balancing")
		w.put("r1", e...)
		w.wantDelivered("k1", e[0], e[2])
		w.wantDelivered("k2", e[1], e[3])

		w.apply("r1>c1 r1>c2 c1>k1 c2>k2", "sources.r1.selector.type = load_balancing", "sources.r1.selector.policy = RANDOM")
		w.put("r1", numbered(4, 1000)...)
		if one, two := len(w.events("k1")), len(w.events("k2")); one+two != 1000 || min(one, two) < 350 {
			w.Fatal(one, two)
		}
	})
}
