package kafka_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/goleak"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/components/source/kafka"
	"flume-agent/internal/format/avro"
	"flume-agent/internal/net/kafka/kafkatest"
	"flume-agent/internal/store/queue"
	"flume-agent/internal/testing/expect"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const fromStart = "kafka.consumer.auto.offset.reset = earliest\n"

// running is a source at work.
type running struct {
	*flumetest.Rig
	*flumetest.Output
	source flume.Source
	// stop ends the reading, and shut closes the source too.
	stop, shut func()
}

func start(t *testing.T, c *kafkatest.Fake, keys string) *running {
	return startInto(t, c, keys, &flumetest.Output{}, nil)
}

func held() *flumetest.Output {
	out := &flumetest.Output{}
	out.Hold.Store(true)
	return out
}

func startInto(t *testing.T, c *kafkatest.Fake, keys string, out *flumetest.Output, predecessor flume.Source) *running {
	t.Helper()
	return startWith(t, c, keys, out, func(env *flume.Env) { env.Predecessor = predecessor })
}

// startWith lets prepare change the source's environment before it opens.
func startWith(t *testing.T, c *kafkatest.Fake, keys string, out *flumetest.Output, prepare func(*flume.Env)) *running {
	t.Helper()
	r := &running{Rig: flumetest.NewRig(t, c.Keys(keys, "consumer")), Output: out}
	r.source = flumetest.Build(t, r.Rig, kafka.Spec)
	if out.Cursors != nil {
		r.Env.Cursors = out.Cursors
	}
	prepare(r.Env)
	expect.NoError(t, r.source.Open(t.Context()))
	r.stop = flumetest.Run(t, r.source, out)
	r.shut = sync.OnceFunc(func() {
		r.stop()
		expect.NoError(t, r.source.Close(context.Background()))
	})
	t.Cleanup(func() {
		r.shut()
		if t.Failed() {
			for _, entry := range r.Logs.All() {
				t.Log(entry.Message, entry.ContextMap())
			}
		}
	})
	return r
}

// expect waits for the events with these bodies, in any order, and no others.
func (r *running) expect(t *testing.T, bodies ...string) {
	t.Helper()
	expect.Equal(t, slices.Sorted(slices.Values(flumetest.Bodies(r.Await(t, len(bodies))))), slices.Sorted(slices.Values(bodies))...)
}

func (r *running) awaitMetric(t *testing.T, name string, want float64) {
	t.Helper()
	expect.Eventually(t, fmt.Sprint(name, " to be ", want), func() bool { return r.Metrics.Value(name) == want })
}

func TestHeadersAreFlumes(t *testing.T) {
	t.Parallel()
	c := kafkatest.NewFake(t, kfake.SeedTopics(2, "logs"))
	at := time.UnixMilli(1700000000123)
	c.Produce(t,
		&kgo.Record{Topic: "logs", Partition: 1, Timestamp: at, Key: []byte("k"), Value: []byte("one"), Headers: []kgo.RecordHeader{
			{Key: "trace", Value: []byte("old")}, {Key: "trace", Value: []byte("北京")}, {Key: "other", Value: []byte("x")},
		}},
		&kgo.Record{Topic: "logs", Partition: 1, Timestamp: at.Add(time.Millisecond)})
	for keys, want := range map[string][]string{
		"header.id = trace": {
			"{id=北京, key=k, offset=0, partition=1, timestamp=1700000000123, topic=logs} one",
			"{offset=1, partition=1, timestamp=1700000000124, topic=logs} ",
		},
		"topicHeader = from":     {"{from=logs, key=k, offset=0, partition=1, timestamp=1700000000123} one"},
		"setTopicHeader = false": {"{key=k, offset=0, partition=1, timestamp=1700000000123} one"},
	} {
		r := start(t, c, fmt.Sprintf("%skafka.topics = logs\nkafka.consumer.group.id = %x\n%s", fromStart, keys, keys))
		expect.Equal(t, flumetest.Texts(r.Await(t, 2))[:len(want)], want...)
	}
}

func TestFlumeFormatKeepsOwnHeadersAndLosesNoForeignRecord(t *testing.T) {
	t.Parallel()
	c := kafkatest.NewFake(t, kfake.SeedTopics(1, "logs"))
	encoded := avro.AppendEvent(nil, new(flumetest.Event("one", "timestamp", "5", "topic", "first", "key", "inner")))
	at := time.UnixMilli(7)
	c.Produce(t, &kgo.Record{Topic: "logs", Key: []byte("outer"), Value: encoded},
		&kgo.Record{Topic: "logs", Timestamp: at, Value: []byte("plain text")},
		&kgo.Record{Topic: "logs", Timestamp: at, Value: []byte("\x00\x02ab")})
	r := start(t, c, fromStart+"kafka.topics = logs\nuseFlumeEventFormat = true")
	expect.Equal(t, flumetest.Texts(r.Await(t, 3)),
		"{key=outer, offset=0, partition=0, timestamp=5, topic=first} one",
		"{offset=1, partition=0, timestamp=7, topic=logs} plain text",
		"{offset=2, partition=0, timestamp=7, topic=logs} \x00\x02ab")
	r.awaitMetric(t, "EventReadFail", 2)
}

func TestOffsetsFollowSafeEventsOnly(t *testing.T) {
	t.Parallel()
	for name, keys := range map[string]string{"group": "kafka.topics = logs", "fixed": "kafka.partitions = logs:0"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := kafkatest.NewFake(t, kfake.SeedTopics(1, "logs"))
			c.Send(t, "logs", 0, "a", "b")
			first := startInto(t, c, fromStart+keys, held(), nil)
			first.expect(t, "a", "b")
			first.Commit()
			c.AwaitCommit(t, "flume", "logs", 0, 2)
			c.Send(t, "logs", 0, "c", "d", "e")
			first.Await(t, 5)
			first.awaitMetric(t, "KafkaPartitionLag", 3)
			first.awaitMetric(t, "KafkaPartitionUnsafe", 3)
			first.shut()

			second := startInto(t, c, fromStart+keys, held(), nil)
			second.expect(t, "c", "d", "e")
			second.stop()
			second.Commit() // The drain, between the two steps of a stop.
			second.shut()
			expect.Equal(t, []int{c.Committed(t, "flume", "logs", 0)}, 5)
		})
	}
}

func TestLatestIsFixedAtTheFirstStart(t *testing.T) {
	t.Parallel()
	c := kafkatest.NewFake(t, kfake.SeedTopics(1, "logs"))
	c.Send(t, "logs", 0, "history")
	first := start(t, c, "kafka.topics = logs")
	c.AwaitCommit(t, "flume", "logs", 0, 1)
	first.shut()
	first.expect(t)
	c.Send(t, "logs", 0, "while stopped")
	start(t, c, "kafka.topics = logs").expect(t, "while stopped")
}

func TestNoResetReadsNothingAndSaysWhy(t *testing.T) {
	t.Parallel()
	c := kafkatest.NewFake(t, kfake.SeedTopics(1, "logs"))
	c.Send(t, "logs", 0, "a")
	r := start(t, c, "kafka.topics = logs\nkafka.consumer.auto.offset.reset = none")
	expect.Eventually(t, "the fault", func() bool {
		return strings.Contains(r.LastError(), "has no offset in logs:0")
	})
	r.expect(t)
}

func TestSuccessorRepeatsNothing(t *testing.T) {
	t.Parallel()
	c := kafkatest.NewFake(t, kfake.SeedTopics(1, "logs"))
	c.Send(t, "logs", 0, "a", "b")
	first := startInto(t, c, fromStart+"kafka.topics = logs", held(), nil)
	first.expect(t, "a", "b")
	first.shut()
	c.Send(t, "logs", 0, "c")
	second := startInto(t, c, fromStart+"kafka.topics = logs\nbatchSize = 5", &flumetest.Output{}, first.source)
	second.expect(t, "c")
	second.awaitMetric(t, "KafkaPartitionUnsafe", 3)
	first.Commit()
	c.AwaitCommit(t, "flume", "logs", 0, 3)
}

func TestAbandonedEventsAreReadAgain(t *testing.T) {
	t.Parallel()
	c := kafkatest.NewFake(t, kfake.SeedTopics(1, "logs"))
	c.Send(t, "logs", 0, "a", "b")
	source, out := flumetest.Build(t, flumetest.NewRig(t, c.Keys(fromStart+"kafka.topics = logs", "consumer")), kafka.Spec), held()
	expect.NoError(t, source.Open(t.Context()))
	ended := make(chan error)
	go func() { ended <- source.Run(context.Background(), out) }()
	out.Await(t, 2)
	out.Abandon()
	if err := <-ended; !errors.Is(err, queue.ErrClosed) {
		t.Fatalf("the source ended with %v", err)
	}
	expect.NoError(t, source.Close(context.Background()))
	startInto(t, c, fromStart+"kafka.topics = logs", &flumetest.Output{}, source).expect(t, "a", "b")
}

func TestRebalanceWaitsForEventsToBeSafe(t *testing.T) {
	t.Parallel()
	c := kafkatest.NewFake(t, kfake.SeedTopics(2, "logs"))
	c.Send(t, "logs", 0, "a")
	c.Send(t, "logs", 1, "b")
	first := startInto(t, c, fromStart+"kafka.topics = logs", held(), nil)
	first.expect(t, "a", "b")
	second := start(t, c, fromStart+"kafka.topics = logs")
	expect.Eventually(t, "the rebalance", func() bool { return c.Cluster.GroupInfo("flume").State == "PreparingRebalance" })
	first.Commit()
	c.AwaitMembers(t, "flume", 2)
	c.Send(t, "logs", 0, "next")
	c.Send(t, "logs", 1, "next")
	first.expect(t, "a", "b", "next")
	second.expect(t, "next")
}

func TestRebalanceHandsOverWhatIsNotSafeAndKeepsTheRest(t *testing.T) {
	t.Parallel()
	c := kafkatest.NewFake(t, kfake.SeedTopics(2, "logs"))
	c.Send(t, "logs", 0, "stuck")
	c.Send(t, "logs", 1, "stuck")
	first := startInto(t, c, fromStart+"kafka.topics = logs", held(), nil)
	first.expect(t, "stuck", "stuck")
	second := start(t, c, fromStart+"kafka.topics = logs")
	second.expect(t, "stuck")
	c.Send(t, "logs", 0, "next")
	c.Send(t, "logs", 1, "next")
	first.expect(t, "stuck", "stuck", "next")
	second.expect(t, "stuck", "next")
	first.Commit()
	c.AwaitCommit(t, "flume", "logs", 0, 2)
	c.AwaitCommit(t, "flume", "logs", 1, 2)
}

func TestFailedCommitIsTriedAgain(t *testing.T) {
	t.Parallel()
	c := kafkatest.NewFake(t, kfake.SeedTopics(1, "logs"))
	c.Cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetCommit}, Err: kerr.GroupAuthorizationFailed, Count: 2})
	c.Send(t, "logs", 0, "a")
	r := start(t, c, fromStart+"kafka.topics = logs")
	c.AwaitCommit(t, "flume", "logs", 0, 1)
	r.awaitMetric(t, "KafkaCommitFailCount", 2)
	r.expect(t, "a")
}

func TestRegexMatchesWholeNamesAsJavaDoes(t *testing.T) {
	t.Parallel()
	c := kafkatest.NewFake(t, kfake.SeedTopics(1, "app-1", "my-app-1", "app-test"))
	r := start(t, c, "kafka.topics.regex = app-(?!test).+\nkafka.consumer.metadata.max.age.ms = 50")
	c.AwaitCommit(t, "flume", "app-1", 0, 0)
	c.CreateTopic(t, "app-2", 1)
	for _, topic := range []string{"my-app-1", "app-test", "app-1", "app-2"} {
		c.Send(t, topic, 0, topic)
	}
	r.expect(t, "app-1", "app-2")
	expect.NoError(t, c.Cluster.DeleteTopic("app-2"))
	expect.Eventually(t, "the deleted topic to be let go", func() bool { return len(r.Points("KafkaPartitionLag")) == 1 })
}

func TestConfigMistakesAreNamed(t *testing.T) {
	const broker = "kafka.bootstrap.servers = 127.0.0.1:1\n"
	for keys, want := range map[string]string{
		"kafka.topics = a":                     "error: x.kafka.bootstrap.servers: is required",
		broker:                                 "error: x.kafka.topics: is required",
		broker + "kafka.topics = a b":          "separate several with commas",
		broker + "kafka.partitions = 0,1":      `"0" does not fit the form`,
		broker + "kafka.partitions = a:-1":     `"a:-1" does not fit the form`,
		broker + "kafka.topics.regex = (":      "error: x.kafka.topics.regex",
		broker + "topic = a\ngroupId = g":      "warning: x.groupId: is an outdated spelling; write x.kafka.consumer.group.id",
		"topic = a\nzookeeperConnect = z/k,y/": "is not of the form host:port,host:port/chroot",

		"kafka.topics = a\nkafka.bootstrap.servers = a:1 b:2":                      "separate several with commas",
		broker + "kafka.topics = a\nkafka.partitions = a:0":                        "cannot be combined",
		broker + "kafka.topics = a\nkafka.consumer.timeout.ms = 100":               "warning: x.kafka.consumer.timeout.ms: is a property that",
		broker + "kafka.topics = a\nkafka.consumer.ssl.provider = BC":              "error: x.kafka.consumer.ssl.provider: is a security property",
		broker + "kafka.topics = a\nkafka.consumer.value.deserializer = my.Avro":   "error: x.kafka.consumer.value.deserializer",
		broker + "kafka.topics = a\nkafka.consumer.heartbeat.interval.ms = 99999":  "larger than the session timeout",
		broker + "kafka.topics = a\nkafka.consumer.security.protocol = SASL_SSL":   "error: x.kafka.consumer.sasl.jaas.config: is needed",
		broker + "kafka.topics = a\nkafka.consumer.ssl.truststore.location = /pki": "connections are not encrypted",
	} {
		if got := flumetest.Diagnose(flumetest.NewRig(t, keys), kafka.Spec); !strings.Contains(got, want) {
			t.Errorf("%s\ngave %q, want %q", keys, got, want)
		}
	}
}
