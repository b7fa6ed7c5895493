package agent_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/observe/mend"
	"flume-agent/internal/testing/expect"
)

func refusing(_ context.Context, events []flume.Event) error {
	verdicts := make(flume.EventErrors, len(events))
	for i := range verdicts {
		verdicts[i] = flume.EventError{Index: i, Err: errors.New("no mapping"), Rejected: true}
	}
	return verdicts
}

// deadLettering is a world in which k1 drains c1, and its dead letters go to c2.
type deadLettering struct {
	*world
	keys []string
}

// withEachKind runs test with each kind of channel as c1 and as c2. Both hold 100 events.
func withEachKind(t *testing.T, test func(w deadLettering)) {
	for _, kinds := range []string{"memory memory", "memory file", "file memory", "file file"} {
		t.Run(kinds, func(t *testing.T) {
			keys := []string{"channels = c1 c2", "sinks.k1.deadLetterChannel = c2"}
			for i, kind := range strings.Fields(kinds) {
				prefix, dir := fmt.Sprintf("channels.c%d.", i+1), t.TempDir()
				keys = append(keys, prefix+"type = "+kind, prefix+"capacity = 100", prefix+"checkpointDir = "+dir, prefix+"dataDirs = "+dir)
			}
			inWorld(t, func(w *world) {
				d := deadLettering{w, keys}
				w.behave("k1", refusing)
				d.reload()
				test(d)
			})
		})
	}
}

func (w deadLettering) reload(keys ...string) {
	w.Helper()
	w.apply("r1>c1 c1>k1", slices.Concat(w.keys, keys)...)
}

func (w *world) tryReplay(ctx context.Context, order mend.Order) (mend.Progress, error) {
	return w.agent.Mending().Replay(ctx, order, func(mend.Progress) {})
}

func (w *world) replay(order mend.Order) mend.Progress {
	w.Helper()
	progress, err := w.tryReplay(w.Context(), order)
	if err != nil {
		w.Fatal(err)
	}
	pass(time.Second)
	return progress
}

func (w *world) wantProgress(got mend.Progress, moved int, incomplete string) {
	w.Helper()
	if got.Moved != moved || !strings.Contains(got.Incomplete, incomplete) || (got.Incomplete == "") != (incomplete == "") {
		w.Fatalf("the replay ended with %+v, want %d moved and %q", got, moved, incomplete)
	}
}

func (w *world) wantQueued(channel string, events ...flume.Event) {
	w.Helper()
	var bodies []string
	err := w.agent.Mending().Dump(w.Context(), channel, func(page mend.Page) error {
		bodies = append(bodies, flumetest.Bodies(page.Events)...)
		return nil
	})
	if err != nil {
		w.Fatal(err)
	}
	expect.Equal(w, bodies, flumetest.Bodies(events)...)
}

var back = mend.Order{From: "c2", To: "c1", Wait: time.Minute}

func TestAReplayMovesWhatMatchesAndLeavesTheRestInOrder(t *testing.T) {
	withEachKind(t, func(w deadLettering) {
		events := numbered(0, 50)
		events[10].Headers = flume.Headers{{Key: "own", Value: "kept"}}
		w.put("r1", events...)
		w.behave("k1", nil)

		some := back
		some.Limit, some.Filter = 5, `body >= "0010" && headers["flume.deadLetter.sink"] == "k1"`
		w.wantProgress(w.replay(some), 5, "")
		expect.Equal(w, flumetest.Texts(w.events("k1")), flumetest.Texts(events[10:15])...)
		w.wantQueued("c2", slices.Concat(events[:10], events[15:])...)

		w.wantProgress(w.replay(back), 45, "")
		w.wantDelivered("k1", slices.Concat(events[10:15], events[:10], events[15:])...)
		w.wantMetric("c1", "ChannelSize", 0)
		w.wantMetric("c2", "ChannelSize", 0)
	})
}

func TestEventsThatAreRejectedAgainBlockNothing(t *testing.T) {
	withEachKind(t, func(w deadLettering) {
		total := 100
		w.put("r1", numbered(0, 100)...)
		if w.metric("c1", "ChannelSize") == 0 { // A dead-letter channel in memory leaves the originals in c1.
			total = 200
			w.put("r1", numbered(100, 200)...)
		}
		w.wantMetric("c1", "ChannelSize", 100)
		w.wantMetric("c2", "ChannelSize", 100)

		w.wantProgress(w.replay(back), 100, "")
		w.wantMetric("k1", "EventRejectedCount", total+100)
		w.behave("k1", nil)
		w.wantProgress(w.replay(back), 100, "")
		w.wantProgress(w.replay(back), total-100, "")
		got := flumetest.Bodies(w.events("k1"))
		slices.Sort(got)
		expect.Equal(w, got, flumetest.Bodies(numbered(0, total))...)
		w.wantMetric("c1", "ChannelSize", 0)
		w.wantMetric("c2", "ChannelSize", 0)
		w.wantLost(0)
	})
}

func TestAReplayGivesUpOnATargetThatStaysFull(t *testing.T) {
	withEachKind(t, func(w deadLettering) {
		w.apply("r1>c1 r2>c2 c1>k1", w.keys...)
		w.behave("k1", down)
		w.put("r1", numbered(0, 70)...)
		w.put("r2", numbered(70, 120)...)
		w.wantProgress(w.replay(back), 30, "for 1m0s")
		w.behave("k1", nil)
		w.wantProgress(w.replay(back), 20, "")
		pass(time.Minute)
		w.wantDelivered("k1", numbered(0, 120)...)
	})
}

func TestAReplayOutlastsAReloadButNotItsChannel(t *testing.T) {
	withEachKind(t, func(w deadLettering) {
		w.apply("r1>c1 r2>c2 c1>k1", w.keys...)
		w.behave("k1", down)
		w.put("r1", numbered(0, 100)...)
		w.put("r2", numbered(100, 150)...)
		ended := make(chan mend.Progress, 1)
		start := func() {
			go func() {
				progress, _ := w.tryReplay(w.Context(), back)
				ended <- progress
			}()
			pass(time.Second)
		}
		start()
		if _, err := w.tryReplay(w.Context(), back); !strings.Contains(fmt.Sprint(err), "another replay") {
			w.Fatalf("a second replay returned %v", err)
		}
		w.reload("channels.c1.capacity = 110")
		pass(time.Second)
		w.agent.Stop()
		w.wantProgress(<-ended, 10, "closes the channel")
	})
}

func TestAFileChannelKeepsWhatAMemoryTargetHasNotDelivered(t *testing.T) {
	dir := t.TempDir()
	keys := []string{"channels.c2.type = file", "channels.c2.checkpointDir = " + dir, "channels.c2.dataDirs = " + dir}
	inWorld(t, func(w *world) {
		w.behave("k1", down)
		w.apply("r1>c2 r1>c1 c1>k1 r2>c2", keys...)
		w.put("r2", numbered(0, 50)...)
		if progress := w.replay(back); progress.Unsafe != 50 {
			w.Fatalf("the replay ended with %+v", progress)
		}
		if again := w.replay(back); again.Moved != 0 || again.Taken != 50 {
			w.Fatalf("another ended with %+v", again)
		}
		w.apply("r1>c2 r2>c2", keys...)
		w.wantLost(0)
		w.apply("r1>c2 r2>c2 c2>k2", keys...)
		w.wantDelivered("k2", numbered(0, 50)...)
	})
}

func TestAFileChannelLetsGoOfWhatAMemoryTargetHasDelivered(t *testing.T) {
	dir := t.TempDir()
	inWorld(t, func(w *world) {
		w.apply("r1>c2 c1>k1", "channels.c1.capacity = 1000", "sinks.k1.maxEventsPerSecond = 100",
			"channels.c2.type = file", "channels.c2.checkpointDir = "+dir, "channels.c2.dataDirs = "+dir)
		w.put("r1", numbered(0, 1000)...)
		w.wantProgress(w.replay(back), 1000, "")
		pass(3500 * time.Millisecond)
		delivered := len(w.events("k1"))
		if delivered < 100 || delivered > 900 {
			w.Fatalf("%d events are delivered", delivered)
		}
		w.wantQueued("c2", numbered(delivered/100*100, 1000)...)
	})
}

func TestAReplayLeavesASinkWhatItHasTaken(t *testing.T) {
	inWorld(t, func(w *world) {
		w.behave("k2", down)
		w.apply("r1>c2 c2>k2 c1>k1")
		w.put("r1", numbered(0, 50)...)
		w.wantProgress(w.replay(back), 40, "a failing sink of c2")
		w.wantQueued("c2", numbered(0, 10)...)
		w.wantDelivered("k1", numbered(10, 50)...)
	})
}

func TestAReplayRefusesBadOrders(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply("r1>c2 c1>k1")
		w.put("r1", numbered(0, 5)...)
		for want, order := range map[string]mend.Order{
			"into itself":     {From: "c2", To: "c2"},
			`no channel "c3"`: {From: "c2", To: "c3"},
			`no channel "c4"`: {From: "c4", To: "c1"},
			"--filter":        {From: "c2", To: "c1", Filter: "body =="},
			"negative":        {From: "c2", To: "c1", Limit: -1},
		} {
			if _, err := w.tryReplay(w.Context(), order); !strings.Contains(fmt.Sprint(err), want) {
				w.Errorf("%+v returned %v, want %q", order, err, want)
			}
		}
		w.wantQueued("c2", numbered(0, 5)...)
	})
}
