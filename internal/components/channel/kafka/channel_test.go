package kafka_test

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/goleak"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/components/channel/kafka"
	"flume-agent/internal/net/kafka/kafkatest"
	"flume-agent/internal/store/queue"
	"flume-agent/internal/store/queue/queuetest"
	"flume-agent/internal/testing/expect"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const topic = "flume-channel"

type subject struct {
	queue.Channel
	*flumetest.Rig
	shut func()
}

func open(t *testing.T, c *kafkatest.Fake, keys string) subject {
	t.Helper()
	s := subject{Rig: flumetest.NewRig(t, c.Keys(keys, "producer", "consumer"))}
	s.Channel = flumetest.Build(t, s.Rig, kafka.Spec)
	if err := s.Open(t.Context()); err != nil {
		t.Fatal(err)
	}
	s.shut = sync.OnceFunc(func() { _ = s.Close(context.Background()) })
	t.Cleanup(s.shut)
	return s
}

func TestConformance(t *testing.T) {
	t.Parallel()
	queuetest.Suite{Durable: true, Store: func(t *testing.T) func(string) queue.Channel {
		c := kafkatest.NewFake(t, kfake.NumBrokers(2), kfake.SeedTopics(3, topic))
		return func(keys string) queue.Channel { return open(t, c, keys).Channel }
	}}.Run(t)
}

func TestWithoutSinkItWritesFlumesBytesAndJoinsNoGroup(t *testing.T) {
	t.Parallel()
	c := kafkatest.NewFake(t, kfake.SeedTopics(1, topic))
	queuetest.Put(t, open(t, c, ""), flumetest.Event("b", "key", "v"))
	queuetest.Put(t, open(t, c, "parseAsFlumeEvent = false"), flumetest.Event("b", "key", "v", "other", "x"))
	records := c.Records(t, topic)
	expect.Equal(t, kafkatest.Values(records), "\x02\x06key\x02v\x00\x02b", "b")
	expect.Equal(t, []string{string(records[0].Key), string(records[1].Key)}, "v", "v")
	if group := c.Cluster.GroupInfo("flume"); group != nil {
		t.Fatalf("there is a group: %+v", group)
	}
}

func TestWithoutSourceItReadsOthersRecords(t *testing.T) {
	t.Parallel()
	c := kafkatest.NewFake(t, kfake.SeedTopics(1, topic))
	c.Produce(t, &kgo.Record{Topic: topic, Key: []byte("k"), Value: []byte("one")}, &kgo.Record{Topic: topic, Value: []byte("two")})
	expect.Equal(t, flumetest.Texts(queuetest.Drain(t, open(t, c, "parseAsFlumeEvent = false"), 2)), "{key=k} one", "{} two")
}

func TestOffsetStopsAtTheFirstOpenLease(t *testing.T) {
	t.Parallel()
	c := kafkatest.NewFake(t, kfake.SeedTopics(1, topic))
	s, began := open(t, c, ""), queue.Now()
	queuetest.Put(t, s, queuetest.Numbered(0, 9)...)
	first, _ := queuetest.Take(t, s, queuetest.UpTo(3))
	second, _ := queuetest.Take(t, s, queuetest.UpTo(3))
	third, _ := queuetest.Take(t, s, queuetest.UpTo(3))
	third.Commit()
	second.Rollback()
	first.Commit()
	c.AwaitCommit(t, "flume", topic, 0, 3)
	expect.Equal(t, flumetest.Bodies(queuetest.Drain(t, s, 2)), flumetest.Bodies(queuetest.Numbered(3, 2))...)
	expect.Equal(t, []int{s.Stats().Held}, 6)
	if oldest := s.Backlog().Oldest; oldest < began {
		t.Errorf("the oldest put is at %d, before the test began at %d", oldest, began)
	}
	queuetest.Drain(t, s, 1)
	c.AwaitCommit(t, "flume", topic, 0, 9)
	expect.Equal(t, []queue.PutTime{s.Backlog().Oldest}, 0)
}

func TestLeasesOfALostPartitionAreVoid(t *testing.T) {
	t.Parallel()
	c := kafkatest.NewFake(t, kfake.SeedTopics(1, topic))
	s := open(t, c, "")
	queuetest.Put(t, s, queuetest.Numbered(0, 6)...)
	committed, _ := queuetest.Take(t, s, queuetest.UpTo(2))
	rolledBack, _ := queuetest.Take(t, s, queuetest.UpTo(2))
	c.Cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Heartbeat}, Err: kerr.IllegalGeneration, TopLevel: true})
	expect.Eventually(t, "a second assignment", func() bool { return s.Logs.FilterMessage("reading a partition").Len() == 2 })
	committed.Commit()
	rolledBack.Rollback()
	expect.Equal(t, flumetest.Bodies(queuetest.Drain(t, s, 6)), flumetest.Bodies(queuetest.Numbered(0, 6))...)
	c.AwaitCommit(t, "flume", topic, 0, 6)
}

func TestTooLargeIsDroppedAloneNamedAndCounted(t *testing.T) {
	t.Parallel()
	c := kafkatest.NewFake(t)
	c.CreateTopic(t, topic, 1, "max.message.bytes=20000")
	s := open(t, c, "")
	queuetest.Put(t, s, flumetest.Event("a"), flumetest.Event(strings.Repeat("x", 30_000), "file", "huge.log"), flumetest.Event("b"))
	expect.Equal(t, flumetest.Bodies(queuetest.Drain(t, s, 2)), "a", "b")
	expect.Equal(t, []float64{s.Metrics.Value("EventDropCount")}, 1)
	logged := s.Logs.FilterMessageSnippet("too large").All()
	if len(logged) != 1 || logged[0].ContextMap()["headers"] != "{file=huge.log}" {
		t.Fatalf("logged %v", logged)
	}
}

// refuseRecords has the cluster answer with an error to each record batch that holds the text.
func refuseRecords(c *kafkatest.Fake, text string, cause *kerr.Error) *kfake.FaultHandle {
	return c.Cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: cause, Count: -1, When: func(r kmsg.Request) bool {
		return bytes.Contains(r.AppendTo(nil), []byte(text))
	}})
}

func TestAnInvalidRecordIsDroppedAlone(t *testing.T) {
	t.Parallel()
	for _, cause := range []*kerr.Error{kerr.InvalidRecord, kerr.CorruptMessage} {
		c := kafkatest.NewFake(t, kfake.SeedTopics(1, topic))
		refuseRecords(c, "invalid", cause)
		s := open(t, c, "")
		queuetest.Put(t, s, flumetest.Event("a"), flumetest.Event("invalid"), flumetest.Event("b"))
		queuetest.Put(t, s, flumetest.Event("later"))
		expect.Equal(t, flumetest.Bodies(queuetest.Drain(t, s, 3)), "a", "b", "later")
		expect.Equal(t, []float64{s.Metrics.Value("EventDropCount")}, 1)
	}
}

func TestAWrongClockDropsNothing(t *testing.T) {
	t.Parallel()
	c := kafkatest.NewFake(t, kfake.SeedTopics(1, topic))
	s, skew := open(t, c, ""), refuseRecords(c, "waits", kerr.InvalidTimestamp)
	expect.NoError(t, s.Reserve(t.Context(), queue.Size{Events: 1, Bytes: len("waits")}, queue.WaitKeepAlive))
	queuetest.Append(s, flumetest.Event("waits"))
	expect.Eventually(t, "the failure", s.Metrics.Failing)
	skew.Remove()
	expect.Equal(t, flumetest.Bodies(queuetest.Drain(t, s, 1)), "waits")
}

func TestWhatWasFetchedOutlivesItsTopic(t *testing.T) {
	t.Parallel()
	c := kafkatest.NewFake(t, kfake.SeedTopics(1, topic))
	s := open(t, c, "")
	queuetest.Put(t, s, flumetest.Event("leased"), flumetest.Event("fetched"))
	lease, _ := queuetest.Take(t, s, queuetest.UpTo(1))
	c.DeleteTopic(t, topic)
	c.CreateTopic(t, topic, 1)
	expect.Eventually(t, "a second assignment", func() bool { return s.Logs.FilterMessage("reading a partition").Len() == 2 })
	queuetest.Put(t, s, flumetest.Event("new"))
	lease.Rollback()
	expect.Equal(t, flumetest.Bodies(queuetest.Drain(t, s, 3)), "leased", "fetched", "new")
	c.AwaitCommit(t, "flume", topic, 0, 1)
	expect.Equal(t, []float64{s.Metrics.Value("EventLossCount")}, 0)
}

func TestRetentionOfWhatWasFetchedIsNoLoss(t *testing.T) {
	t.Parallel()
	c := kafkatest.NewFake(t, kfake.SeedTopics(1, topic))
	s := open(t, c, "")
	queuetest.Put(t, s, queuetest.Numbered(0, 5)...)
	queuetest.Drain(t, s, 1)
	c.DeleteBefore(t, topic, 0, 5)
	queuetest.Put(t, s, queuetest.Numbered(5, 1)...)
	expect.Eventually(t, "the next fetch", func() bool { return s.Stats().Held == 5 })
	expect.Equal(t, flumetest.Bodies(queuetest.Drain(t, s, 5)), flumetest.Bodies(queuetest.Numbered(1, 5))...)
	expect.Equal(t, []float64{s.Metrics.Value("EventLossCount")}, 0)
}

func TestBadPartitionLosesNothing(t *testing.T) {
	t.Parallel()
	c := kafkatest.NewFake(t, kfake.SeedTopics(3, topic))
	s := open(t, c, "partitionIdHeader = p\nparseAsFlumeEvent = false")
	queuetest.Put(t, s, flumetest.Event("pinned", "p", "2"), flumetest.Event("absent", "p", "9"), flumetest.Event("word", "p", "two"))
	records := c.Records(t, topic)
	expect.Equal(t, slices.Sorted(slices.Values(kafkatest.Values(records))), "absent", "pinned", "word")
	expect.Equal(t, []int32{records[slices.Index(kafkatest.Values(records), "pinned")].Partition}, 2)
}

func TestOutageHoldsPutsAndRefusesCallers(t *testing.T) {
	t.Parallel()
	c := kafkatest.NewFake(t, kfake.SeedTopics(1, topic))
	s, one := open(t, c, "keep-alive = 0"), queue.Size{Events: 1}
	put := func(body string) (*queue.Receipt, *kfake.FaultHandle) {
		outage := c.Cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.TopicAuthorizationFailed, Count: -1})
		if err := s.Reserve(t.Context(), queue.Size{Events: 1, Bytes: len(body)}, queue.WaitKeepAlive); err != nil {
			t.Fatal(err)
		}
		return queuetest.Append(s, flumetest.Event(body)), outage
	}
	receipt, outage := put("waits")
	expect.Eventually(t, "callers to be refused", func() bool {
		err := s.Reserve(t.Context(), one, queue.WaitKeepAlive)
		if err == nil {
			s.Unreserve(one)
		}
		return errors.Is(err, flume.ErrFull) && s.Metrics.Failing()
	})
	expect.Equal(t, []bool{receipt.IsSafe()}, false)
	outage.Remove()
	<-receipt.Safe()
	expect.Equal(t, []bool{receipt.IsSafe(), s.Metrics.Failing()}, true, false)
	expect.Equal(t, flumetest.Bodies(queuetest.Drain(t, s, 1)), "waits")

	receipt, _ = put("abandoned")
	s.shut()
	if !errors.Is(receipt.Err(), queue.ErrClosed) {
		t.Fatalf("a put that was never stored has the error %v", receipt.Err())
	}
}

func TestOldKeysWork(t *testing.T) {
	t.Parallel()
	c := kafkatest.NewFake(t, kfake.SeedTopics(1, "old"))
	c.Send(t, "old", 0, "history")
	rig := flumetest.NewRig(t, "topic = old\ngroupId = g\nreadSmallestOffset = false\ncapacity = 5\nbrokerList = "+c.Bootstrap)
	s := flumetest.Open(t, rig, kafka.Spec)
	s.TryTake(queuetest.UpTo(1))
	c.AwaitCommit(t, "g", "old", 0, 1)
	expect.Equal(t, []int{strings.Count(rig.Findings(), "\n")}, 4)
}
