//go:build interop

// Package kafka runs real Kafka brokers for a test.
package kafka

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"flume-agent/internal/net/kafka/kafkatest"
	"flume-agent/test/interop/zookeeper"
	"flume-agent/test/rig"
)

// Cluster is brokers on loopback and their ZooKeeper, which run until the test ends.
type Cluster struct {
	// Peer creates topics, and writes and reads records.
	*kafkatest.Peer
	// ZooKeeper is the connect string, with the chroot that the brokers register under.
	ZooKeeper string
	// Brokers are in order of id, from 0.
	Brokers []*Broker
}

// Broker is one server of a cluster.
type Broker struct {
	*rig.Process
	// Port is that of the PLAINTEXT listener.
	Port int
	args []string
}

// Setup describes one broker. The zero value is a broker with a PLAINTEXT listener.
type Setup struct {
	// Listeners are further ones, such as SASL_SSL://127.0.0.1:9093.
	Listeners []string
	// Settings are further lines of server.properties.
	Settings string
	// JavaFlags go to the JVM.
	JavaFlags []string
}

const serverProperties = `broker.id=%d
listeners=%s
log.dirs=%s
zookeeper.connect=%s
zookeeper.session.timeout.ms=30000
offsets.topic.num.partitions=1
offsets.topic.replication.factor=%d
group.initial.rebalance.delay.ms=0
group.min.session.timeout.ms=1000
auto.leader.rebalance.enable=false
replica.fetch.backoff.ms=100
log.cleaner.enable=false
log.index.size.max.bytes=1048576
num.io.threads=2
num.network.threads=1
%s
`

// Start runs a broker for each setup, or one plain broker if there is none, and returns once all serve.
func Start(t testing.TB, setups ...Setup) *Cluster {
	t.Helper()
	if len(setups) == 0 {
		setups = []Setup{{}}
	}
	c := &Cluster{ZooKeeper: zookeeper.Start(t) + "/kafka"}
	var addresses []string
	for id, setup := range setups {
		dir, port := t.TempDir(), rig.FreePort(t)
		addresses = append(addresses, rig.Address(port))
		listeners := strings.Join(append(setup.Listeners, "PLAINTEXT://"+rig.Address(port)), ",")
		settings := filepath.Join(dir, "server.properties")
		rig.Must(t, os.WriteFile(settings, fmt.Appendf(nil, serverProperties,
			id, listeners, filepath.Join(dir, "logs"), c.ZooKeeper, len(setups), setup.Settings), 0o600))
		broker := &Broker{Port: port, args: append(setup.JavaFlags, "kafka.Kafka", settings)}
		broker.spawn(t)
		c.Brokers = append(c.Brokers, broker)
	}
	for _, broker := range c.Brokers {
		broker.AwaitLog(started)
	}
	c.Peer = kafkatest.NewPeer(t, addresses...)
	rig.Eventually(t, "every broker to be known", func() bool {
		brokers, _ := c.Admin.ListBrokers(t.Context())
		return len(brokers) == len(setups)
	})
	return c
}

const started = "Kafka startTimeMs"

// Classpath returns the jars of the broker, which include Kafka's Java client.
func Classpath(t testing.TB) string { return rig.Classpath(t, "test/interop/kafka") }

func (b *Broker) spawn(t testing.TB) { b.Process = rig.Spawn(t, rig.Java(Classpath(t), b.args...)) }

// Resume starts a stopped broker again, on its old port and data, until t ends.
func (b *Broker) Resume(t testing.TB) {
	t.Helper()
	b.spawn(t)
	b.AwaitLog(started)
}
