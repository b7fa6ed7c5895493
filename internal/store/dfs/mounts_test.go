package dfs

import (
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"flume-agent/flume"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// withSite returns mounts whose Hadoop settings are these names and values.
func withSite(t *testing.T, settings Settings, pairs ...string) *Mounts {
	dir, text := t.TempDir(), "\uFEFF<?xml version=\"1.0\"?>\r\n<configuration>"
	for pair := range slices.Chunk(pairs, 2) {
		text += fmt.Sprintf("<property><name>%s</name><value>\r\n  %s\r\n</value></property>", pair[0], pair[1])
	}
	if err := os.WriteFile(filepath.Join(dir, "core-site.xml"), []byte(text+"</configuration>"), 0o600); err != nil {
		t.Fatal(err)
	}
	settings.System, settings.User = flume.System{"flume.conf.dir": dir}, "etl"
	m := NewMounts(settings)
	t.Cleanup(m.Close)
	return m
}

func TestResolve(t *testing.T) {
	cwd, _ := os.Getwd()
	bare, warehouse := withSite(t, Settings{}), withSite(t, Settings{}, "fs.defaultFS", "hdfs://${name}/", "name", "wh")
	for _, c := range []struct {
		mounts         *Mounts
		location, want string
	}{
		{bare, "/logs/%H:%M", "file:///logs/%H:%M"},
		{bare, "logs", "file://" + cwd + "/logs"},
		{bare, "HDFS://nn:9000", "hdfs://nn:9000/"},
		{warehouse, "file:/logs", "file:///logs"},
		{warehouse, "/logs/%Y?", "hdfs://wh/logs/%Y?"},
		{warehouse, "hdfs:///logs", "hdfs://wh/logs"},
		{warehouse, "logs", "hdfs://wh/user/etl/logs"},
		{bare, "hdfs:///logs", "names no namenode"},
		{bare, "S3A://bucket/logs", "s3a://bucket/logs"},
		{bare, "oss://bucket/logs", `the file system "oss" is not supported`},
		{bare, "file://logs/today", "a local path has no host; write file:///logs/today"},
		{bare, "hdfs://%{host}/logs", `"%{host}" is not a namenode`},
		{withSite(t, Settings{}, "fs.defaultFS", "viewfs://all"), "/logs", `the file system "viewfs" is not supported`},
	} {
		at, err := c.mounts.Resolve(c.location)
		if got := at.Root + at.Base + at.Path; err == nil && got != c.want || err != nil && !strings.HasPrefix(err.Error(), c.want) {
			t.Errorf("%s: got %s, %v; want %s", c.location, got, err, c.want)
		}
	}
}

func TestClusterSettings(t *testing.T) {
	m := withSite(t, Settings{}, "dfs.nameservices", "wh", "dfs.ha.namenodes.wh", "a, b",
		"dfs.namenode.rpc-address.wh.a", "a:1", "dfs.namenode.rpc-address.wh.b", "b:1",
		"dfs.blocksize", "256M", "dfs.replication", "2", "fs.permissions.umask-mode", "027")
	for root, want := range map[string]string{"hdfs://wh": "[a:1 b:1]", "hdfs://nn": "[nn:8020]", "hdfs://nn:9000": "[nn:9000]"} {
		system, _ := m.FileSystem(root)
		c, _ := system.(*cluster)
		if got := fmt.Sprint(c.options.Addresses); got != want || c.files != (fileSettings{2, 256 << 20, 0o027}) {
			t.Errorf("%s: got %s, %+v", root, got, c.files)
		}
	}
	_, err := withSite(t, Settings{}, "hadoop.security.authentication", "kerberos").FileSystem("hdfs://nn")
	if err == nil || !strings.Contains(err.Error(), "set hdfs.kerberosPrincipal") {
		t.Errorf("got %v", err)
	}
}

func TestSilentNamenodeCannotHoldACall(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	root := "hdfs://" + listener.Addr().String()

	mounts := withSite(t, Settings{})
	patient, _ := mounts.FileSystem(root)
	for range 2 {
		result := make(chan error)
		go func() { result <- patient.Remove("/a") }()
		conn, _ := listener.Accept()
		defer conn.Close()
		mounts.Close()
		if err := <-result; err == nil {
			t.Error("a call outlived Close")
		}
		if err := patient.Remove("/a"); !errors.Is(err, fs.ErrClosed) {
			t.Errorf("after Close: got %v", err)
		}
		mounts.Reopen()
	}

	timed, _ := withSite(t, Settings{Timeout: 20 * time.Millisecond}).FileSystem(root)
	if _, err := timed.Create("/a"); err == nil || errors.Is(err, ErrMaybeCreated) {
		t.Errorf("got %v", err)
	}
}

func TestLocalFilesAreNeverReplaced(t *testing.T) {
	system, dir := local{sync: true}, t.TempDir()
	for _, name := range []string{"/x/y/a", "/b"} {
		f, err := system.Create(dir + name)
		if err != nil || f.Close() != nil {
			t.Fatal(name, err)
		}
	}
	if _, err := system.Create(dir + "/b"); !errors.Is(err, fs.ErrExist) {
		t.Errorf("create: got %v", err)
	}
	if err := system.Rename(dir+"/x/y/a", dir+"/b"); !errors.Is(err, fs.ErrExist) {
		t.Errorf("rename: got %v", err)
	}
}
