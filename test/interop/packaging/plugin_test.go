//go:build interop

package packaging

import (
	"io"
	"net"
	"os"
	"path/filepath"
	"testing"

	"flume-agent/test/interop/flume"
	"flume-agent/test/rig"
)

// exampleInstallation returns a FLUME_HOME with the example's plugin in plugins.d, and its config as flume.conf.
func exampleInstallation(t *testing.T) string {
	jars := flume.Classpath(t)
	home := flume.Home(t, jars, rig.Jar(t, jars, "conf/java-plugin"))
	conf, err := os.ReadFile(filepath.Join(rig.Root(), "conf", "java-plugin.conf"))
	rig.Must(t, err)
	rig.Must(t, os.WriteFile(filepath.Join(home, "flume.conf"), conf, 0o644))
	return home
}

// dropsARepeat checks an agent that runs conf/java-plugin.conf.
func dropsARepeat(t *testing.T, agent *rig.Process, port int) {
	t.Helper()
	agent.AwaitLog("agent started")
	conn, err := net.Dial("tcp", rig.Address(port))
	rig.Must(t, err)
	defer conn.Close()
	_, err = io.WriteString(conn, "again\nagain\nenough\n")
	rig.Must(t, err)
	agent.AwaitLog("skipped=1")
}
