package kafka_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/goleak"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/components/sink/kafka"
	"flume-agent/internal/net/kafka/kafkatest"
	"flume-agent/internal/store/queue/queuetest"
	"flume-agent/internal/testing/expect"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func open(t *testing.T, c *kafkatest.Fake, keys string) flume.Sink {
	return flumetest.Open(t, flumetest.NewRig(t, c.Keys(keys, "producer")), kafka.Spec)
}

func write(t *testing.T, sink flume.Sink, events ...flume.Event) {
	t.Helper()
	if err := sink.Write(t.Context(), events); err != nil {
		t.Fatal(err)
	}
}

// verdicts returns a write's failures as "index rejected" or "index retry".
func verdicts(t *testing.T, err error) (all []string) {
	t.Helper()
	failures, ok := errors.AsType[flume.EventErrors](err)
	if !ok {
		t.Fatalf("the write gave %v", err)
	}
	for _, f := range failures {
		all = append(all, fmt.Sprint(f.Index, map[bool]string{true: " rejected", false: " retry"}[f.Rejected]))
	}
	return slices.Sorted(slices.Values(all))
}

func TestTopicChoice(t *testing.T) {
	t.Parallel()
	for keys, want := range map[string]string{
		"":                                       "asked",
		"allowTopicOverride = false":             "default-flume-topic",
		"topicHeader = app":                      "web",
		"topicHeader = x\nkafka.topic = %{app}s": "webs",
		"allowTopicOverride = false\nkafka.topic = %{app}-%Y": "web-2023",
	} {
		c := kafkatest.NewFake(t, kfake.AllowAutoTopicCreation())
		write(t, open(t, c, keys), flumetest.Event("one", "topic", "asked", "app", "web", "timestamp", "1690000000000"))
		expect.Equal(t, kafkatest.Values(c.Records(t, want)), "one")
	}
}

func TestRecordFields(t *testing.T) {
	t.Parallel()
	c := kafkatest.NewFake(t, kfake.SeedTopics(1, "logs"))
	sink := open(t, c, "kafka.topic = logs\ntimestampHeader = at\nheader.id = trace")
	write(t, sink, flumetest.Event("one", "key", "k", "at", "1234", "id", "北京"), flumetest.Event("", "key", "", "at", "soon"), flume.Event{})
	write(t, open(t, c, "kafka.topic = logs\nuseFlumeEventFormat = true"), flumetest.Event("b", "h", "v"))
	var got []string
	for _, r := range c.Records(t, "logs") {
		got = append(got, fmt.Sprintf("%#v %#v %s %t", r.Key, r.Value, r.Headers, r.Timestamp.UnixMilli() == 1234))
	}
	expect.Equal(t, got,
		"[]byte{0x6b} []byte{0x6f, 0x6e, 0x65} [{trace 北京}] true",
		"[]byte{} []byte{} [] false",
		"[]byte(nil) []byte{} [] false", // An empty body must not become a tombstone.
		"[]byte(nil) []byte{0x2, 0x2, 0x68, 0x2, 0x76, 0x0, 0x2, 0x62} [] false")
}

func partitionsOf(t *testing.T, c *kafkatest.Fake) map[string]int32 {
	partitions := map[string]int32{}
	for _, r := range c.Records(t, "logs") {
		partitions[string(r.Value)] = r.Partition
	}
	return partitions
}

func TestKeysLandWhereJavaPutsThem(t *testing.T) {
	t.Parallel()
	c := kafkatest.NewFake(t, kfake.SeedTopics(97, "logs"))
	// The hashes are those in the tests of Kafka's own Utils.murmur2.
	hashes := map[string]int32{"21": -973932308, "foobar": -790332482, "a-little-bit-long-string": -985981536, "abc": 479470107}
	sink := open(t, c, "kafka.topic = logs")
	for key := range hashes {
		write(t, sink, flumetest.Event(key, "key", key))
	}
	got := partitionsOf(t, c)
	for key, hash := range hashes {
		expect.Equal(t, []int32{got[key]}, (hash&0x7fffffff)%97)
	}
}

func TestEventsWithoutKeysAreSpread(t *testing.T) {
	t.Parallel()
	c := kafkatest.NewFake(t, kfake.SeedTopics(2, "logs"))
	sink := open(t, c, "kafka.topic = logs")
	write(t, sink, flumetest.Event("a"), flumetest.Event("b"))
	write(t, sink, flumetest.Event("c"))
	if p := partitionsOf(t, c); p["a"] != p["b"] || p["a"] == p["c"] {
		t.Fatalf("the partitions are %v", p)
	}
}

func TestPinnedPartitionsAndHopelessEvents(t *testing.T) {
	t.Parallel()
	c := kafkatest.NewFake(t, kfake.SeedTopics(4, "logs"))
	sink := open(t, c, "kafka.topic = logs\ndefaultPartitionId = 3\npartitionIdHeader = p")
	for range 2 { // Before the client knows the topic, and after.
		err := sink.Write(t.Context(), []flume.Event{
			flumetest.Event("default", "key", "k"), flumetest.Event("header", "p", "1"),
			flumetest.Event("", "p", "4"), flumetest.Event("", "p", "one"), flumetest.Event("", "topic", "a/b"), flumetest.Event("", "topic", "absent"),
		})
		expect.Equal(t, verdicts(t, err), "2 rejected", "3 rejected", "4 rejected", "5 retry")
	}
	expect.Equal(t, []string{fmt.Sprint(partitionsOf(t, c))}, "map[default:3 header:1]")
}

func TestTooLargeIsRejectedAloneAndOrderHolds(t *testing.T) {
	t.Parallel()
	for name, size := range map[string]int{"for the broker": 30_000, "for the client": 2 << 20} {
		t.Run(name, func(t *testing.T) {
			c := kafkatest.NewFake(t)
			c.CreateTopic(t, "logs", 1, "max.message.bytes=20000")
			events := queuetest.Numbered(0, 40)
			want := slices.Delete(flumetest.Bodies(events), 17, 18)
			events[17].Body = make([]byte, size)
			err := open(t, c, "kafka.topic = logs").Write(t.Context(), events)
			expect.Equal(t, verdicts(t, err), "17 rejected")
			if !strings.Contains(err.Error(), fmt.Sprintf("it has %d bytes", size)) {
				t.Fatal(err)
			}
			expect.Equal(t, kafkatest.Values(c.Records(t, "logs")), want...)
		})
	}
}

func TestBatchesShrinkToWhatTheTopicTakes(t *testing.T) {
	t.Parallel()
	c := kafkatest.NewFake(t)
	c.CreateTopic(t, "logs", 1, "max.message.bytes=40000")
	sink, events := open(t, c, "kafka.topic = logs"), slices.Repeat([]flume.Event{{Body: make([]byte, 1000)}}, 200)
	for range 2 {
		write(t, sink, events...)
	}
	requests := c.Cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Observe: true, Count: -1})
	write(t, sink, events...)
	expect.Equal(t, []int{c.Count(t, "logs"), requests.Hits()}, 600, 8)
}

func TestEveryCodecAndAckLevel(t *testing.T) {
	t.Parallel()
	c := kafkatest.NewFake(t, kfake.SeedTopics(1, "logs"))
	body := strings.Repeat("compressible ", 100)
	for i, codec := range []string{"none", "gzip", "snappy", "lz4", "zstd"} {
		acks := []string{"0", "1", "-1", "all", "all\nkafka.producer.enable.idempotence = true"}[i]
		write(t, open(t, c, "kafka.topic = logs\nkafka.producer.compression.type = "+codec+"\nkafka.producer.acks = "+acks), flumetest.Event(body))
		expect.Eventually(t, "the record", func() bool { return c.Count(t, "logs") == i+1 })
	}
	for i, r := range c.Records(t, "logs") {
		if int(r.Attrs.CompressionType()) != i || string(r.Value) != body || (r.ProducerID >= 0) != (i == 4) {
			t.Errorf("record %d has codec %d and producer %d", i, r.Attrs.CompressionType(), r.ProducerID)
		}
	}
}

func TestStalledWriteEndsAndTheNextSucceeds(t *testing.T) {
	t.Parallel()
	c := kafkatest.NewFake(t, kfake.SeedTopics(1, "logs"))
	outage := c.Cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.Produce}, Err: kerr.NotEnoughReplicas, Count: -1})
	err := open(t, c, "kafka.topic = logs\nkafka.producer.delivery.timeout.ms = 50").Write(t.Context(), queuetest.Numbered(0, 1))
	expect.Equal(t, verdicts(t, err), "0 retry")
	if !strings.Contains(err.Error(), "delivery.timeout.ms") {
		t.Fatal(err)
	}

	sink, before := open(t, c, "kafka.topic = logs"), outage.Hits()
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() { ended <- sink.Write(ctx, queuetest.Numbered(0, 2)) }()
	expect.Eventually(t, "retries", func() bool { return outage.Hits() > before+2 })
	cancel()
	expect.Equal(t, verdicts(t, <-ended), "0 retry", "1 retry")
	outage.Remove()
	write(t, sink, flumetest.Event("after"))
	if values := kafkatest.Values(c.Records(t, "logs")); !slices.Contains(values, "after") {
		t.Fatalf("the topic holds %q", values)
	}
}

func TestConfigMistakesAreNamed(t *testing.T) {
	const broker = "kafka.bootstrap.servers = PLAINTEXT://127.0.0.1:1\n"
	for keys, want := range map[string]string{
		"brokerList = 127.0.0.1:1":                          "warning: x.brokerList: is an outdated spelling",
		"kafka.bootstrap.servers = broker":                  `"broker" is not a host:port`,
		broker + "requiredAcks = -1":                        "write x.kafka.producer.acks",
		broker + "batchSize = 20":                           "write x.flumeBatchSize",
		broker + "kafka.topic = a,b":                        "is not a topic name",
		broker + "kafka.producer.acks = 2":                  "error: x.kafka.producer.acks",
		broker + "kafka.producer.enable.idempotence = true": "needs x.kafka.producer.acks = all",
		broker + "kafka.producer.lingr.ms = 1":              "did you mean x.kafka.producer.linger.ms?",
		broker + "kafka.producer.sasl.mechanism = OAUTH":    "error: x.kafka.producer.sasl.mechanism",
		broker + "kafka.producer.partitioner.class = my.P":  "error: x.kafka.producer.partitioner.class",
	} {
		if got := flumetest.Diagnose(flumetest.NewRig(t, keys), kafka.Spec); !strings.Contains(got, want) {
			t.Errorf("%s\ngave %q, want %q", keys, got, want)
		}
	}
	rig := flumetest.NewRig(t, broker+"kafka.flumeBatchSize = 20\nkafka.producer.linger.ms = 1")
	expect.Equal(t, []int{flumetest.Build(t, rig, kafka.Spec).Batching().Size, strings.Count(rig.Findings(), "\n")}, 20, 0)
}

func TestATopicThatIsMadeAgainIsWrittenTo(t *testing.T) {
	t.Parallel()
	for _, keys := range []string{"", "kafka.producer.acks = all\nkafka.producer.enable.idempotence = true"} {
		c := kafkatest.NewFake(t, kfake.SeedTopics(3, "logs"))
		rig := flumetest.NewRig(t, c.Keys("kafka.topic = logs\n"+keys, "producer"))
		sink, failures := flumetest.Open(t, rig, kafka.Spec), 0.0
		write(t, sink, flumetest.Event("old"))
		c.DeleteTopic(t, "logs")
		c.CreateTopic(t, "logs", 1)
		if err := sink.Write(t.Context(), []flume.Event{flumetest.Event("new")}); err != nil {
			expect.Equal(t, verdicts(t, err), "0 retry")
			write(t, sink, flumetest.Event("new"))
			failures++
		}
		expect.Equal(t, kafkatest.Values(c.Records(t, "logs")), "new")
		expect.Equal(t, []float64{rig.Metrics.Value("RollbackCount")}, failures)
	}
}
