package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"flume-agent/flume"
	"flume-agent/internal/routine"
)

// Connections counts one component's connections, by broker.
type Connections struct {
	set                     flume.Metrics
	created, closed, failed *atomic.Int64
	// disconnected says that the last attempt failed with no connection open.
	disconnected atomic.Bool

	mu   sync.Mutex
	open map[string]int
}

// NewConnections returns a count of none.
func NewConnections(set flume.Metrics) *Connections {
	return &Connections{
		set: set, open: map[string]int{},
		created: set.Counter("ConnectionCreatedCount", "Connections or files opened."),
		closed:  set.Counter("ConnectionClosedCount", "Connections or files closed."),
		failed:  set.Counter("ConnectionFailedCount", "Connections or files that could not be opened or closed."),
	}
}

// Publish adds the count to the component's metrics, when it opens.
func (c *Connections) Publish() {
	c.set.Observe(flume.Metric{
		Name: "KafkaBrokerConnections", Help: "Connections open now to each broker.",
		Labels: []string{"broker"}, Read: c.points,
	})
}

func (c *Connections) points() (points []flume.Point) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, address := range slices.Sorted(maps.Keys(c.open)) {
		points = append(points, flume.Point{Labels: []string{address}, Value: float64(c.open[address])})
	}
	return points
}

// Open returns the number of connections open now.
func (c *Connections) Open() (total int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, n := range c.open {
		total += n
	}
	return total
}

func (c *Connections) adjust(address string, by int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.open[address] += by
	if c.open[address] == 0 {
		delete(c.open, address)
	}
}

func (c *Connections) track(conn net.Conn, address string) net.Conn {
	c.created.Add(1)
	c.adjust(address, +1)
	return &trackedConn{conn, sync.OnceFunc(func() {
		c.closed.Add(1)
		c.adjust(address, -1)
	})}
}

type trackedConn struct {
	net.Conn
	forget func()
}

func (c *trackedConn) Close() error {
	c.forget()
	return c.Conn.Close()
}

// connectHook hears how each attempt to connect and log in went.
type connectHook struct {
	*Connections
	unreachable routine.Signal
}

// OnBrokerConnect marks the component as failing while it reaches no broker at all.
func (h connectHook) OnBrokerConnect(broker kgo.BrokerMetadata, _ time.Duration, _ net.Conn, err error) {
	if err == nil {
		wasDown := h.disconnected.Swap(false)
		if wasDown {
			h.set.Recover()
		}
		return
	}
	if errors.Is(err, context.Canceled) || errors.Is(err, kgo.ErrClientClosed) {
		return
	}
	h.failed.Add(1)
	h.unreachable.Send()
	err = fmt.Errorf("connecting to the broker at %s:%d: %w", broker.Host, broker.Port, err)
	if h.Open() == 0 {
		h.disconnected.Store(true)
		h.set.Fail(err)
	} else {
		h.set.Note(err)
	}
}
