//go:build interop

// Package zookeeper runs a real ZooKeeper server for a test.
package zookeeper

import (
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"flume-agent/test/rig"
)

// Start runs an empty server on loopback until the test ends, and returns its host:port once it serves.
func Start(t testing.TB) (address string) {
	t.Helper()
	dir, port := t.TempDir(), rig.FreePort(t)
	settings := filepath.Join(dir, "zoo.cfg")
	rig.Must(t, os.WriteFile(settings, fmt.Appendf(nil, `dataDir=%s
clientPortAddress=127.0.0.1
clientPort=%d
tickTime=500
maxSessionTimeout=60000
forceSync=no
preAllocSize=1024
admin.enableServer=false
`, dir, port), 0o600))
	server := rig.Spawn(t, rig.Java(rig.Classpath(t, "test/interop/zookeeper"),
		"org.apache.zookeeper.server.ZooKeeperServerMain", settings))
	address = rig.Address(port)
	server.AwaitPort(port)
	// ZooKeeper never answers a connection that comes while it starts, so each try makes its own.
	server.Await("a ZooKeeper session", func() bool {
		conn, _, err := zk.Connect([]string{address}, 10*time.Second, zk.WithLogger(log.New(io.Discard, "", 0)))
		rig.Must(t, err)
		defer conn.Close()
		time.Sleep(200 * time.Millisecond)
		return conn.State() == zk.StateHasSession
	})
	return address
}
