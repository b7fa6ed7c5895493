package agent_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/testing/expect"
)

func TestAPanicInAComponentsOwnGoroutineCostsOnlyThatInstance(t *testing.T) {
	inWorld(t, func(w *world) {
		w.behave("k1", hung)
		w.apply("r1>c1 c1>k1", "channels.c1.type = other")
		w.wantHistory("+k1 +r1")
		w.put("r1", numbered(0, 3)...)

		w.crash("r1")
		pass(time.Second)
		w.wantHistory("-r1 +r1")

		w.behave("k1", down)
		w.crash("k1")
		pass(time.Second)
		w.wantHistory("-k1 +k1")

		w.crash("c1")
		<-w.agent.Crashed()
		if err := w.agent.Restore(); err != nil {
			w.Fatal(err)
		}
		w.behave("k1", nil)
		w.put("r1", numbered(3, 6)...)
		pass(time.Minute)
		w.wantDelivered("k1", numbered(0, 6)...)
		expect.Equal(w, []int{w.logs.FilterMessage("panicked").Len()}, 3)
	})
}

func TestAPanicInAConstructorRefusesTheReload(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply("r1>c1 c1>k1")
		plan, report := w.plan(topology("r1>c1 c1>k1", "sinks.k1.panics = true"))
		if found := fmt.Sprint(report.Diagnostics()); plan != nil || !strings.Contains(found, "a1.sinks.k1: panic: in a constructor") {
			w.Fatal(found)
		}
		w.put("r1", numbered(0, 3)...)
		w.wantDelivered("k1", numbered(0, 3)...)
	})
}

func TestABadVerdictHasTheWholeBatchSentAgain(t *testing.T) {
	for _, verdict := range []flume.EventError{{Index: 3, Err: errors.New("no")}, {Index: -1, Err: errors.New("no")}, {Index: 1, Rejected: true}} {
		inWorld(t, func(w *world) {
			w.behave("k1", func(context.Context, []flume.Event) error {
				w.behave("k1", nil)
				return fmt.Errorf("%w", flume.EventErrors{verdict})
			})
			w.apply("r1>c1 c1>k1")
			w.put("r1", numbered(0, 3)...)
			pass(time.Second)
			w.wantDelivered("k1", numbered(0, 3)...)
			w.wantHistory("+k1 +r1 -k1 +k1")
		})
	}
}

func TestAStreamsBatchThatAnInterceptorPanicsOnIsCounted(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply("r1>c1 c1>k1", "sources.r1.interceptors = i1", "sources.r1.interceptors.i1.type = faulty")
		if _, err := w.output("r1").Put(w.Context(), flumetest.Batch(flumetest.Event("poison"), flumetest.Event("plain"))); err == nil {
			w.Fatal("no error")
		}
		if err := w.offer("r1", flumetest.Event("poison")); err == nil {
			w.Fatal("no error")
		}
		w.wantLost(2)
	})
}
