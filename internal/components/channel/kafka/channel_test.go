package kafka_test

import (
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

	"flume-agent/internal/components"
	"flume-agent/internal/components/channel/channeltest"
	"flume-agent/internal/components/channel/kafka"
	ct "flume-agent/internal/components/componenttest"
	"flume-agent/internal/event"
	"flume-agent/internal/kafka/kafkatest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const topic = "flume-channel"

type subject struct {
	components.Channel
	*ct.Rig
	shut func()
}

func open(t *testing.T, c *kafkatest.Fake, keys string) subject {
	t.Helper()
	s := subject{Rig: ct.NewRig(t, c.Keys(keys, "producer", "consumer"))}
	s.Channel = ct.Build(t, s.Rig, kafka.Spec)
	if err := s.Open(t.Context()); err != nil {
		t.Fatal(err)
	}
	s.shut = sync.OnceFunc(func() { _ = s.Close() })
	t.Cleanup(s.shut)
	return s
}

func TestConformance(t *testing.T) {
	t.Parallel()
	channeltest.Suite{Durable: true, Store: func(t *testing.T) func(string) components.Channel {
		c := kafkatest.NewFake(t, kfake.NumBrokers(2), kfake.SeedTopics(3, topic))
		return func(keys string) components.Channel { return open(t, c, keys).Channel }
	}}.Run(t)
}

func TestWithoutSinkItWritesFlumesBytesAndJoinsNoGroup(t *testing.T) {
	t.Parallel()
	c := kafkatest.NewFake(t, kfake.SeedTopics(1, topic))
	channeltest.Put(t, open(t, c, ""), ct.Event("b", "key", "v"))
	channeltest.Put(t, open(t, c, "parseAsFlumeEvent = false"), ct.Event("b", "key", "v", "other", "x"))
	records := c.Records(t, topic)
	ct.Equal(t, kafkatest.Values(records), "\x02\x06key\x02v\x00\x02b", "b")
	ct.Equal(t, []string{string(records[0].Key), string(records[1].Key)}, "v", "v")
	if group := c.Cluster.GroupInfo("flume"); group != nil {
		t.Fatalf("there is a group: %+v", group)
	}
}

func TestWithoutSourceItReadsOthersRecords(t *testing.T) {
	t.Parallel()
	c := kafkatest.NewFake(t, kfake.SeedTopics(1, topic))
	c.Produce(t, &kgo.Record{Topic: topic, Key: []byte("k"), Value: []byte("one")}, &kgo.Record{Topic: topic, Value: []byte("two")})
	ct.Equal(t, ct.Texts(channeltest.Drain(t, open(t, c, "parseAsFlumeEvent = false"), 2)), "{key=k} one", "{} two")
}

func TestOffsetStopsAtTheFirstOpenLease(t *testing.T) {
	t.Parallel()
	c := kafkatest.NewFake(t, kfake.SeedTopics(1, topic))
	s := open(t, c, "")
	channeltest.Put(t, s, channeltest.Numbered(0, 9)...)
	first, _ := channeltest.Take(t, s, channeltest.UpTo(3))
	second, _ := channeltest.Take(t, s, channeltest.UpTo(3))
	third, _ := channeltest.Take(t, s, channeltest.UpTo(3))
	third.Commit()
	second.Rollback()
	first.Commit()
	c.AwaitCommit(t, "flume", topic, 0, 3)
	ct.Equal(t, ct.Bodies(channeltest.Drain(t, s, 2)), ct.Bodies(channeltest.Numbered(3, 2))...)
	ct.Equal(t, []int{s.Stats().Held}, 6)
	channeltest.Drain(t, s, 1)
	c.AwaitCommit(t, "flume", topic, 0, 9)
}

func TestLeasesOfALostPartitionAreVoid(t *testing.T) {
	t.Parallel()
	c := kafkatest.NewFake(t, kfake.SeedTopics(1, topic))
	s := open(t, c, "")
	channeltest.Put(t, s, channeltest.Numbered(0, 6)...)
	committed, _ := channeltest.Take(t, s, channeltest.UpTo(2))
	returned, _ := channeltest.Take(t, s, channeltest.UpTo(2))
	c.Cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Heartbeat}, Err: kerr.IllegalGeneration, TopLevel: true})
	ct.Eventually(t, "a second spell", func() bool { return s.Logs.FilterMessage("reading a partition").Len() == 2 })
	committed.Commit()
	returned.Rollback()
	ct.Equal(t, ct.Bodies(channeltest.Drain(t, s, 6)), ct.Bodies(channeltest.Numbered(0, 6))...)
	c.AwaitCommit(t, "flume", topic, 0, 6)
}

func TestTooLargeIsDroppedAloneNamedAndCounted(t *testing.T) {
	t.Parallel()
	c := kafkatest.NewFake(t)
	c.CreateTopic(t, topic, 1, "max.message.bytes=20000")
	s := open(t, c, "")
	channeltest.Put(t, s, ct.Event("a"), ct.Event(strings.Repeat("x", 30_000), "file", "huge.log"), ct.Event("b"))
	ct.Equal(t, ct.Bodies(channeltest.Drain(t, s, 2)), "a", "b")
	ct.Equal(t, []float64{s.Metrics.Value("EventDropCount")}, 1)
	logged := s.Logs.FilterMessageSnippet("too large").All()
	if len(logged) != 1 || logged[0].ContextMap()["headers"] != "{file=huge.log}" {
		t.Fatalf("logged %v", logged)
	}
}

func TestBadPartitionLosesNothing(t *testing.T) {
	t.Parallel()
	c := kafkatest.NewFake(t, kfake.SeedTopics(3, topic))
	s := open(t, c, "partitionIdHeader = p\nparseAsFlumeEvent = false")
	channeltest.Put(t, s, ct.Event("pinned", "p", "2"), ct.Event("absent", "p", "9"), ct.Event("word", "p", "two"))
	records := c.Records(t, topic)
	ct.Equal(t, slices.Sorted(slices.Values(kafkatest.Values(records))), "absent", "pinned", "word")
	ct.Equal(t, []int32{records[slices.Index(kafkatest.Values(records), "pinned")].Partition}, 2)
}

func TestOutageHoldsPutsAndRefusesCallers(t *testing.T) {
	t.Parallel()
	c := kafkatest.NewFake(t, kfake.SeedTopics(1, topic))
	s, one := open(t, c, "keep-alive = 0"), event.Size{Events: 1}
	put := func(body string) (*components.Receipt, *kfake.FaultHandle) {
		outage := c.Cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.TopicAuthorizationFailed, Count: -1})
		if err := s.Reserve(t.Context(), event.Size{Events: 1, Bytes: len(body)}, components.WaitKeepAlive); err != nil {
			t.Fatal(err)
		}
		return channeltest.Append(s, ct.Event(body)), outage
	}
	receipt, outage := put("waits")
	ct.Eventually(t, "callers to be refused", func() bool {
		err := s.Reserve(t.Context(), one, components.WaitKeepAlive)
		if err == nil {
			s.Unreserve(one)
		}
		return errors.Is(err, components.ErrFull) && s.Metrics.Failing()
	})
	ct.Equal(t, []bool{receipt.IsSafe()}, false)
	outage.Remove()
	<-receipt.Safe()
	ct.Equal(t, []bool{receipt.IsSafe(), s.Metrics.Failing()}, true, false)
	ct.Equal(t, ct.Bodies(channeltest.Drain(t, s, 1)), "waits")

	receipt, _ = put("abandoned")
	s.shut()
	if !errors.Is(receipt.Err(), components.ErrClosed) {
		t.Fatalf("a put that was never stored has the error %v", receipt.Err())
	}
}

func TestOldKeysWork(t *testing.T) {
	t.Parallel()
	c := kafkatest.NewFake(t, kfake.SeedTopics(1, "old"))
	c.Send(t, "old", 0, "history")
	rig := ct.NewRig(t, "topic = old\ngroupId = g\nreadSmallestOffset = false\ncapacity = 5\nbrokerList = "+c.Bootstrap)
	s := ct.Open(t, rig, kafka.Spec)
	s.TryTake(channeltest.UpTo(1))
	c.AwaitCommit(t, "g", "old", 0, 1)
	ct.Equal(t, []int{len(rig.Report.Diagnostics())}, 4)
}
