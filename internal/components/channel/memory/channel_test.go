package memory_test

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/components/channel/memory"
	"flume-agent/internal/store/queue"
	"flume-agent/internal/store/queue/queuetest"
	"flume-agent/internal/testing/expect"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func build(t testing.TB, keys string) queue.Channel {
	return flumetest.Build(t, flumetest.NewRig(t, keys), memory.Spec)
}

func TestConformance(t *testing.T) {
	queuetest.Suite{Ordered: true, Bounded: true, Store: func(t *testing.T) func(string) queue.Channel {
		return func(keys string) queue.Channel { return build(t, keys) }
	}}.Run(t)
}

func TestByteCapacityRefusesAfterKeepAlive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := build(t, "byteCapacity = 5000\nkeep-alive = 2")
		// Of 4000 bytes, each put takes 768, each event 48 and each header 32, besides their text.
		queuetest.Put(t, c, flumetest.Event(string(make([]byte, 2326)), "k", "v"))
		start := time.Now()
		err := c.Reserve(t.Context(), queue.Size{Events: 1, Bytes: 57}, queue.WaitKeepAlive)
		if !errors.Is(err, flume.ErrFull) || time.Since(start) != 2*time.Second {
			t.Fatalf("got %v after %v", err, time.Since(start))
		}
		queuetest.Put(t, c, flumetest.Event("8 bytes."))
	})
}

func TestWaitersAreServedInOrderOfArrival(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := build(t, "capacity = 10")
		queuetest.Put(t, c, queuetest.Numbered(0, 8)...)
		admitted := make(chan int, 2)
		for _, n := range []int{9, 1} {
			go func() {
				if c.Reserve(t.Context(), queue.Size{Events: n}, queue.WaitForever) == nil {
					admitted <- n
				}
			}()
			synctest.Wait()
		}
		if len(admitted) > 0 {
			t.Fatal("a small put overtook a large one")
		}
		queuetest.Drain(t, c, 7)
		synctest.Wait()
		expect.Equal(t, []int{<-admitted, len(admitted)}, 9, 0)
	})
}

func TestResizeKeepsEvents(t *testing.T) {
	c := build(t, "capacity = 5")
	queuetest.Put(t, c, queuetest.Numbered(0, 5)...)
	if resized := c.Resize(build(t, "capacity = 9")); !resized {
		t.Fatal("not resized")
	}
	queuetest.Put(t, c, queuetest.Numbered(5, 4)...)
	expect.Equal(t, flumetest.Bodies(queuetest.Drain(t, c, 9)), flumetest.Bodies(queuetest.Numbered(0, 9))...)
}
