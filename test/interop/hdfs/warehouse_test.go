//go:build interop

package hdfs

import (
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"flume-agent/test/interop/kafka"
	"flume-agent/test/rig"
)

// testWarehouse runs the two examples as they are, with a second file that gives this test's paths and addresses.
func (h *hadoop) testWarehouse(t *testing.T) {
	brokers := kafka.Start(t)
	rig.Must(t, h.client(t).Mkdir("/warehouse", 0o755))
	brokers.CreateTopic(t, "app-logs", 2)
	start := func(home, example, local string) *rig.Process {
		conf, err := os.ReadFile(filepath.Join(rig.Root(), "conf", example))
		rig.Must(t, err)
		rig.Must(t, os.WriteFile(filepath.Join(home, "local.conf"), []byte(local), 0o600))
		return h.startAgent(t, home, string(conf), "-f", "local.conf")
	}

	logs, want := t.TempDir(), map[string][]string{}
	const lines = 3000
	var text strings.Builder
	for n := range lines {
		const midnight = 1707523200000 // 10 February 2024, UTC
		line, day := fmt.Sprintf(`{"page":"/北京/%d","ts":%d}`, n, midnight-1500+n), "2024-02-09"
		if n >= 1500 {
			day = "2024-02-10"
		}
		want["/warehouse/app-logs/dt="+day] = append(want["/warehouse/app-logs/dt="+day], line)
		text.WriteString(line + "\n")
		if n%1000 == 0 {
			text.WriteString(`{"cut short` + "\n")
		}
	}
	const timeless = `{"page":"/no-time"}`
	rig.Append(t, filepath.Join(logs, "app.log"), text.String()+timeless+"\n")
	want["/warehouse/app-logs-rejected"] = []string{timeless}

	edge := start(logs, "warehouse-edge.conf", "edge.sources.logs.filegroups.app = "+logs+"/app.log\n"+
		"edge.channels.kafka.kafka.bootstrap.servers = "+brokers.Bootstrap)
	loader := start(t.TempDir(), "warehouse-loader.conf", "loader.sources.kafka.kafka.bootstrap.servers = "+brokers.Bootstrap+`
		loader.sinks.hdfs.hdfs.path = /warehouse/app-logs/dt=%Y-%m-%d
		loader.sinks.rejects.hdfs.path = /warehouse/app-logs-rejected`)
	loader.Await("every line to be in HDFS", func() bool {
		time.Sleep(time.Second / 4)
		count := 0
		for _, f := range h.read(t, "/warehouse") {
			count += len(f.records)
		}
		return count > lines
	})
	if edge.Stop() != 0 || loader.Stop() != 0 {
		t.Fatal("an agent did not stop cleanly")
	}

	got := map[string][]string{}
	for _, f := range h.read(t, "/warehouse") {
		got[path.Dir(f.path)] = append(got[path.Dir(f.path)], f.records...)
		if !f.closed || !strings.HasSuffix(f.path, ".gz") {
			t.Errorf("%s is not finished", f.path)
		}
	}
	for folder, records := range want {
		if !slices.Equal(slices.Sorted(slices.Values(got[folder])), slices.Sorted(slices.Values(records))) || len(got) != len(want) {
			t.Errorf("%s has %d records, want %d; there are %d folders", folder, len(got[folder]), len(records), len(got))
		}
	}
}
