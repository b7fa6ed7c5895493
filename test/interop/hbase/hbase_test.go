//go:build interop

// Package hbase runs Flume's own hbase2 sink in the agent, against a real HBase.
package hbase

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"flume-agent/test/interop/flume"
	"flume-agent/test/rig"
)

const dir = "test/interop/hbase"

// install returns an HBASE_HOME, for a server on loopback. Its bin/hbase does what flume-ng asks of the real one:
// it prints the classpath, or runs a class.
func install(t *testing.T, jars string) (home string) {
	home = t.TempDir()
	var site strings.Builder
	for name, value := range map[string]any{
		"hbase.tmp.dir":                              t.TempDir(),
		"hbase.unsafe.stream.capability.enforce":     false,
		"hbase.zookeeper.quorum":                     "127.0.0.1",
		"hbase.zookeeper.property.clientPort":        rig.FreePort(t),
		"hbase.master.hostname":                      "localhost",
		"hbase.master.ipc.address":                   "127.0.0.1",
		"hbase.master.info.port":                     -1,
		"hbase.master.port":                          rig.FreePort(t),
		"hbase.regionserver.port":                    rig.FreePort(t),
		"hbase.unsafe.regionserver.hostname":         "localhost",
		"hbase.regionserver.ipc.address":             "127.0.0.1",
		"hbase.regionserver.info.port":               -1,
		"hbase.master.wait.on.regionservers.timeout": 100,
	} {
		fmt.Fprintf(&site, "<property><name>%s</name><value>%v</value></property>\n", name, value)
	}
	rig.Must(t, os.Mkdir(filepath.Join(home, "conf"), 0o700))
	rig.Append(t, filepath.Join(home, "conf", "hbase-site.xml"), "<configuration>\n"+site.String()+"</configuration>\n")
	rig.Must(t, os.Mkdir(filepath.Join(home, "bin"), 0o700))
	script := fmt.Sprintf(`#!/bin/sh
if [ "$1" = classpath ]; then echo '%s'; else exec java -cp "$HBASE_CLASSPATH" "$@"; fi
`, jars)
	rig.Must(t, os.WriteFile(filepath.Join(home, "bin", "hbase"), []byte(script), 0o700))
	return home
}

// startServer runs HBase, and returns a function that ends it and gives the rows of its table.
func startServer(t *testing.T, hbaseHome, jars string) (finish func() string) {
	rows := filepath.Join(t.TempDir(), "rows")
	cmd := rig.Java(filepath.Join(hbaseHome, "conf")+":"+jars+":"+rig.Jar(t, jars, dir+"/testdata"), "Standalone", rows)
	cmd.Path, cmd.Dir = filepath.Join(rig.Java8Home(t), "bin", "java"), t.TempDir()
	stdin, err := cmd.StdinPipe()
	rig.Must(t, err)
	server := rig.Spawn(t, cmd)
	server.AwaitLog("the table is ready")
	return func() string {
		rig.Must(t, stdin.Close())
		if code := server.Wait(); code != 0 {
			t.Fatalf("HBase exited with %d", code)
		}
		return rig.Written(rows)
	}
}

func TestTailedLinesBecomeRows(t *testing.T) {
	const lines = 1000
	sinkJar, hbaseJars, _ := strings.Cut(rig.Classpath(t, dir), ":")
	hbaseHome := install(t, hbaseJars)
	finish := startServer(t, hbaseHome, hbaseJars)

	var input, want strings.Builder
	for i := range lines {
		fmt.Fprintf(&input, "user%04d /café/%[1]d\n", i)
		fmt.Fprintf(&want, "user%04d page=/café/%[1]d site=shop\n", i)
	}
	home, monitor := t.TempDir(), rig.FreePort(t)
	rig.Append(t, filepath.Join(home, "visits.log"), input.String())
	source := `type = TAILDIR
		headers.g.site = shop
		filegroups = g
		filegroups.g = ` + filepath.Join(home, "visits.log")
	sink := `type = hbase2
		table = visits
		columnFamily = v
		serializer = org.apache.flume.sink.hbase2.RegexHBase2EventSerializer
		serializer.regex = (.*) (.*)
		serializer.colNames = ROW_KEY,page
		serializer.rowKeyIndex = 0
		serializer.depositHeaders = true`
	t.Setenv("HBASE_HOME", hbaseHome)
	args := append(rig.Monitoring(monitor), "--classpath", flume.Classpath(t)+":"+sinkJar)
	agent := rig.Start(t, home, rig.Flow(source, "type = memory", sink), args...)
	agent.Await("the sink's last commit", func() bool {
		_, metrics := rig.Get(t, monitor, "/metrics")
		return strings.Contains(metrics, fmt.Sprintf(`"EventTakeSuccessCount":"%d"`, lines))
	})
	if code := agent.Stop(); code != 0 {
		t.Errorf("the agent exited with %d", code)
	}
	if got := finish(); got != want.String() {
		t.Errorf("the table holds:\n%s", got)
	}
}
