package memory_test

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"flume-agent/internal/components"
	"flume-agent/internal/components/channel/channeltest"
	"flume-agent/internal/components/channel/memory"
	ct "flume-agent/internal/components/componenttest"
	"flume-agent/internal/event"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func build(t testing.TB, keys string) components.Channel {
	return ct.Build(t, ct.NewRig(t, keys), memory.Spec)
}

func TestConformance(t *testing.T) {
	channeltest.Suite{Ordered: true, Bounded: true, Store: func(t *testing.T) func(string) components.Channel {
		return func(keys string) components.Channel { return build(t, keys) }
	}}.Run(t)
}

func TestByteCapacityRefusesAfterKeepAlive(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := build(t, "byteCapacity = 5000\nkeep-alive = 2")
		// Of 4000 bytes, each put takes 768, each event 48 and each header 32, besides their text.
		channeltest.Put(t, c, ct.Event(string(make([]byte, 2326)), "k", "v"))
		start := time.Now()
		err := c.Reserve(t.Context(), event.Size{Events: 1, Bytes: 57}, components.WaitKeepAlive)
		if !errors.Is(err, components.ErrFull) || time.Since(start) != 2*time.Second {
			t.Fatalf("got %v after %v", err, time.Since(start))
		}
		channeltest.Put(t, c, ct.Event("8 bytes."))
	})
}

func TestWaitersAreServedInOrderOfArrival(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := build(t, "capacity = 10")
		channeltest.Put(t, c, channeltest.Numbered(0, 8)...)
		admitted := make(chan int, 2)
		for _, n := range []int{9, 1} {
			go func() {
				if c.Reserve(t.Context(), event.Size{Events: n}, components.WaitForever) == nil {
					admitted <- n
				}
			}()
			synctest.Wait()
		}
		if len(admitted) > 0 {
			t.Fatal("a small put overtook a large one")
		}
		channeltest.Drain(t, c, 7)
		synctest.Wait()
		ct.Equal(t, []int{<-admitted, len(admitted)}, 9, 0)
	})
}

func TestResizeKeepsEvents(t *testing.T) {
	c := build(t, "capacity = 5")
	channeltest.Put(t, c, channeltest.Numbered(0, 5)...)
	if resizable, _ := c.(components.Resizable); !resizable.Resize(build(t, "capacity = 9")) {
		t.Fatal("not resized")
	}
	channeltest.Put(t, c, channeltest.Numbered(5, 4)...)
	ct.Equal(t, ct.Bodies(channeltest.Drain(t, c, 9)), ct.Bodies(channeltest.Numbered(0, 9))...)
}
