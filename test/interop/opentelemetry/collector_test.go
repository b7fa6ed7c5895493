//go:build interop

package opentelemetry

import (
	"context"
	"sync"
	"testing"

	"flume-agent/test/rig"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/receiver/otlpreceiver"
	"go.opentelemetry.io/collector/receiver/receivertest"
)

// collector is the Collector's OTLP receiver, in front of a consumer that keeps what it takes.
type collector struct {
	t    *testing.T
	port int
	// judge may refuse a request. Calls do not overlap.
	judge func(ctx context.Context, bodies []string) error

	mu   sync.Mutex
	kept []record
}

type record struct {
	plog.LogRecord
	resource plog.ResourceLogs
	scope    plog.ScopeLogs
}

func newCollector(t *testing.T) *collector { return &collector{t: t, port: rig.FreePort(t)} }

// sink returns the keys of a sink that sends to the collector.
func (c *collector) sink() string {
	return "type = otlp\nendpoint = http://" + rig.Address(c.port) + "\n"
}

// settings is a part of the Collector's config.
type settings = map[string]any

// start takes the settings of the receiver's HTTP server.
func (c *collector) start(server settings) (stop func()) {
	factory := otlpreceiver.NewFactory()
	config := factory.CreateDefaultConfig()
	server["endpoint"], server["include_metadata"] = rig.Address(c.port), true
	rig.Must(c.t, confmap.NewFromStringMap(settings{"protocols": settings{"http": server}}).Unmarshal(config))
	next, err := consumer.NewLogs(c.consume)
	rig.Must(c.t, err)
	receiver, err := factory.CreateLogs(c.t.Context(), receivertest.NewNopSettings(factory.Type()), config, next)
	rig.Must(c.t, err)
	rig.Must(c.t, receiver.Start(c.t.Context(), componenttest.NewNopHost()))
	stop = sync.OnceFunc(func() { rig.Must(c.t, receiver.Shutdown(context.Background())) })
	c.t.Cleanup(stop)
	return stop
}

func (c *collector) consume(ctx context.Context, logs plog.Logs) error {
	var records []record
	for _, resource := range logs.ResourceLogs().All() {
		for _, scope := range resource.ScopeLogs().All() {
			for _, r := range scope.LogRecords().All() {
				records = append(records, record{r, resource, scope})
			}
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.judge != nil {
		if err := c.judge(ctx, bodiesOf(records)); err != nil {
			return err
		}
	}
	c.kept = append(c.kept, records...)
	return nil
}

// await returns all the records, once there are at least n.
func (c *collector) await(n int) (records []record) {
	c.t.Helper()
	rig.Eventually(c.t, "the records", func() bool {
		c.mu.Lock()
		defer c.mu.Unlock()
		records = c.kept
		return len(records) >= n
	})
	return records
}

func bodiesOf(records []record) (bodies []string) {
	for _, r := range records {
		bodies = append(bodies, r.Body().AsString())
	}
	return bodies
}
