//go:build interop

package plugin

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"flume-agent/test/interop/flume"
	"flume-agent/test/rig"
)

func TestTheExampleRunsAsItsCommentSays(t *testing.T) {
	t.Parallel()
	work, port := t.TempDir(), rig.FreePort(t)
	rig.Must(t, os.Symlink(filepath.Join(rig.Root(), "conf"), filepath.Join(work, "conf")))
	rig.Must(t, os.Symlink(rig.Binary(t), filepath.Join(work, "flume-agent")))
	var script strings.Builder
	for line := range strings.Lines(rig.Written(filepath.Join(rig.Root(), "conf", "java-plugin.conf"))) {
		if command, ok := strings.CutPrefix(line, "#   "); ok {
			script.WriteString(command)
		}
	}
	cmd := exec.Command("sh", "-ec", script.String())
	cmd.Dir = work
	cmd.Env = []string{
		"HOME=" + work, "PATH=" + work + ":" + os.Getenv("PATH"), fmt.Sprint("PORT=", port),
		"FLUME_HOME=" + flume.Home(t, flume.Classpath(t), ""),
	}
	agent := rig.Spawn(t, cmd)
	agent.AwaitLog("agent started")

	conn, err := net.Dial("tcp", rig.Address(port))
	rig.Must(t, err)
	defer conn.Close()
	_, err = io.WriteString(conn, "again\nagain\nagain\nenough\n")
	rig.Must(t, err)
	agent.AwaitLog("enough")
	if log := agent.Log(); strings.Count(log, " again }") != 1 || !strings.Contains(log, "skipped=2") {
		t.Error("the repeats were not dropped and counted")
	}
}
