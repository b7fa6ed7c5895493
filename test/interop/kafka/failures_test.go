//go:build interop

package kafka_test

import (
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"flume-agent/internal/net/kafka/kafkatest"
	"flume-agent/test/interop/kafka"
	"flume-agent/test/rig"
)

// refusedRecords has a real broker refuse two records among good ones.
func refusedRecords(t *testing.T, c *kafka.Cluster) {
	c.CreateTopic(t, "mixed", 1)
	c.CreateTopic(t, "strict", 1, "max.message.bytes=5000", "cleanup.policy=compact")
	good := numbered("good", 500)
	var records []*kgo.Record
	for _, value := range good {
		records = append(records, &kgo.Record{Topic: "mixed", Key: []byte(value), Value: []byte(value)})
	}
	huge := strings.Repeat("x", 6000)
	records = slices.Insert(records, 100, &kgo.Record{Topic: "mixed", Key: []byte("huge"), Value: []byte(huge)})
	c.Produce(t, slices.Insert(records, 300, &kgo.Record{Topic: "mixed", Value: []byte("no key")})...)

	dead := t.TempDir()
	conf := rig.Flow(source(c, "mixed", "mixed", ""), memory, sink(c, "strict", "deadLetterChannel = dead"))
	conf = strings.NewReplacer("channels = c1\na1.sinks = k1", "channels = c1 dead\na1.sinks = k1 k2").Replace(conf) +
		rig.Keys("a1.channels.dead", memory) + rig.Keys("a1.sinks.k2", rig.FileRoll(dead)+"channel = dead")
	awaitWritten(t, rig.Start(t, t.TempDir(), conf), dead, huge, "no key")
	c.AwaitCommit(t, "mixed", "mixed", 0, 502)
	if got := kafkatest.Values(c.Records(t, "strict")); !slices.Equal(got, good) {
		t.Fatalf("the topic holds %d records, or not in order", len(got))
	}
}

// failures has kcat write to a topic, two agents in one group copy it to another, and kcat read that.
// A third agent passes the same topic through a Kafka channel that has no replica.
func failures(t *testing.T, c *kafka.Cluster) {
	const partitions = 4
	c.CreateTopic(t, "in", partitions)
	c.CreateTopic(t, "out", partitions)
	lone, err := c.Admin.CreateTopic(t.Context(), 1, 1, nil, "lone")
	rig.Must(t, err)
	c.AwaitLeaders(t, lone.Topic, 1)
	leaderOf := func(topic string, partition int32) int32 {
		topics, err := c.Admin.ListTopics(t.Context(), topic)
		rig.Must(t, err)
		return topics[topic].Partitions[partition].Leader
	}
	victim := leaderOf("lone", 0)

	copier := rig.Flow(source(c, "in", "copiers", "kafka.consumer.session.timeout.ms = 3000"), memory, sink(c, "out", ""))
	survivor, killed := rig.Start(t, t.TempDir(), copier), rig.Start(t, t.TempDir(), copier)
	out := t.TempDir()
	third := rig.Start(t, t.TempDir(), rig.Flow(source(c, "in", "third", ""), channel(c, "lone", ""), rig.FileRoll(out)))
	c.AwaitMembers(t, "copiers", 2)
	var sent []string
	send := func(phase string) {
		lines := numbered(phase, 5000)
		kcat(t, c, lines, "-P", "-t", "in", "-X", "sticky.partitioning.linger.ms=0", "-X", "enable.idempotence=true")
		sent = append(sent, lines...)
	}
	copied := func() {
		survivor.Await("the group to catch up", func() bool {
			total := 0
			for partition := range partitions {
				total += c.Committed(t, "copiers", "in", partition)
			}
			return total == len(sent)
		})
	}

	send("before-kill")
	survivor.Await("the first copies", func() bool { return c.Count(t, "out") > 0 })
	killed.Signal(syscall.SIGKILL)
	send("after-kill")
	copied()

	// Stopping a broker moves its leaders away, and an election moves them back.
	c.Brokers[victim].Signal(syscall.SIGTERM)
	send("stopping")
	c.Brokers[victim].Wait()
	send("stopped")
	copied()
	c.Brokers[victim].Resume(t)
	rig.Eventually(t, "the leaders to move back", func() bool {
		_, _ = c.Admin.ElectLeaders(t.Context(), kadm.ElectPreferredReplica, nil) // It fails until the replicas are in sync.
		return slices.Contains([]int32{leaderOf("in", 0), leaderOf("in", 1)}, victim)
	})
	send("moved")
	copied()

	distinct := func(lines []string) []string { return slices.Compact(slices.Sorted(slices.Values(lines))) }
	copies := kcat(t, c, nil, "-C", "-t", "out", "-e")
	same(t, distinct(copies), sent)
	third.Await("the channel to deliver all", func() bool { return len(distinct(written(out))) >= len(sent) })
	same(t, distinct(written(out)), sent)
	t.Logf("of %d events, the group repeated %d and the channel %d", len(sent), len(copies)-len(sent), len(written(out))-len(sent))
}
