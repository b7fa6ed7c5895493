package e2e

import (
	"os"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"flume-agent/internal/net/kafka/kafkatest"
	"flume-agent/test/rig"
)

func TestKafkaSourceLosesNothingInAMemoryChannelToAKill(t *testing.T) {
	t.Parallel()
	c := kafkatest.NewFake(t, kfake.SeedTopics(1, "logs"))
	source := c.Keys("type = kafka\nkafka.partitions = logs:0", "consumer")
	stuck := rig.Start(t, t.TempDir(), rig.Flow(source, "type = memory", rig.To("avro", rig.FreePort(t))))
	c.AwaitCommit(t, "flume", "logs", 0, 0)
	c.Send(t, "logs", 0, "one", "two")
	stuck.AwaitLog("could not deliver")
	stuck.Signal(syscall.SIGKILL)
	stuck.Wait()

	out := t.TempDir()
	agent := rig.Start(t, t.TempDir(), rig.Flow(source, "type = memory", rig.FileRoll(out)))
	agent.Await("both events", func() bool { return rig.Written(out) == "one\ntwo\n" })
	if code := agent.Stop(); code != 0 || c.Committed(t, "flume", "logs", 0) != 2 {
		t.Fatalf("the agent exited with %d, leaving the offset %d", code, c.Committed(t, "flume", "logs", 0))
	}
}

func TestKafkaChannelJoinsAnAgentWithoutSinkToOneWithoutSource(t *testing.T) {
	t.Parallel()
	c := kafkatest.NewFake(t, kfake.SeedTopics(2, "flume-channel"))
	channel := "a1.channels = c1\n" + rig.Keys("a1.channels.c1", c.Keys("type = org.apache.flume.channel.kafka.KafkaChannel", "consumer"))
	out := t.TempDir()
	writer := rig.Start(t, t.TempDir(), channel+"a1.sources = r1\n"+rig.Keys("a1.sources.r1", "type = seq\ntotalEvents = 3\nchannels = c1"))
	reader := rig.Start(t, t.TempDir(), channel+"a1.sinks = k1\n"+rig.Keys("a1.sinks.k1", rig.FileRoll(out)+"channel = c1"))
	reader.Await("the events", func() bool {
		return slices.Equal(slices.Sorted(strings.FieldsSeq(rig.Written(out))), []string{"0", "1", "2"})
	})
	for _, agent := range []*rig.Process{writer, reader} {
		if code := agent.Stop(); code != 0 || strings.Contains(strings.ToLower(agent.Log()), "warn") {
			t.Errorf("exit code %d, and the log:\n%s", code, agent.Log())
		}
	}
}

func TestKafkaCheckWarnsOfEventsSentBack(t *testing.T) {
	t.Parallel()
	const here, there = "kafka.bootstrap.servers = 127.0.0.1:1\n", "kafka.bootstrap.servers = 127.0.0.1:2\n"
	const static = "interceptors = i\ninterceptors.i.type = static\ninterceptors.i.key = topic\ninterceptors.i.value = out\n"
	for _, c := range []struct {
		source, sink string
		warns        bool
	}{
		{"", here + "kafka.topic = out", true},
		{"", there + "kafka.topic = out", true},
		{static, here, true},
		{static + "interceptors.i.preserveExisting = false", here, false},
		{"setTopicHeader = false", here, false},
		{"", here + "allowTopicOverride = false", false},
		{"", there, false},
	} {
		home := t.TempDir()
		conf := rig.Flow("type = kafka\nkafka.topics = in\n"+here+c.source, "type = memory", "type = kafka\n"+c.sink)
		rig.Must(t, os.WriteFile(rig.ConfPath(home), []byte(conf), 0o600))
		if output, _ := rig.Run(t, home, "check", "-f", rig.ConfPath(home)); strings.Contains(output, "back to the topic they came from") != c.warns {
			t.Errorf("for\n%s\ncheck said\n%s", conf, output)
		}
	}
}
