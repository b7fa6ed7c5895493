//go:build interop

package flume_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"flume-agent/flume"
	"flume-agent/internal/components/catalog"
	"flume-agent/internal/config/registry"
	"flume-agent/internal/net/kafka/kafkatest"
	"flume-agent/internal/store/queue"
	apache "flume-agent/test/interop/flume"
	"flume-agent/test/rig"
)

// everyType returns the keys of a component of each type that Flume has too, by the name under which /metrics lists it.
func everyType(t *testing.T, brokers string) map[string]string {
	listen := func(host, port string) string {
		return fmt.Sprintf("%s = 127.0.0.1\n%s = %d", host, port, rig.FreePort(t))
	}
	folders := func() string { return "checkpointDir = " + t.TempDir() + "\ndataDirs = " + t.TempDir() }
	kafka := "kafka.bootstrap.servers = " + brokers + "\n"
	return map[string]string{
		"SOURCE.avro": listen("bind", "port"), "SOURCE.thrift": listen("bind", "port"), "SOURCE.http": listen("bind", "port"),
		"SOURCE.netcat": listen("bind", "port"), "SOURCE.netcatudp": listen("bind", "port"),
		"SOURCE.syslogtcp": listen("host", "port"), "SOURCE.syslogudp": listen("host", "port"),
		"SOURCE.multiport_syslogtcp": listen("host", "ports"),
		"SOURCE.TAILDIR":             fmt.Sprintf("filegroups = all\nfilegroups.all = %s/.*\npositionFile = %s/positions", t.TempDir(), t.TempDir()),
		"SOURCE.spooldir":            "spoolDir = " + t.TempDir(),
		"SOURCE.exec":                "command = true",
		"SOURCE.seq":                 "totalEvents = 1",
		"SOURCE.stress":              "maxTotalEvents = 1",
		"SOURCE.kafka":               kafka + "kafka.topics = logs",

		"CHANNEL.memory": "", "CHANNEL.file": folders(), "CHANNEL.SPILLABLEMEMORY": folders() + "\noverflowCapacity = 10000",
		"CHANNEL.kafka": kafka + "kafka.topic = logs",

		"SINK.avro": listen("hostname", "port"), "SINK.thrift": listen("hostname", "port"),
		"SINK.file_roll": "sink.directory = " + t.TempDir(),
		"SINK.hdfs":      "hdfs.path = file://" + t.TempDir(),
		"SINK.http":      "endpoint = http://" + rig.Address(rig.FreePort(t)),
		"SINK.kafka":     kafka + "kafka.topic = logs",
		"SINK.logger":    "", "SINK.null": "",
	}
}

// withoutMetrics is the types for which Flume reports nothing.
var withoutMetrics = []string{"SOURCE.netcat", "SOURCE.netcatudp", "SOURCE.stress", "SINK.logger", "SINK.null"}

// confOfEveryType leads the sources into the durable channels. The sinks' channel stays empty, so they need no peers.
func confOfEveryType(t *testing.T, brokers string) string {
	keys := everyType(t, brokers)
	return section[flume.Source](t, "source", keys, "channels = file SPILLABLEMEMORY kafka") +
		section[queue.Channel](t, "channel", keys, "") + section[flume.Sink](t, "sink", keys, "channel = memory")
}

// section returns a component of each built-in type of one kind that goes by a class of Flume's.
func section[T any](t *testing.T, kind string, keys map[string]string, wiring string) (conf string) {
	prefix, names := "a1."+kind+"s", ""
	for _, spec := range registry.Of[T](catalog.All(nil)) {
		class := slices.IndexFunc(spec.Aliases, func(alias string) bool { return strings.HasPrefix(alias, "org.apache.flume.") })
		if class < 0 || spec.Name == "elasticsearch" { // Flume 1.11 no longer has that sink.
			continue
		}
		own, ok := keys[strings.ToUpper(kind)+"."+spec.Name]
		if !ok {
			t.Fatalf("the test has no keys for the %s %s", spec.Name, kind)
		}
		names += " " + spec.Name
		conf += rig.Keys(prefix+"."+spec.Name, "type = "+spec.Aliases[class]+"\n"+own+"\n"+wiring)
	}
	return conf + prefix + " =" + names + "\n"
}

// metricsOfFlume returns Flume's metrics once every component has started.
func metricsOfFlume(t *testing.T, brokers string) (all map[string]map[string]string) {
	jars := slices.DeleteFunc(filepath.SplitList(rig.Classpath(t, "test/interop/hdfs")), func(jar string) bool {
		return !strings.Contains(jar, "hadoop-client-api") && !strings.Contains(jar, "hadoop-client-runtime")
	})
	jars = append(jars, rig.Javac(t, apache.Classpath(t), "testdata/MetricsFile.java"))
	home := t.TempDir()
	java := apache.Start(t, home, confOfEveryType(t, brokers), "-Dflume.monitoring.type=MetricsFile", "-C", strings.Join(jars, ":"))
	for component := range everyType(t, brokers) {
		java.Await("the metrics of "+component, func() bool {
			text, err := os.ReadFile(filepath.Join(home, "metrics.json"))
			return err == nil && json.Unmarshal(text, &all) == nil && (all[component] != nil || slices.Contains(withoutMetrics, component))
		})
	}
	return all
}

func TestEveryMetricOfFlumeExists(t *testing.T) {
	t.Parallel()
	brokers, port := kafkatest.NewFake(t, kfake.SeedTopics(1, "logs")).Bootstrap, rig.FreePort(t)
	rig.Start(t, t.TempDir(), confOfEveryType(t, brokers), rig.Monitoring(port)...)
	theirs := metricsOfFlume(t, brokers)
	var ours map[string]map[string]string
	_, text := rig.Get(t, port, "/metrics")
	rig.Must(t, json.Unmarshal([]byte(text), &ours))
	for component, metrics := range theirs {
		for name, want := range metrics {
			got, ok := ours[component][name]
			isState := slices.Contains([]string{"Type", "Open", "Closed", "Unhealthy", "StopTime"}, name)
			if !ok || isState && got != want {
				t.Errorf("%s has %s = %q in Flume, and %q here", component, name, want, got)
			}
		}
	}
}
