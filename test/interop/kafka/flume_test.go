//go:build interop

package kafka_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"flume-agent/internal/net/kafka/kafkatest"
	"flume-agent/test/interop/flume"
	"flume-agent/test/interop/kafka"
	"flume-agent/test/rig"
)

// side is one of two agents with the same flows, each with topics named after it.
type side struct {
	name, other     string
	shared, drained string
}

// conf has three flows. The topic "feed" goes into the side's Kafka channel and, compressed, through its Kafka sink.
// The other side's channel, and a share of the topic "shared", go to files.
func (s side) conf(c *kafka.Cluster) string {
	return "a1.sources = feed shared\na1.channels = own other toSink toFile\na1.sinks = keyed drained shared\n" +
		rig.Keys("a1.sources.feed", source(c, "feed", "feed-"+s.name, "header.city = city\nchannels = own toSink")) +
		rig.Keys("a1.channels.own", channel(c, "channel-"+s.name, "")) +
		rig.Keys("a1.channels.toSink", memory) +
		rig.Keys("a1.sinks.keyed", sink(c, "keyed-"+s.name, "header.city = town\ntimestampHeader = timestamp\nkafka.producer.compression.type = snappy\nchannel = toSink")) +
		rig.Keys("a1.channels.other", channel(c, "channel-"+s.other, "")) +
		rig.Keys("a1.sinks.drained", rig.FileRoll(s.drained)+"sink.serializer = header_and_text\nchannel = other") +
		rig.Keys("a1.sources.shared", source(c, "shared", "shared", "channels = toFile")) +
		rig.Keys("a1.channels.toFile", memory) +
		rig.Keys("a1.sinks.shared", rig.FileRoll(s.shared)+"channel = toFile")
}

func besideFlume(t *testing.T, c *kafka.Cluster) {
	theirs, ours := side{"flume", "agent", t.TempDir(), t.TempDir()}, side{"agent", "flume", t.TempDir(), t.TempDir()}
	for topic, partitions := range map[string]int{"feed": 1, "channel-flume": 1, "channel-agent": 1, "keyed-flume": 7, "keyed-agent": 7, "shared": 4} {
		c.CreateTopic(t, topic, partitions)
	}
	java := flume.Start(t, t.TempDir(), theirs.conf(c), "-Dfile.encoding=UTF-8")
	var feed []*kgo.Record
	for _, key := range append(numbered("key", 50), "北京", "a") {
		feed = append(feed, &kgo.Record{Topic: "feed", Key: []byte(key), Value: []byte("body \x00\xff " + key),
			Headers: []kgo.RecordHeader{{Key: "city", Value: []byte("Zürich")}}})
	}
	c.Produce(t, feed...)
	var sent []string
	send := func(phase string) {
		for partition := range 4 {
			lines := numbered(fmt.Sprint(phase, partition), 100)
			c.Send(t, "shared", partition, lines...)
			sent = append(sent, lines...)
		}
		for partition := range 4 {
			c.AwaitCommit(t, "shared", "shared", partition, len(sent)/4)
		}
	}
	java.AwaitLog("Kafka source shared started")
	send("flume-alone")
	agent := rig.Start(t, t.TempDir(), ours.conf(c))

	t.Run("ChannelsReadEachOther", func(t *testing.T) {
		java.Await("both channels to drain", func() bool {
			return len(written(theirs.drained)) == len(feed) && len(written(ours.drained)) == len(feed)
		})
		same(t, sortHeaders(written(ours.drained)), sortHeaders(written(theirs.drained)))
		// Java writes a map in the order of its hashes, so only that may differ between the records.
		same(t, sortBytes(c.Records(t, "channel-agent")), sortBytes(c.Records(t, "channel-flume")))
	})
	t.Run("SinksWriteTheSameRecords", func(t *testing.T) {
		describe := func(topic string) (lines []string) {
			java.Await(topic, func() bool { return c.Count(t, topic) == len(feed) })
			for _, r := range c.Records(t, topic) {
				lines = append(lines, fmt.Sprintf("%d %s %q %s %v", r.Partition, r.Key, r.Value, r.Headers, r.Timestamp))
			}
			return lines
		}
		same(t, describe("keyed-agent"), describe("keyed-flume"))
	})
	t.Run("RollingMoveInOneGroup", func(t *testing.T) {
		c.AwaitMembers(t, "shared", 2)
		send("both")
		java.Await("every line", func() bool { return len(written(theirs.shared))+len(written(ours.shared)) >= len(sent) })
		if n := len(written(ours.shared)); n != 200 {
			t.Errorf("the agent read %d of the 400 records that it shared with Flume", n)
		}
		java.Stop()
		c.AwaitMembers(t, "shared", 1)
		send("agent-alone")
		agent.Stop()
		same(t, slices.Concat(written(theirs.shared), written(ours.shared)), sent)
	})
}

// sortHeaders puts the headers of header_and_text lines in order.
func sortHeaders(lines []string) []string {
	for i, line := range lines {
		headers, body, _ := strings.Cut(line[1:], "} ")
		lines[i] = fmt.Sprint(slices.Sorted(strings.SplitSeq(headers, ", ")), body)
	}
	return lines
}

func sortBytes(records []*kgo.Record) []string {
	for _, record := range records {
		slices.Sort(record.Value)
	}
	return kafkatest.Values(records)
}
