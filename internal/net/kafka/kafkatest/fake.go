package kafkatest

import (
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"flume-agent/internal/testing/expect"
)

// Fake is a cluster inside the test's process.
type Fake struct {
	*Peer
	Cluster *kfake.Cluster
}

// NewFake starts a cluster on loopback, of one broker unless the options say otherwise, until the test ends.
func NewFake(t testing.TB, options ...kfake.Opt) *Fake {
	t.Helper()
	cluster, err := kfake.NewCluster(append([]kfake.Opt{kfake.NumBrokers(1)}, options...)...)
	expect.NoError(t, err)
	t.Cleanup(cluster.Close)
	return &Fake{NewPeer(t, cluster.ListenAddrs()...), cluster}
}

// Keys returns the keys that point a component at the cluster and have it react quickly, followed by more.
// Each role is "producer" or "consumer".
func (p *Peer) Keys(more string, roles ...string) string {
	var keys strings.Builder
	fmt.Fprintln(&keys, "kafka.bootstrap.servers =", p.Bootstrap)
	for _, role := range roles {
		fmt.Fprintf(&keys, "kafka.%s.retry.backoff.ms = 10\nkafka.%[1]s.reconnect.backoff.max.ms = 100\n", role)
		if role == "consumer" {
			keys.WriteString("kafka.consumer.heartbeat.interval.ms = 100\nkafka.consumer.fetch.max.wait.ms = 50\n")
		}
	}
	return keys.String() + more
}
