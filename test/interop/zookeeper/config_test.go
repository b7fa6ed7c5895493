//go:build interop

package zookeeper

import (
	"io"
	"log"
	"strings"
	"testing"
	"time"

	"github.com/go-zookeeper/zk"

	"flume-agent/test/rig"
)

func TestAnAgentFollowsItsNode(t *testing.T) {
	home, address := t.TempDir(), Start(t)
	conn, _, err := zk.Connect([]string{address}, 20*time.Second, zk.WithLogger(log.New(io.Discard, "", 0)))
	rig.Must(t, err)
	defer conn.Close()
	conf := func(label string) []byte {
		return []byte(rig.Flow("type = seq\ntotalEvents = 1\ninterceptors = i\ninterceptors.i.type = static\ninterceptors.i.value = "+label,
			"type = memory", "type = logger"))
	}
	create := func(path string, data []byte) {
		_, err := conn.Create(path, data, 0, zk.WorldACL(zk.PermAll))
		rig.Must(t, err)
	}
	args := []string{"agent", "-n", "a1", "-z", address + "/site", "-p", "/agents", "--poll-interval", "3600"}
	if output, code := rig.Run(t, home, args...); code != 1 || !strings.Contains(output, "node /site/agents/a1 of ZooKeeper") {
		t.Fatalf("exit %d: %s", code, output)
	}

	create("/site", nil)
	create("/site/agents", nil)
	create("/site/agents/a1", conf("first"))
	agent := rig.Spawn(t, rig.Command(t, home, args...))
	agent.AwaitLog("key=first")
	_, err = conn.Set("/site/agents/a1", conf("second"), -1)
	rig.Must(t, err)
	agent.AwaitLog("key=second")
	rig.Must(t, conn.Delete("/site/agents/a1", -1))
	agent.AwaitLog("the previous configuration stays")
	create("/site/agents/a1", conf("third"))
	agent.AwaitLog("key=third")
	if code := agent.Stop(); code != 0 {
		t.Fatal(code)
	}
}
