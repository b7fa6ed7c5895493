//go:build interop

package kafka_test

import (
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"flume-agent/test/interop/kafka"
	"flume-agent/test/rig"
)

// kills has an agent killed as soon as it has stored new records, and so mostly before it has committed them.
// It has no sink meanwhile, so that only the source can repeat.
func kills(t *testing.T, c *kafka.Cluster) {
	const partitions = 3
	c.CreateTopic(t, "killed", partitions)
	home, port := t.TempDir(), rig.FreePort(t)
	conf := "a1.sources = r1\na1.channels = c1 c2\n" + rig.Keys("a1.sources.r1",
		source(c, "killed", "killed", "channels = c1 c2\nbatchSize = 20\nkafka.consumer.group.instance.id = one\nkafka.consumer.session.timeout.ms = 3000"))
	outs := []string{t.TempDir(), t.TempDir()}
	drains := "a1.sinks = k1 k2\n" + rig.Keys("a1.sinks.k1", rig.FileRoll(outs[0])+"channel = c1") + rig.Keys("a1.sinks.k2", rig.FileRoll(outs[1])+"channel = c2")
	conf += rig.Keys("a1.channels", "c1.type = file\nc2.type = file\nc2.checkpointDir = c2/checkpoint\nc2.dataDirs = c2/data")
	killAfterAPut := func() {
		agent := rig.Start(t, home, conf, rig.Monitoring(port)...)
		agent.Await("a put", func() bool { return rig.Metric(t, port, "flume_source_event_accepted_total") > 0 })
		agent.Kill()
	}
	var sent []string
	send := func(name string, partition int) {
		lines := numbered(name, 2000)
		c.Send(t, "killed", partition, lines...)
		sent = append(sent, lines...)
	}
	drain := func() {
		agent := rig.Start(t, home, conf+drains)
		agent.Await("the group to catch up", func() bool {
			total := 0
			for partition := range partitions {
				total += c.Committed(t, "killed", "killed", partition)
			}
			return total == c.Count(t, "killed")
		})
		agent.Await("every event", func() bool { return min(len(written(outs[0])), len(written(outs[1]))) >= len(sent) })
		agent.Stop()
		for _, out := range outs {
			same(t, written(out), sent)
		}
	}
	for round := range 12 {
		send(fmt.Sprint("round-", round), round%partitions)
		killAfterAPut()
	}
	drain()

	// A reset right after a kill, to the offset before the records that the channels have just stored.
	before := c.Committed(t, "killed", "killed", 0)
	c.Send(t, "killed", 0, "twice")
	sent = append(sent, "twice", "twice")
	killAfterAPut()
	rig.Eventually(t, "the group to empty", func() bool {
		groups, _ := c.Admin.DescribeGroups(t.Context(), "killed")
		return groups["killed"].State == "Empty"
	})
	c.SetOffset(t, "killed", kadm.Offset{Topic: "killed", At: int64(before)})
	drain()
}
