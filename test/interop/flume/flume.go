//go:build interop

// Package flume runs Apache Flume 1.11.0 for a test.
package flume

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"flume-agent/test/rig"
)

const dir = "test/interop/flume"

// Classpath returns Flume's jars, fetching them on first use.
func Classpath(t testing.TB) string {
	t.Helper()
	return rig.Classpath(t, dir)
}

// Command returns a flume-ng command in a small JVM, with home as its home and working folder.
func Command(t testing.TB, home string, args ...string) *exec.Cmd {
	t.Helper()
	Classpath(t) // The launcher shares this cache, and Maven must see the real home.
	cmd := exec.Command(filepath.Join(rig.Root(), dir, "flume-ng"), args...)
	cmd.Dir = home
	cmd.Env = append(os.Environ(), "HOME="+home, "JAVA_OPTS=-Xmx512m -XX:TieredStopAtLevel=1 -XX:+UseSerialGC")
	return cmd
}

// Start writes conf into home and runs its agent a1 there. It does not wait: use AwaitPort or AwaitLog.
func Start(t testing.TB, home, conf string, args ...string) *rig.Process {
	t.Helper()
	rig.Must(t, os.WriteFile(rig.ConfPath(home), []byte(conf), 0o600))
	return rig.Spawn(t, Command(t, home, append([]string{"agent", "-n", "a1", "-f", rig.ConfPath(home), "--no-reload-conf"}, args...)...))
}
