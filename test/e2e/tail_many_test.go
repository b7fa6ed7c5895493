package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"flume-agent/test/rig"
)

func TestMoreFilesThanDescriptors(t *testing.T) {
	t.Parallel()
	const files = 300
	home, logs, out := t.TempDir(), t.TempDir(), t.TempDir()
	for i := range files {
		rig.Append(t, filepath.Join(logs, fmt.Sprint(i)), tailLines(i, i+1))
	}
	rig.Must(t, os.WriteFile(rig.ConfPath(home), []byte(rig.Flow(tailSource(logs+"/.*"), "type = memory", rig.FileRoll(out))), 0o600))
	cmd := rig.Command(t, home, "agent", "-f", rig.ConfPath(home))
	cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", `ulimit -n 64 && exec "$0" "$@"`}, cmd.Args...)
	agent := rig.Spawn(t, cmd)
	agent.Await("the lines", func() bool { return rig.Size(out) == len(tailLines(0, files)) })
	tailStop(t, agent)
	if strings.Contains(agent.Log(), "too many open files") {
		t.Fatal("the agent ran out of descriptors")
	}
}
