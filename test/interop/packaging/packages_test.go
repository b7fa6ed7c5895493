//go:build interop

// Package packaging builds the packages and the image, and runs what is in them. It needs root.
package packaging

import (
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"flume-agent/test/rig"
)

// run runs a command at the top of the repository, and returns its output.
func run(t *testing.T, name string, args ...string) string {
	t.Helper()
	cmd := exec.Command(name, args...)
	cmd.Dir = rig.Root()
	output, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, output)
	}
	return strings.TrimSpace(string(output))
}

func expect(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

// passesALine checks an agent that runs packaging/flume.conf.
func passesALine(t *testing.T, agent *rig.Process, port int) {
	t.Helper()
	agent.AwaitLog("agent started")
	conn, err := net.Dial("tcp", rig.Address(port))
	rig.Must(t, err)
	defer conn.Close()
	_, err = io.WriteString(conn, "packaged\n")
	rig.Must(t, err)
	agent.AwaitLog("packaged")
}

func TestDist(t *testing.T) {
	dist := filepath.Join(t.TempDir(), "dist")
	run(t, "make", "dist", "ARCHES="+runtime.GOARCH, "VERSION=v1.2.3", "DIST="+dist)
	built := func(pattern string) string {
		matches, _ := filepath.Glob(filepath.Join(dist, pattern))
		if len(matches) != 1 {
			t.Fatalf("%s matches %q", pattern, matches)
		}
		return matches[0]
	}

	t.Run("deb", func(t *testing.T) {
		root, port := t.TempDir(), rig.FreePort(t)
		run(t, "dpkg-deb", "--raw-extract", built("flume-agent_1.2.3*.deb"), root)
		expect(t, run(t, "cat", root+"/DEBIAN/conffiles"), "/etc/flume-agent/flume.conf", "/etc/default/flume-agent")
		cmd := exec.Command(root+"/usr/bin/flume-agent", "agent", "-f", root+"/etc/flume-agent/flume.conf")
		cmd.Env = []string{"HOME=" + t.TempDir(), fmt.Sprint("FLUME_PORT=", port)}
		passesALine(t, rig.Spawn(t, cmd), port)
	})
	t.Run("rpm", func(t *testing.T) {
		root := t.TempDir()
		run(t, "rpm", "--root", root, "--install", "--nodeps", "--noscripts", built("flume-agent-1.2.3*.rpm"))
		expect(t, run(t, root+"/usr/bin/flume-agent", "version"), "v1.2.3")
		expect(t, run(t, "rpm", "--root", root, "--query", "--configfiles", "--scripts", "flume-agent"), "/etc/flume-agent/flume.conf", "useradd")
	})
	t.Run("tarball", func(t *testing.T) {
		root := t.TempDir()
		run(t, "tar", "-xzf", built("flume-agent-1.2.3-linux-*.tar.gz"), "-C", root, "--strip-components=1")
		expect(t, run(t, root+"/bin/flume-agent", "version"), "v1.2.3")
	})
}

func TestInstall(t *testing.T) {
	prefix := filepath.Join(t.TempDir(), "with space")
	run(t, "make", "install", "PREFIX="+prefix)
	alias := filepath.Join(t.TempDir(), "flume-ng")
	rig.Must(t, os.Symlink(prefix+"/bin/flume-agent", alias))
	run(t, alias, "check", "--strict", "-name", "a1", "-f", prefix+"/share/flume-agent/flume.conf")

	unit := filepath.Join(t.TempDir(), "flume-agent.service")
	run(t, "cp", prefix+"/lib/systemd/system/flume-agent.service", unit)
	if complaints := run(t, "systemd-analyze", "verify", unit); strings.Contains(complaints, "flume-agent") {
		t.Error(complaints)
	}
	run(t, "systemd-analyze", "security", "--offline=true", "--threshold=25", unit)

	run(t, "make", "uninstall", "PREFIX="+prefix)
	if left := run(t, "find", prefix, "-type", "f"); left != "" {
		t.Errorf("uninstall left %s", left)
	}
}
