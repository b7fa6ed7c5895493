//go:build interop

package kafka_test

import (
	"errors"
	"fmt"
	"io"
	"log"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"
	"github.com/twmb/franz-go/pkg/kfake"

	"flume-agent/internal/net/kafka/kafkatest"
	"flume-agent/test/interop/kafka"
	"flume-agent/test/rig"
)

// setNode writes a node of the cluster's ZooKeeper, given its path from the root, and makes its parents.
func setNode(t *testing.T, c *kafka.Cluster, path, value string) {
	t.Helper()
	server, _, _ := strings.Cut(c.ZooKeeper, "/")
	conn, _, err := zk.Connect([]string{server}, time.Minute, zk.WithLogger(log.New(io.Discard, "", 0)))
	rig.Must(t, err)
	defer conn.Close()
	names := strings.Split(path, "/")
	for depth := 1; depth < len(names); depth++ {
		node := strings.Join(names[:depth+1], "/")
		if _, err := conn.Create(node, nil, 0, zk.WorldACL(zk.PermAll)); !errors.Is(err, zk.ErrNodeExists) {
			rig.Must(t, err)
		}
	}
	_, err = conn.Set(path, []byte(value), -1)
	rig.Must(t, err)
}

// zooKeeperOffsets runs a source configured for Flume 1.6, which names no broker.
func zooKeeperOffsets(t *testing.T, c *kafka.Cluster) {
	c.CreateTopic(t, "old", 2)
	c.Send(t, "old", 0, "read by the old consumer", "unread")
	c.Send(t, "old", 1, "before the group began")
	setNode(t, c, "/kafka/consumers/legacy/offsets/old/0", "1")
	out := t.TempDir()
	conf := rig.Flow("type = org.apache.flume.source.kafka.KafkaSource\ntopic = old\ngroupId = legacy\nzookeeperConnect = "+c.ZooKeeper,
		memory, rig.FileRoll(out))
	agent := rig.Start(t, t.TempDir(), conf)
	c.AwaitCommit(t, "legacy", "old", 0, 2)
	c.AwaitCommit(t, "legacy", "old", 1, 1)
	agent.Stop()

	c.Send(t, "old", 0, "once Kafka has offsets, they count")
	awaitWritten(t, rig.Start(t, t.TempDir(), conf), out, "unread", "once Kafka has offsets, they count")
}

// zooKeeperBrokersMove restarts a fake broker on another port, which only ZooKeeper tells of.
func zooKeeperBrokersMove(t *testing.T, c *kafka.Cluster) {
	data, out := t.TempDir(), t.TempDir()
	serve := func(t *testing.T, value string) {
		port := rig.FreePort(t)
		broker := kafkatest.NewFake(t, kfake.Ports(port), kfake.DataDir(data), kfake.SeedTopics(1, "moving"))
		broker.Send(t, "moving", 0, value)
		setNode(t, c, "/fake/brokers/ids/0", fmt.Sprintf(`{"host":"127.0.0.1","port":%d}`, port))
		broker.AwaitCommit(t, "flume", "moving", 0, broker.Count(t, "moving"))
	}
	agent := rig.Start(t, t.TempDir(), rig.Flow("type = kafka\nkafka.partitions = moving:0\nkafka.consumer.auto.offset.reset = earliest\n"+
		"zookeeperConnect = "+strings.Replace(c.ZooKeeper, "/kafka", "/fake", 1), memory, rig.FileRoll(out)))
	t.Run("here", func(t *testing.T) { serve(t, "here") })
	t.Run("there", func(t *testing.T) { serve(t, "there") })
	awaitWritten(t, agent, out, "here", "there")
}
