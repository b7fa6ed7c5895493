package rpcclient

import (
	"context"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/net/rpc"
)

var spec = flume.Define(flume.Info{Name: "avro"}, NewAvro)

func TestDiagnostics(t *testing.T) {
	const one, two = "hostname = h\nport = 1\n", "hosts = a b\nhosts.a = h:1\nhosts.b = [::1]:2\n"
	for keys, want := range map[string]string{
		one: "",
		one + "connection-reset-interval = 5\nmaxIoWorkers = 2":                  "",
		two + "client.type = org.apache.flume.api.FailoverRpcClient":             "",
		one + "hosts = h1 h2\nhosts.h2 = h:2\nclient.type = DEFAULT_LOADBALANCE": "",
		"port = 1":               "error: x.hostname: is required",
		"hosts = a":              "error: x.hosts: none of the hosts",
		"hosts = a\nhosts.a = h": `error: x.hosts.a: "h" is not host:port`,
		two:                      "warning: x.hosts: only the first",
		one + "hosts = h1 gone":  "warning: x.hosts: gone is skipped",
		one + "hosts.a = h:1":    "warning: x.hosts.a: is not used",
		one + "client.type = default_loadbalance": "error: x.hosts: default_loadbalance needs two",
		one + "client.type = failover":            "error: x.client.type",
		one + "batch-size = -1":                   "warning: x.batch-size: is below 1; using 100",
		one + "request-timeout = 999":             "warning: x.request-timeout: is below 1000 ms; using 20000",
		one + "connect-timeout = 0":               "warning: x.connect-timeout: is below 1000 ms; using 20000",
		one + "kerberos = true":                   "error: x.kerberos: is not supported",
		one + "compression-level = 10":            "error: x.compression-level",
	} {
		if got := flumetest.Diagnose(flumetest.NewRig(t, keys), spec); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%q gave %q, want %q", keys, got, want)
		}
	}
}

// journal is a client that takes a second over each call, and notes s for that and r for a reset.
type journal struct{ strings.Builder }

func (j *journal) Call(_ context.Context, calls rpc.Calls) error {
	for _, more := calls.Peek(0); more; _, more = calls.Peek(0) {
		time.Sleep(time.Second)
		j.WriteByte('s')
		calls.Accepted()
	}
	return nil
}

func (j *journal) Reset() { j.WriteByte('r') }

func TestResetComesOnlyBetweenBatches(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		sink := flumetest.Build(t, flumetest.NewRig(t, "hostname = h\nport = 1\nbatch-size = 1\nreset-connection-interval = 3"), spec)
		j := new(journal)
		sink.client = j
		for range 5 {
			if err := sink.Write(t.Context(), make([]flume.Event, 2)); err != nil {
				t.Fatal(err)
			}
		}
		if want := "rssssssrssss"; j.String() != want {
			t.Fatalf("got %s, want %s", j, want)
		}
	})
}
