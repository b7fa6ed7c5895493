package agent_test

import (
	"testing"
	"time"

	"flume-agent/flume/flumetest"
)

const twoChannels = "r1>c1 r1>c2 c1>k1 c2>k2"

// withParts gives r1 a selector, and two interceptors of which the second has that version.
func withParts(version string) []string {
	return []string{
		"sources.r1.selector.type = fake", "sources.r1.interceptors = first second",
		"sources.r1.interceptors.first.type = fake", "sources.r1.interceptors.first.version = A",
		"sources.r1.interceptors.second.type = fake", "sources.r1.interceptors.second.version = " + version,
	}
}

func TestAReloadRestartsOnlyThePartsThatChanged(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply(twoChannels, withParts("B")...)
		w.wantHistory("+k1 +k2 +selector +iA +iB +r1")
		w.apply(twoChannels, withParts("C")...)
		w.wantHistory("-iB +iC")
		w.apply(twoChannels, append(withParts("C"), "sources.r1.version = 2")...)
		w.wantHistory("-r1 +r1")
		w.apply(twoChannels, "sources.r1.version = 2")
		w.wantHistory("-iA -iC -selector")
	})
}

func TestEventsWaitForASelectorAndAreEditedOnce(t *testing.T) {
	inWorld(t, func(w *world) {
		w.behave("selector", down)
		w.apply(twoChannels, withParts("B")...)
		if w.offer("r1", flumetest.Event("refused")) == nil {
			w.Error("a caller was not refused")
		}
		put := make(chan error)
		go func() {
			_, err := w.output("r1").Put(w.Context(), flumetest.Batch(flumetest.Event("x")))
			put <- err
		}()
		pass(time.Minute)
		w.wantDelivered("k1")

		w.behave("selector", nil)
		if err := <-put; err != nil {
			w.Fatal(err)
		}
		pass(time.Second)
		w.wantDelivered("k1", flumetest.Event("xAB"))
		w.wantDelivered("k2", flumetest.Event("xAB"))
	})
}
