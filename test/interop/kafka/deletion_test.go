//go:build interop

package kafka_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"flume-agent/internal/net/kafka/kafkatest"
	"flume-agent/test/interop/kafka"
	"flume-agent/test/rig"
)

// topicsMadeAgain replaces the topics of a source, a channel and a sink while the agent runs.
func topicsMadeAgain(t *testing.T, c *kafka.Cluster) {
	topics := []string{"again-source", "again-channel", "again-sink"}
	for _, topic := range topics {
		c.CreateTopic(t, topic, 1)
	}
	// The client would otherwise make the topics itself. The sink's looks at them often, as it does after five minutes.
	const reads = "kafka.consumer.allow.auto.create.topics = false\nkafka.consumer.auto.offset.reset = latest\nkafka.consumer.heartbeat.interval.ms = 200\n"
	const writes = "kafka.producer.metadata.max.age.ms = 100\n"
	from := fmt.Sprintf("type = kafka\nkafka.bootstrap.servers = %s\nkafka.topics = %s\nkafka.consumer.group.id = %[2]s\n", c.Bootstrap, topics[0])
	agent := rig.Start(t, t.TempDir(), rig.Flow(from+reads, channel(c, topics[1], reads+writes), sink(c, topics[2], writes)))
	pass := func(lines []string) {
		c.Send(t, topics[0], 0, lines...)
		agent.Await("the sink's topic", func() bool { return c.Count(t, topics[2]) >= len(lines) })
		same(t, kafkatest.Values(c.Records(t, topics[2])), lines)
		c.AwaitCommit(t, topics[0], topics[0], 0, len(lines))
		c.AwaitCommit(t, topics[1], topics[1], 0, len(lines))
	}
	c.AwaitCommit(t, topics[0], topics[0], 0, 0)
	c.AwaitCommit(t, topics[1], topics[1], 0, 0)
	pass(numbered("old", 3))
	thaw := agent.Freeze()
	for _, topic := range topics {
		c.DeleteTopic(t, topic)
		c.CreateTopic(t, topic, 1)
	}
	thaw()
	pass(numbered("new", 5))
}

// retention starts a source and a channel whose committed offset is below the log's start.
func retention(t *testing.T, c *kafka.Cluster) {
	const topic = "retained"
	c.CreateTopic(t, topic, 1)
	c.Send(t, topic, 0, "read")
	start := func(port int) *rig.Process {
		return rig.Start(t, t.TempDir(), "a1.sources = r1\na1.channels = c1 c2\na1.sinks = k1 k2\na1.channels.c1.type = memory\n"+
			rig.Keys("a1.sources.r1", source(c, topic, "retained-source", "channels = c1"))+
			rig.Keys("a1.channels.c2", channel(c, topic, "parseAsFlumeEvent = false"))+
			rig.Keys("a1.sinks", "k1.type = null\nk1.channel = c1\nk2.type = null\nk2.channel = c2"), rig.Monitoring(port)...)
	}
	awaitCommits := func(offset int) {
		c.AwaitCommit(t, "retained-source", topic, 0, offset)
		c.AwaitCommit(t, topic, topic, 0, offset)
	}
	first := start(rig.FreePort(t))
	awaitCommits(1)
	first.Stop()
	c.Send(t, topic, 0, "deleted", "deleted")
	c.DeleteBefore(t, topic, 0, 3)

	port := rig.FreePort(t)
	start(port).AwaitLog("Kafka deleted records before they were read")
	awaitCommits(3)
	lost := []float64{rig.Metric(t, port, `flume_source_event_lost_total{component="r1"`), rig.Metric(t, port, `flume_channel_event_lost_total{component="c2"`)}
	if !slices.Equal(lost, []float64{2, 2}) {
		t.Fatalf("the source and the channel count %v as lost", lost)
	}
}

// invalidRecord puts an event without a key into a channel whose topic is compacted.
func invalidRecord(t *testing.T, c *kafka.Cluster) {
	c.CreateTopic(t, "unkeyed", 1)
	c.CreateTopic(t, "compacted", 1, "cleanup.policy=compact")
	keyed := func(value string) *kgo.Record {
		return &kgo.Record{Topic: "unkeyed", Key: []byte(value), Value: []byte(value)}
	}
	c.Produce(t, keyed("before"), &kgo.Record{Topic: "unkeyed", Value: []byte("no key")}, keyed("after"))
	out := t.TempDir()
	agent := rig.Start(t, t.TempDir(), rig.Flow(source(c, "unkeyed", "unkeyed", ""), channel(c, "compacted", ""), rig.FileRoll(out)))
	agent.AwaitLog("dropped an event that Kafka refuses")
	c.Produce(t, keyed("later"))
	awaitWritten(t, agent, out, "before", "after", "later")
}
