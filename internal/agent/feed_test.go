package agent_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"time"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/testing/expect"
)

// writeOnce queues 50 events, and has k1's first Write do as write says. Its later ones succeed.
func writeOnce(w *world, write func(feed flume.Feed) error, keys ...string) {
	w.apply("r1>c1 c1>k1", keys...)
	w.behave("k1", func(context.Context, []flume.Event) error {
		w.behave("k1", nil)
		return write(w.envs["k1"].Feed)
	})
	w.put("r1", numbered(0, 50)...)
	pass(time.Minute)
}

func (w *world) wantNext(feed flume.Feed, want ...flume.Event) {
	w.Helper()
	events, _ := feed.Next()
	expect.Equal(w, flumetest.Bodies(events), flumetest.Bodies(want)...)
}

func TestBatchesThatASinkTookAheadAndDidNotDeliverComeAgainInOrder(t *testing.T) {
	for name, result := range map[string]error{"after a success": nil, "after a failure": errors.New("connection reset")} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				writeOnce(w, func(feed flume.Feed) error {
					for from := 10; from < 40; from += 10 {
						w.wantNext(feed, numbered(from, from+10)...)
					}
					feed.Delivered()
					feed.Delivered()
					w.wantMetric("c1", "ChannelSize", 30)
					return result
				})
				events := w.events("k1")
				expect.Equal(w, flumetest.Bodies(events[len(events)-30:]), flumetest.Bodies(numbered(20, 50))...)
				w.wantMetric("k1", "EventDrainSuccessCount", 50)
				w.wantMetric("c1", "ChannelSize", 0)
			})
		})
	}
}

func TestVerdictsAreAboutTheFirstBatchThatIsNotDelivered(t *testing.T) {
	inWorld(t, func(w *world) {
		writeOnce(w, func(feed flume.Feed) error {
			w.wantNext(feed, numbered(10, 20)...)
			w.wantNext(feed, numbered(20, 30)...)
			feed.Delivered()
			return flume.EventErrors{{Index: 9, Err: errors.New("no answer")}}
		})
		expect.Equal(w, flumetest.Bodies(w.events("k1")[9:]), flumetest.Bodies(numbered(19, 50))...)
	})
}

func TestAPanicGivesBackWhatASinkTookAhead(t *testing.T) {
	inWorld(t, func(w *world) {
		writeOnce(w, func(feed flume.Feed) error {
			w.wantNext(feed, numbered(10, 20)...)
			panic("in a sink")
		})
		w.wantDelivered("k1", numbered(0, 50)...)
	})
}

func TestTheFeedEndsAWriteAfterASecond(t *testing.T) {
	inWorld(t, func(w *world) {
		writeOnce(w, func(feed flume.Feed) error {
			time.Sleep(1100 * time.Millisecond)
			w.wantNext(feed)
			return nil
		})
		w.wantDelivered("k1", numbered(0, 50)...)
	})
}

func TestTheFeedKeepsToTheSinksRate(t *testing.T) {
	inWorld(t, func(w *world) {
		writeOnce(w, func(feed flume.Feed) error {
			w.wantNext(feed)
			time.Sleep(100 * time.Millisecond)
			w.wantNext(feed, numbered(5, 10)...)
			w.wantNext(feed)
			return nil
		}, "sinks.k1.maxEventsPerSecond = 50")
		w.wantDelivered("k1", numbered(0, 50)...)
	})
}

// takeAll returns how many events the feed gives.
func takeAll(feed flume.Feed) (n int) {
	for events, _ := feed.Next(); len(events) > 0; events, _ = feed.Next() {
		n += len(events)
	}
	return n
}

func TestASinkThatSendsAheadReachesItsRateOverALongRoundTrip(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply("r1>c1 c1>k1", "sinks.k1.maxEventsPerSecond = 1000", "channels.c1.capacity = 20000")
		w.behave("k1", func(context.Context, []flume.Event) error {
			feed := w.envs["k1"].Feed
			batches := 1
			for events, _ := feed.Next(); len(events) > 0; events, _ = feed.Next() {
				batches++
			}
			time.Sleep(400 * time.Millisecond)
			for range batches {
				feed.Delivered()
			}
			return nil
		})
		w.put("r1", numbered(0, 20000)...)
		pass(10 * time.Second)
		if sent := w.envs["k1"].Metrics.Value("EventDrainSuccessCount"); sent < 9000 || sent > 10050 {
			w.Errorf("%v events were delivered in 10 s", sent)
		}
		w.behave("k1", nil)
	})
}

func TestASinkTakesAheadOnlyItsPartOfASharedChannel(t *testing.T) {
	group := func(kind string) []string {
		return []string{"sinkgroups = g1", "sinkgroups.g1.sinks = k1 k2", "sinkgroups.g1.processor.type = " + kind}
	}
	for name, c := range map[string]struct {
		keys []string
		want []int
	}{
		"no group":     {nil, []int{50, 50}},
		"load_balance": {group("load_balance"), []int{50, 50}},
		"failover":     {group("failover"), []int{100, 0}},
	} {
		t.Run(name, func(t *testing.T) {
			inWorld(t, func(w *world) {
				w.apply("r1>c1 c1>k1 c1>k2", append(c.keys, "channels.c1.capacity = 100")...)
				var held [2]atomic.Int64
				answer := make(chan struct{})
				for i, sink := range []string{"k1", "k2"} {
					w.behave(sink, func(_ context.Context, events []flume.Event) error {
						time.Sleep(time.Duration(i+1) * time.Millisecond) // k1 has the first pick.
						held[i].Store(int64(len(events) + takeAll(w.envs[sink].Feed)))
						<-answer
						return nil
					})
				}
				w.put("r1", numbered(0, 100)...)
				pass(time.Second)
				got := []int{int(held[0].Load()), int(held[1].Load())}
				close(answer)
				expect.Equal(w, got, c.want...)
			})
		})
	}
}

func TestNothingIsSentAheadWhenAStopRunsOutOfTime(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply("r1>c1 c1>k1", "channels.c1.capacity = 1000")
		var ahead []int
		w.behave("k1", func(context.Context, []flume.Event) error {
			events, _ := w.envs["k1"].Feed.Next()
			ahead = append(ahead, len(events))
			time.Sleep(700 * time.Millisecond)
			return nil
		})
		w.put("r1", numbered(0, 1000)...)
		w.agent.Stop()
		expect.Equal(w, ahead[len(ahead)-4:], 10, 0, 0, 0)
	})
}
