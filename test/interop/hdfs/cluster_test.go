//go:build interop

// Package hdfs tests the HDFS sink against a real cluster, and has Hadoop's own readers check what it wrote.
package hdfs

import (
	"archive/zip"
	"bufio"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"flume-agent/test/rig"
)

// hadoop is a JVM running Hadoop.java.
type hadoop struct {
	// conf is the folder with its site file, which clients need too.
	conf      string
	namenodes []string
	commands  *os.File
	replies   *os.File
}

// jars returns Hadoop's classpath, and apart from it the jar that has libhadoop.
func jars(t *testing.T) (classpath, native string) {
	all := filepath.SplitList(rig.Classpath(t, "test/interop/hdfs"))
	i := slices.IndexFunc(all, func(jar string) bool { return strings.HasPrefix(filepath.Base(jar), "hadoop-apache") })
	native = all[i]
	return strings.Join(slices.Delete(all, i, i+1), ":"), native
}

func startJVM(t *testing.T, conf string, flags ...string) *hadoop {
	classpath, _ := jars(t)
	source := filepath.Join(rig.Root(), "test/interop/hdfs/Hadoop.java")
	cmd := rig.Java(conf+":"+classpath, append(flags, "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn", source)...)
	stdin, commands, err := os.Pipe()
	rig.Must(t, err)
	replies, stdout, err := os.Pipe()
	rig.Must(t, err)
	cmd.Dir, cmd.Stdin, cmd.Stdout = t.TempDir(), stdin, stdout
	rig.Spawn(t, cmd)
	_, _ = stdin.Close(), stdout.Close()
	t.Cleanup(func() { _, _ = commands.Close(), replies.Close() })
	return &hadoop{conf: conf, commands: commands, replies: replies}
}

// startCluster runs that many namenodes and datanodes on loopback. Several namenodes are the nameservice "warehouse".
func startCluster(t *testing.T, namenodes, datanodes int, extra map[string]string, flags ...string) *hadoop {
	var ports, addresses []string
	site := map[string]string{
		"dfs.replication": fmt.Sprint(datanodes), "dfs.heartbeat.interval": "1", "dfs.ha.tail-edits.period": "1",
		// Small blocks, so that writes cross from one to the next.
		"dfs.blocksize": "1m", "dfs.client.failover.sleep.base.millis": "50",
	}
	for i := range namenodes {
		port := rig.FreePort(t)
		ports, addresses = append(ports, fmt.Sprint(port)), append(addresses, rig.Address(port))
		if namenodes > 1 {
			site[fmt.Sprintf("dfs.namenode.rpc-address.warehouse.nn%d", i)] = rig.Address(port)
		}
	}
	site["fs.defaultFS"] = "hdfs://" + addresses[0]
	if namenodes > 1 {
		site["fs.defaultFS"], site["dfs.nameservices"], site["dfs.ha.namenodes.warehouse"] = "hdfs://warehouse", "warehouse", "nn0,nn1"
		site["dfs.client.failover.proxy.provider.warehouse"] = "org.apache.hadoop.hdfs.server.namenode.ha.ConfiguredFailoverProxyProvider"
	}
	maps.Copy(site, extra)
	// The cluster and the agent must make the same of an encoding and of nested, relative and missing includes.
	conf, data := t.TempDir(), t.TempDir()
	writeSite(t, filepath.Join(conf, "hdfs-site.xml"), "<!-- caf\xe9 -->"+`<xi:include href="parts/index.xml"/>`, nil)
	writeSite(t, filepath.Join(conf, "parts/index.xml"), `<xi:include href="absent.xml"><xi:fallback/></xi:include><xi:include href="parts/cluster.xml"/>`, nil)
	writeSite(t, filepath.Join(conf, "parts/cluster.xml"), "", site)
	h := startJVM(t, conf, flags...)
	h.namenodes = addresses
	h.do(t, "start %s %d %s", data, datanodes, strings.Join(ports, " "))
	return h
}

// writeSite writes a site file in ISO-8859-1.
func writeSite(t *testing.T, path, elements string, properties map[string]string) {
	for name, value := range properties {
		elements += fmt.Sprintf("<property><name>%s</name><value>%s</value></property>\n", name, value)
	}
	rig.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	rig.Must(t, os.WriteFile(path, []byte(`<?xml version="1.0" encoding="ISO-8859-1"?>
<configuration xmlns:xi="http://www.w3.org/2001/XInclude">`+elements+"</configuration>\n"), 0o600))
}

// nativeReader returns a client of the cluster that has Hadoop's native codecs.
func (h *hadoop) nativeReader(t *testing.T) *hadoop {
	_, native := jars(t)
	jar, err := zip.OpenReader(native)
	rig.Must(t, err)
	defer jar.Close()
	library, err := fs.ReadFile(jar, "nativelib/Linux-"+strings.Replace(runtime.GOARCH, "arm64", "aarch64", 1)+"/libhadoop.so")
	rig.Must(t, err)
	dir := t.TempDir()
	rig.Must(t, os.WriteFile(filepath.Join(dir, "libhadoop.so"), library, 0o600))
	return startJVM(t, h.conf, "-Djava.library.path="+dir)
}

func (h *hadoop) do(t *testing.T, format string, args ...any) {
	t.Helper()
	command := fmt.Sprintf(format, args...)
	_, err := fmt.Fprintln(h.commands, command)
	rig.Must(t, err)
	rig.Must(t, h.replies.SetReadDeadline(time.Now().Add(rig.Patience)))
	for replies := bufio.NewScanner(h.replies); replies.Scan(); {
		// A namenode prints a line of its own when it is formatted.
		if reply := replies.Text(); reply == "ok" {
			return
		} else if strings.HasPrefix(reply, "failed") {
			t.Fatalf("%s %s", command, reply)
		}
	}
	t.Fatalf("%s: no reply", command)
}

// file is what Hadoop makes of one file.
type file struct {
	path, owner string
	closed      bool
	records     []string
}

// read decodes every file below root, in order of path.
func (h *hadoop) read(t *testing.T, root string) (files []file) {
	t.Helper()
	listing := filepath.Join(t.TempDir(), "listing")
	h.do(t, "read %s %s", root, listing)
	text, err := os.ReadFile(listing)
	rig.Must(t, err)
	for line := range strings.Lines(string(text)) {
		if record, ok := strings.CutPrefix(strings.TrimSuffix(line, "\n"), " "); ok {
			files[len(files)-1].records = append(files[len(files)-1].records, record)
		} else {
			fields := strings.Fields(line)
			files = append(files, file{path: fields[0], owner: fields[1], closed: fields[2] == "closed"})
		}
	}
	return files
}

// readFinished returns the records below root, and fails if a file is still open or has its in-use name.
func (h *hadoop) readFinished(t *testing.T, root string) (records []string) {
	t.Helper()
	for _, f := range h.read(t, root) {
		if !f.closed || strings.HasSuffix(f.path, ".tmp") || len(f.records) == 0 {
			t.Errorf("%s is left with %d records; closed: %v", f.path, len(f.records), f.closed)
		}
		records = append(records, f.records...)
	}
	return records
}
