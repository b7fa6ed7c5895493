//go:build interop

package kafka_test

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"testing"

	"flume-agent/test/interop/kafka"
	"flume-agent/test/rig"
)

// TestKafka runs every case on one cluster, since brokers are slow to start.
func TestKafka(t *testing.T) {
	s := newSecurity(t)
	c := kafka.Start(t, s.broker(t), s.broker(t))
	t.Run("Security", func(t *testing.T) { s.test(t, c) })
	t.Run("ZooKeeperOffsets", func(t *testing.T) { zooKeeperOffsets(t, c) })
	t.Run("ZooKeeperBrokersMove", func(t *testing.T) { zooKeeperBrokersMove(t, c) })
	t.Run("RefusedRecords", func(t *testing.T) { refusedRecords(t, c) })
	t.Run("InvalidRecord", func(t *testing.T) { invalidRecord(t, c) })
	t.Run("TopicsMadeAgain", func(t *testing.T) { topicsMadeAgain(t, c) })
	t.Run("Retention", func(t *testing.T) { retention(t, c) })
	t.Run("Kills", func(t *testing.T) { kills(t, c) })
	t.Run("Flume", func(t *testing.T) { besideFlume(t, c) })
	t.Run("Failures", func(t *testing.T) { failures(t, c) })
}

const memory = "type = memory\ncapacity = 10000\ntransactionCapacity = 1000"

// source, sink and channel return keys that Flume takes too.
func source(c *kafka.Cluster, topic, group, more string) string {
	return fmt.Sprintf(`type = org.apache.flume.source.kafka.KafkaSource
		kafka.bootstrap.servers = %s
		kafka.topics = %s
		kafka.consumer.group.id = %s
		kafka.consumer.auto.offset.reset = earliest
		kafka.consumer.heartbeat.interval.ms = 200
		maxBackoffSleep = 100
		%s`, c.Bootstrap, topic, group, more)
}

func sink(c *kafka.Cluster, topic, more string) string {
	return fmt.Sprintf(`type = org.apache.flume.sink.kafka.KafkaSink
		kafka.bootstrap.servers = %s
		kafka.topic = %s
		allowTopicOverride = false
		kafka.producer.acks = all
		%s`, c.Bootstrap, topic, more)
}

func channel(c *kafka.Cluster, topic, more string) string {
	return fmt.Sprintf(`type = org.apache.flume.channel.kafka.KafkaChannel
		kafka.bootstrap.servers = %s
		kafka.topic = %s
		kafka.consumer.group.id = %[2]s
		%s`, c.Bootstrap, topic, more)
}

func numbered(prefix string, n int) []string {
	lines := make([]string, n)
	for i := range lines {
		lines[i] = fmt.Sprintf("%s-%05d", prefix, i)
	}
	return lines
}

// kcat runs kcat against the cluster, and returns the lines that it prints.
func kcat(t *testing.T, c *kafka.Cluster, input []string, args ...string) []string {
	t.Helper()
	var complaints strings.Builder
	cmd := exec.CommandContext(t.Context(), "kcat", append([]string{"-q", "-b", c.Bootstrap}, args...)...)
	cmd.Stdin, cmd.Stderr = strings.NewReader(strings.Join(input, "\n")), &complaints
	output, err := cmd.Output()
	if err != nil {
		t.Fatalf("kcat %v: %v\n%s", args, err, &complaints)
	}
	return strings.Fields(string(output))
}

// written returns the lines of a file_roll sink's files, sorted.
func written(dir string) []string {
	return slices.Sorted(slices.Values(strings.FieldsFunc(rig.Written(dir), func(r rune) bool { return r == '\n' })))
}

// awaitWritten waits until a file_roll sink has written as many lines as wanted, and compares them in any order.
func awaitWritten(t *testing.T, agent *rig.Process, dir string, want ...string) {
	t.Helper()
	agent.Await(fmt.Sprint(len(want), " lines"), func() bool { return len(written(dir)) >= len(want) })
	same(t, written(dir), want)
}

func same(t *testing.T, got, want []string) {
	t.Helper()
	got, want = slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))
	if !slices.Equal(got, want) {
		t.Fatalf("got %d: %.300s\nwant %d: %.300s", len(got), fmt.Sprintf("%q", got), len(want), fmt.Sprintf("%q", want))
	}
}
