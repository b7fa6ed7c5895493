package agent_test

import (
	"context"
	"errors"
	"os"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/testing/expect"
)

// onDisk returns the keys that make r1 a source with cursors, and these channels file channels in dir.
func onDisk(dir string, channels ...string) []string {
	keys := []string{"sources.r1.type = replayable", "sources.r1.once = true"}
	for _, name := range channels {
		prefix := "channels." + name
		keys = append(keys, prefix+".type = file", prefix+".minimumRequiredSpace = 1",
			prefix+".checkpointDir = "+dir+"/"+name, prefix+".dataDirs = "+dir+"/"+name)
	}
	return keys
}

func (w *world) putUpTo(key, value string, events ...flume.Event) flume.Receipt {
	w.Helper()
	batch := flumetest.Batch(events...)
	batch.Cursor = flume.Cursor{Key: key, Value: value}
	receipt, err := w.output("r1").Put(w.Context(), batch)
	expect.NoError(w, err)
	synctest.Wait()
	return receipt
}

func (w *world) wantCursors(want ...string) {
	w.Helper()
	var got []string
	for _, cursor := range w.envs["r1"].Cursors.Stored() {
		got = append(got, cursor.Key+"="+cursor.Value)
	}
	expect.Equal(w, got, want...)
}

func TestCursorsAreMergedOverChannelsAndOutliveARestart(t *testing.T) {
	keys := append(onDisk(t.TempDir(), "c1", "c2"), "sources.r1.selector.type = load_balancing")
	const links = "r1>c1 r1>c2 c1>k1 c2>k2"
	inWorld(t, func(w *world) {
		w.apply(links, keys...)
		for i, key := range []string{"a", "b", "c", "b", "a"} {
			w.putUpTo(key, string(rune('0'+i)), numbered(i, i+1)...)
		}
		w.envs["r1"].Cursors.Forget(func(c flume.Cursor) bool { return c.Key == "c" })
	})
	inWorld(t, func(w *world) { w.apply("c1>k1 c2>k2", keys...) })
	inWorld(t, func(w *world) {
		w.apply(links, keys...)
		w.wantCursors("b=3", "a=4")
	})
}

func TestNoCursorIsKeptBesideARequiredMemoryChannel(t *testing.T) {
	keys := onDisk(t.TempDir(), "c1")
	inWorld(t, func(w *world) {
		w.apply("r1>c1 r1>c2 c1>k1 c2>k2", keys...)
		w.putUpTo("a", "1", numbered(0, 1)...)
		w.wantCursors()
		expect.Equal(w, []bool{w.envs["r1"].Cursors.Kept()}, false)

		cursors := w.envs["r1"].Cursors
		w.apply("r1>c1 r1>c2 c1>k1 c2>k2", append(keys, "sources.r1.selector.optional = c2")...)
		expect.Equal(w, []bool{cursors.Kept()}, true)
	})
}

func TestACursorWaitsForEventsThatAReloadLeftInMemory(t *testing.T) {
	keys := onDisk(t.TempDir(), "c2")
	inWorld(t, func(w *world) {
		w.behave("k1", down)
		w.apply("r1>c1 r2>c1 c1>k1 c2>k2", keys...)
		cursors := w.envs["r1"].Cursors
		w.putUpTo("a", "1", numbered(0, 1)...)
		w.apply("r1>c2 r2>c1 c1>k1 c2>k2", keys...)
		w.putUpTo("a", "2", numbered(1, 2)...)
		expect.Equal(w, cursors.Stored())

		w.behave("k1", nil)
		pass(10 * time.Second)
		w.putUpTo("a", "3", numbered(2, 3)...)
		expect.Equal(w, cursors.Stored(), flume.Cursor{Key: "a", Value: "3"})
	})
}

func TestABatchWithACursorIsNotSplit(t *testing.T) {
	keys := append(onDisk(t.TempDir(), "c1"), "channels.c1.capacity = 4")
	inWorld(t, func(w *world) {
		w.behave("k1", down)
		w.apply("r1>c1 c1>k1", keys...)
		w.putUpTo("a", "10", numbered(0, 10)...)
		w.wantMetric("c1", "ChannelSize", 10)
		w.wantCursors("a=10")
	})
}

func TestARetryKeepsItsEventsIdentities(t *testing.T) {
	keys := onDisk(t.TempDir(), "c1")
	inWorld(t, func(w *world) {
		w.apply("r1>c1 c1>k1", keys...)
		var seen []flume.Ranges
		w.behave("k1", func(ctx context.Context, events []flume.Event) error {
			seen = append(seen, slices.Clone(w.envs["k1"].Queue.Ranges()))
			if len(seen) == 1 {
				return flume.Verdicts(down(ctx, events), 2, 4)
			}
			return nil
		})
		w.put("r1", numbered(0, 5)...)
		pass(time.Second)
		expect.Equal(w, seen[1], seen[0].Slice(2, 4)...)
	})
}

func TestAChannelThatIsRequiredAndOptionalGetsBothShares(t *testing.T) {
	const selector = "sources.r1.selector."
	keys := append(onDisk(t.TempDir(), "c1"), selector+"type = multiplexing", selector+"header = h", selector+"mapping.a = c1", selector+"optional.b = c1")
	inWorld(t, func(w *world) {
		w.apply("r1>c1 c1>k1", keys...)
		events := []flume.Event{flumetest.Event("required", "h", "a"), flumetest.Event("optional", "h", "b")}
		w.putUpTo("a", "2", events...)
		w.wantDelivered("k1", events...)
		w.wantCursors("a=2")
	})
}

// breakFolder puts a file in a folder's place, until the function that it returns is called.
func breakFolder(t *testing.T, dir string) (mend func()) {
	expect.NoError(t, os.RemoveAll(dir))
	expect.NoError(t, os.WriteFile(dir, nil, 0o600))
	return func() { expect.NoError(t, os.Remove(dir)) }
}

func TestAFailingDiskHoldsUpOnlyItsOwnSourceAndBoundsItsMemory(t *testing.T) {
	dir := t.TempDir()
	const selector = "sources.r1.selector."
	keys := append(onDisk(dir, "c1", "c2"), "sinks.k1.batch = 10000",
		selector+"type = multiplexing", selector+"header = h", selector+"mapping.second = c2", selector+"default = c1")
	inWorld(t, func(w *world) {
		w.apply("r1>c1 r1>c2 r2>c1 c1>k1 c2>k2", keys...)
		mend := breakFolder(t, dir+"/c2")
		w.putUpTo("a", "1", flumetest.Event("stuck", "h", "second"))
		for range 2 {
			w.putUpTo("a", "2", numbered(0, 70_000)...)
		}
		if err := w.offer("r1", flumetest.Event("too much")); !errors.Is(err, flume.ErrFull) {
			t.Errorf("a put behind the stuck ones got %v", err)
		}
		expect.NoError(t, w.offer("r2", flumetest.Event("other")))
		w.wantDelivered("k1", flumetest.Event("other"))
		mend()
		pass(5 * time.Second)
		w.wantMetric("k1", "EventDrainSuccessCount", 140_001)
	})
}

func TestAnOptionalCopyThatIsOnDiskAtAStopIsNotLost(t *testing.T) {
	dir := t.TempDir()
	keys := append(onDisk(dir, "c1", "c2"), "sources.r1.selector.optional = c1")
	const links = "r1>c1 r1>c2 c1>k1 c2>k2"
	inWorld(t, func(w *world) {
		w.apply(links, keys...)
		defer breakFolder(t, dir+"/c2")()
		w.putUpTo("a", "5", numbered(0, 5)...)
		w.agent.Stop()
		w.wantLost(0)
	})
	inWorld(t, func(w *world) {
		w.apply(links, keys...)
		w.wantDelivered("k1", numbered(0, 5)...)
	})
}
