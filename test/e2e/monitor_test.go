package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"flume-agent/test/rig"
)

func TestMonitoringShowsAStuckPipeline(t *testing.T) {
	t.Parallel()
	home, port, dead := t.TempDir(), rig.FreePort(t), rig.FreePort(t)
	secret := writeFile(t, filepath.Join(home, "secret.sh"), "echo 127.0.0.1")
	agent := rig.Start(t, home, rig.Flow("type = seq", "type = memory", fmt.Sprint("type = avro\nhostname = ${vault['host']}\nport = ", dead))+
		"a1.configfilters = vault\na1.configfilters.vault.type = external\na1.configfilters.vault.command = sh "+secret, rig.Monitoring(port)...)
	var status string
	agent.Await("the trouble to show", func() bool {
		_, status = rig.Get(t, port, "/status")
		return strings.Contains(status, `["Sink k1 cannot deliver.","Source r1 is held up by a full channel."]`)
	})
	for _, text := range []string{status, agent.Log()} {
		wantText(t, text, "connection refused")
		if strings.Contains(text, rig.Address(dead)) {
			t.Errorf("the secret shows in %s", text)
		}
	}

	var flume map[string]map[string]string
	_, text := rig.Get(t, port, "/metrics")
	rig.Must(t, json.Unmarshal([]byte(text), &flume))
	if c1 := flume["CHANNEL.c1"]; c1["Type"] != "CHANNEL" || c1["ChannelSize"] != "100" || c1["ChannelFillPercentage"] != "100.0" || c1["StopTime"] != "0" {
		t.Error(c1)
	}
	_, text = rig.Get(t, port, "/metrics/prometheus")
	wantText(t, text, "# TYPE flume_channel_size gauge\n"+`flume_channel_size{component="c1",type="memory"} 100`,
		`flume_source_event_accepted_total{component="r1",type="seq"} 100`)
	for path, want := range map[string]int{"/": 200, "/healthz": 200, "/readyz": 200, "/tap?component=r1&rate=1": 404, "/debug/pprof/": 404} {
		if got, _ := rig.Get(t, port, path); got != want {
			t.Errorf("%s answers %d", path, got)
		}
	}

	agent.Signal(syscall.SIGTERM)
	agent.Await("the drain to show", func() bool {
		code, _ := rig.Get(t, port, "/readyz")
		return code == http.StatusServiceUnavailable
	})
	for route, want := range map[string]int{"/healthz": 0, "/readyz": 1} {
		if output, code := rig.Run(t, home, "health", "--url", "http://"+rig.Address(port)+route); code != want {
			t.Errorf("health at %s exits with %d: %s", route, code, output)
		}
	}
}

func TestTapSamplesThroughAPrivateSocket(t *testing.T) {
	t.Parallel()
	home := filepath.Join(t.TempDir(), strings.Repeat("long", 30))
	rig.Must(t, os.Mkdir(home, 0o755))
	conf := rig.Flow("type = stress\nsize = 3\nmaxEventsPerSecond = 100\ninterceptors = i\ninterceptors.i.type = static", "type = memory", "type = null")
	rig.Start(t, home, conf).Kill()
	agent := rig.Start(t, home, conf)
	for _, component := range []string{"r1", "SINK.k1"} {
		if output, code := rig.Run(t, home, "tap", component, "--count", "2"); code != 0 || output != "{key=value} ...\n{key=value} ...\n" {
			t.Fatalf("exit %d: %q", code, output)
		}
	}
	output, _ := rig.Run(t, home, "tap", "c1")
	wantText(t, output, `agent a1 has no source or sink "c1"; it has [r1 k1]`)

	folder := filepath.Join(home, ".flume/run")
	if info, err := os.Stat(folder); err != nil || info.Mode().Perm() != 0o700 {
		t.Fatal(info, err)
	}
	agent.Stop()
	if left, _ := os.ReadDir(folder); len(left) > 0 {
		t.Fatal(left)
	}
}
