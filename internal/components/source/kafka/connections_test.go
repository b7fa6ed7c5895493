package kafka_test

import (
	"errors"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kmsg"

	"flume-agent/internal/net/kafka/kafkatest"
	"flume-agent/internal/testing/expect"
)

// wire is a broker's listener, which notes the connections that fetch, and can cut them all off.
type wire struct {
	net.Listener
	fetchers atomic.Int32
	down     atomic.Bool
}

func (w *wire) Accept() (net.Conn, error) {
	conn, err := w.Listener.Accept()
	if err != nil {
		return nil, err
	}
	return &watchedConn{Conn: conn, wire: w}, nil
}

type watchedConn struct {
	net.Conn
	wire    *wire
	fetches sync.Once
	// afterSize says that the last read took a request's size, so that the next starts with its kind.
	afterSize bool
}

func (c *watchedConn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	if c.wire.down.Load() {
		return 0, errors.Join(net.ErrClosed, c.Close())
	}
	if c.afterSize && n >= 2 && p[0] == 0 && kmsg.Key(p[1]) == kmsg.Fetch {
		c.fetches.Do(func() { c.wire.fetchers.Add(1) })
	}
	c.afterSize = len(p) == 4
	return n, err
}

// wired starts brokers that lead all of the topic's partitions from the first.
func wired(t *testing.T, brokers int, partitions int32) (*kafkatest.Fake, []*wire) {
	var wires []*wire
	c := kafkatest.NewFake(t, kfake.NumBrokers(brokers), kfake.SeedTopics(partitions, "logs"),
		kfake.ListenFn(func(network, address string) (net.Listener, error) {
			listener, err := net.Listen(network, address)
			wires = append(wires, &wire{Listener: listener})
			return wires[len(wires)-1], err
		}))
	for partition := range partitions {
		expect.NoError(t, c.Cluster.MoveTopicPartition("logs", partition, 0))
	}
	return c, wires
}

func TestPartitionsOnOneBrokerShareAConnection(t *testing.T) {
	t.Parallel()
	c, wires := wired(t, 2, 8)
	for partition := range 8 {
		c.Send(t, "logs", partition, "x")
	}
	start(t, c, fromStart+"kafka.topics = logs").expect(t, slices.Repeat([]string{"x"}, 8)...)
	expect.Equal(t, []int32{wires[0].fetchers.Load(), wires[1].fetchers.Load()}, 1, 0)
}

func TestFollowsALeaderAndLetsGoOfTheOldBroker(t *testing.T) {
	t.Parallel()
	c, wires := wired(t, 3, 2)
	// The group's coordinator stays in use, so the partitions start elsewhere.
	old := (c.Cluster.CoordinatorFor("flume") + 1) % 3
	next := (old + 1) % 3
	lead := func(broker int32, body string) {
		// Unlike Kafka, kfake cannot say where an epoch ended until the next has a record.
		defer c.Cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.OffsetForLeaderEpoch}, Err: kerr.LeaderNotAvailable, Count: -1}).Remove()
		for partition := range 2 {
			expect.NoError(t, c.Cluster.MoveTopicPartition("logs", int32(partition), broker))
			c.Send(t, "logs", partition, body)
		}
	}
	lead(old, "before")
	r := start(t, c, fromStart+"kafka.topics = logs\nkafka.consumer.connections.max.idle.ms = 300")
	r.expect(t, "before", "before")
	connections := func(broker int32) float64 { return r.Points("KafkaBrokerConnections")[wires[broker].Addr().String()] }
	expect.Eventually(t, "a connection to the leader", func() bool { return connections(old) > 0 })

	lead(next, "after")
	r.expect(t, "before", "before", "after", "after")
	expect.Eventually(t, "the old broker to be let go", func() bool { return connections(old) == 0 && connections(next) > 0 })
	leaders := r.Points("KafkaPartitionLeader")
	expect.Equal(t, []float64{leaders["logs:0"], leaders["logs:1"]}, float64(next), float64(next))
}

func TestNewPartitionIsReadFromItsStart(t *testing.T) {
	t.Parallel()
	c := kafkatest.NewFake(t, kfake.SeedTopics(1, "logs"))
	c.Send(t, "logs", 0, "history")
	r := start(t, c, "kafka.topics = logs\nkafka.consumer.metadata.max.age.ms = 500")
	c.AwaitCommit(t, "flume", "logs", 0, 1)
	c.GrowTopic(t, "logs", 2)
	c.Send(t, "logs", 1, "before it was noticed")
	r.expect(t, "before it was noticed")
}

func TestFixedPartitionsJoinNoGroup(t *testing.T) {
	t.Parallel()
	c := kafkatest.NewFake(t, kfake.SeedTopics(3, "a", "b"))
	joins := c.Cluster.Fault(kfake.Fault{Keys: []kmsg.Key{kmsg.JoinGroup}, Observe: true, Count: -1})
	for partition, digit := range []string{"0", "1", "2"} {
		c.Send(t, "a", partition, "a"+digit)
		c.Send(t, "b", partition, "b"+digit)
	}
	r := start(t, c, fromStart+"kafka.partitions = a:0, 1  b:2 later:0\nkafka.consumer.metadata.max.age.ms = 50")
	r.expect(t, "a0", "a1", "b2")
	c.CreateTopic(t, "later", 1)
	c.Send(t, "later", 0, "late")
	r.expect(t, "a0", "a1", "b2", "late")
	c.AwaitCommit(t, "flume", "b", 2, 1)
	c.AwaitCommit(t, "flume", "later", 0, 1)
	expect.Equal(t, []int{joins.Hits(), c.Committed(t, "flume", "a", 2)}, 0, -1)
}

func TestOutageIsWaitedOut(t *testing.T) {
	t.Parallel()
	c, wires := wired(t, 1, 1)
	c.Send(t, "logs", 0, "before")
	wires[0].down.Store(true)
	r := start(t, c, fromStart+"kafka.topics = logs")
	for _, want := range [][]string{{"before"}, {"before", "after"}} {
		wires[0].down.Store(true)
		expect.Eventually(t, "the source to report the outage", r.Metrics.Failing)
		wires[0].down.Store(false)
		c.Send(t, "logs", 0, want[1:]...)
		r.expect(t, want...)
		c.AwaitCommit(t, "flume", "logs", 0, len(want))
		expect.Eventually(t, "the source to recover", func() bool { return !r.Metrics.Failing() })
	}
}
