package agent_test

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/observe/status"
	"flume-agent/internal/testing/expect"
)

// rejectEveryTenth rejects the events whose number ends in 5.
func rejectEveryTenth(_ context.Context, events []flume.Event) error {
	var verdicts flume.EventErrors
	for i, e := range events {
		if strings.HasSuffix(string(e.Body), "5") {
			verdicts = append(verdicts, flume.EventError{Index: i, Err: errors.New("no timestamp"), Rejected: true})
		}
	}
	return verdicts.OrNil()
}

func TestAnEventToBeRetriedHoldsOnlyItsOwnRoom(t *testing.T) {
	inWorld(t, func(w *world) {
		w.behave("k1", failing("0042", false))
		w.apply("r1>c1 c1>k1", "sinks.k1.coalesce = true")
		w.put("r1", numbered(0, 100)...)
		w.wantMetric("c1", "ChannelSize", 1)
		w.wantMetric("c1", "EventTakeSuccessCount", 99)
	})
}

func TestLaterEventsFlowPastARejectedOne(t *testing.T) {
	inWorld(t, func(w *world) {
		w.behave("k1", failing("0001", true))
		w.apply("r1>c1 c1>k1")
		// Each put is as large as the whole channel.
		w.put("r1", numbered(0, 100)...)
		w.put("r1", numbered(100, 400)...)
		pass(time.Minute)
		w.wantDelivered("k1", slices.Delete(numbered(0, 400), 1, 2)...)
		w.wantMetric("c1", "RejectedSize", 1)
		expect.Equal(w, []status.State{w.component("k1").State()}, status.Failing)

		w.behave("k1", nil)
		pass(5 * time.Second)
		w.wantMetric("k1", "EventDrainSuccessCount", 400)
		w.wantMetric("c1", "RejectedSize", 0)
		expect.Equal(w, []status.State{w.component("k1").State()}, status.Flowing)
	})
}

func TestRejectedEventsFillTheirChannelAndNoMore(t *testing.T) {
	inWorld(t, func(w *world) {
		w.behave("k1", rejectEveryTenth)
		w.apply("r1>c1 c1>k1", "channels.c1.capacity = 20")
		for i := 0; i < 200; i += 10 {
			w.put("r1", numbered(i, i+10)...)
		}
		if err := w.offer("r1", numbered(200, 201)...); !errors.Is(err, flume.ErrFull) {
			w.Fatal(err)
		}
		w.wantMetric("c1", "ChannelSize", 20)
	})
}

func TestADeadLetterChannelThatTheSourceFeedsDoesNotDeadlock(t *testing.T) {
	inWorld(t, func(w *world) {
		w.behave("k2", rejectEveryTenth)
		w.apply("r1>c1 r1>c2 c1>k1 c2>k2", "sinks.k2.deadLetterChannel = c1")
		w.put("r1", numbered(0, 2000)...)
		w.wantMetric("k2", "EventDrainSuccessCount", 1800)
		w.wantMetric("k1", "EventDrainSuccessCount", 2200)
	})
}

func TestAFullDeadLetterChannelHoldsOnlyTheLetters(t *testing.T) {
	inWorld(t, func(w *world) {
		w.behave("k1", rejectEveryTenth)
		w.behave("k2", down)
		w.apply("r1>c1 c1>k1 c2>k2", "sinks.k1.deadLetterChannel = c2", "channels.c2.capacity = 3")
		w.put("r1", numbered(0, 500)...)
		w.wantMetric("k1", "EventDrainSuccessCount", 450)
		w.wantMetric("c1", "ChannelSize", 50)

		w.apply("r1>c1 c1>k1 c2>k2", "sinks.k1.deadLetterChannel = c2", "channels.c2.capacity = 3", "sinks.k1.version = 2")
		w.behave("k2", nil)
		pass(time.Minute)
		w.wantMetric("k2", "EventDrainSuccessCount", 50)
		w.wantMetric("c1", "ChannelSize", 0)
	})
}

func TestLettersThatWaitForRoomGoInWhenTheirSinkStops(t *testing.T) {
	inWorld(t, func(w *world) {
		w.behave("k1", rejectEveryTenth)
		w.apply("r1>c1 c1>k1", "channels = c1 c2", "channels.c2.type = memory", "channels.c2.capacity = 3", "sinks.k1.deadLetterChannel = c2")
		w.put("r1", numbered(0, 100)...)
		w.wantMetric("c2", "ChannelSize", 3)
		w.agent.Stop()
		expect.Equal(w, []bool{w.wantLog("will read or send them again").ContextMap()["events"] == int64(10)}, true)
	})
}

func TestVerdictsJoinedWithAnotherErrorCommitNothing(t *testing.T) {
	inWorld(t, func(w *world) {
		w.behave("k1", func(ctx context.Context, events []flume.Event) error {
			return errors.Join(rejectEveryTenth(ctx, events), errors.New("the flush failed"))
		})
		w.apply("r1>c1 c1>k1")
		w.put("r1", numbered(0, 10)...)
		w.wantMetric("c1", "EventTakeSuccessCount", 0)
	})
}

func TestARejectedEventIsOfferedToTheGroupsOtherSink(t *testing.T) {
	inWorld(t, func(w *world) {
		e := numbered(0, 3)
		w.behave("k1", failing("0001", true))
		w.apply("r1>c1 c1>k1 c1>k2", group("type = failover")...)
		w.put("r1", e[:2]...)
		w.put("r1", e[2])
		pass(time.Second)
		w.wantDelivered("k1", e[0], e[2])
		w.wantDelivered("k2", e[1])
	})
}

func TestAClosingChannelWaitsForADeadLetterToBeStored(t *testing.T) {
	dir := t.TempDir()
	keys := append(onDisk(dir, "c1", "c2"), "sinks.k1.deadLetterChannel = c2")
	inWorld(t, func(w *world) {
		w.behave("k1", rejectEveryTenth)
		w.apply("r1>c1 c1>k1 c2>k2", keys...)
		mend := breakFolder(t, dir+"/c2")
		w.put("r1", numbered(5, 6)...)
		time.AfterFunc(100*time.Millisecond, mend)
		w.apply("r1>c1 c1>k1 c2>k2", append(keys, "channels.c1.dataDirs = "+dir+"/c1,"+dir+"/more")...)
		pass(time.Minute)
		w.wantDelivered("k2", numbered(5, 6)...)
	})
}
