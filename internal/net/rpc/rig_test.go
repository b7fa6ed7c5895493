package rpc_test

import (
	"fmt"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	avrosink "flume-agent/internal/components/sink/avro"
	thriftsink "flume-agent/internal/components/sink/thrift"
	avrosource "flume-agent/internal/components/source/avro"
	thriftsource "flume-agent/internal/components/source/thrift"
	"flume-agent/internal/net/rpc"
	"flume-agent/internal/testing/expect"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	sources = map[string]flume.Spec[flume.Source]{"avro": avrosource.Spec, "thrift": thriftsource.Spec}
	sinks   = map[string]flume.Spec[flume.Sink]{"avro": avrosink.Spec, "thrift": thriftsink.Spec}
)

var mixed = []flume.Event{
	flumetest.Event("plain"),
	flumetest.Event("\x00\xff\n", "k", "v", "empty", "", "città", "北京 🌊"),
	flumetest.Event("", "a", "1"),
	flumetest.Event(strings.Repeat("x", 300_000)),
}

// collector is a running source.
type collector struct {
	*flumetest.Rig
	flumetest.Output
	t      testing.TB
	source flume.Source
	port   int
	stop   func()
}

func collect(t testing.TB, kind, keys string) *collector {
	t.Helper()
	c := newCollector(t, keys)
	c.start(kind)
	return c
}

func newCollector(t testing.TB, keys string) *collector {
	if !strings.Contains(keys, "port =") {
		keys += "\nport = 0"
	}
	return &collector{Rig: flumetest.NewRig(t, "bind = 127.0.0.1\n"+keys), t: t}
}

func (c *collector) start(kind string) {
	c.t.Helper()
	c.source = flumetest.Open(c.t, c.Rig, sources[kind])
	c.port = c.source.(*rpc.Server).Addr().(*net.TCPAddr).Port
	c.stop = flumetest.Run(c.t, c.source, &c.Output)
}

func (c *collector) address() string { return fmt.Sprintf("127.0.0.1:%d", c.port) }

// sink returns an open sink that sends to the collector.
func (c *collector) sink(kind, keys string) flume.Sink {
	c.t.Helper()
	return flumetest.Open(c.t, flumetest.NewRig(c.t, fmt.Sprintf("hostname = 127.0.0.1\nport = %d\n%s", c.port, keys)), sinks[kind])
}

// send connects and writes bytes of its own.
func (c *collector) send(data string) net.Conn {
	c.t.Helper()
	conn, err := net.Dial("tcp", c.address())
	expect.NoError(c.t, err)
	c.t.Cleanup(func() { _ = conn.Close() })
	expect.NoError(c.t, conn.SetDeadline(time.Now().Add(expect.Patience)))
	_, _ = io.WriteString(conn, data) // The source may hang up before the end.
	return conn
}

// awaitWarning waits for a log line that names a peer and holds text.
func (c *collector) awaitWarning(text string) {
	c.t.Helper()
	var last string
	defer func() {
		if c.t.Failed() {
			c.t.Log("the last log line:", last)
		}
	}()
	expect.Eventually(c.t, "a log line with "+text, func() bool {
		for _, line := range c.Logs.All() {
			last = fmt.Sprint(line.Message, line.ContextMap())
			if strings.Contains(last, text) && strings.Contains(last, "peer:127.0.0.1") {
				return true
			}
		}
		return false
	})
}

func (c *collector) expect(events ...flume.Event) {
	c.t.Helper()
	expect.Equal(c.t, flumetest.Texts(c.Events()), flumetest.Texts(events)...)
}
