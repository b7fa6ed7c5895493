//go:build interop

package packaging

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"

	"flume-agent/test/rig"
)

// readOnly runs its other arguments with every file system read-only, apart from the folder that the first one names.
// It needs a mount namespace of its own.
const readOnly = `writable=$1; shift
for mount in $(findmnt --raw --noheadings --output TARGET --types noproc); do mount -o remount,bind,ro "$mount"; done
mount --bind "$writable" "$writable"
mount -o remount,bind,rw "$writable"
cd "$writable"
exec "$@"`

// TestUnitLetsAPluginRun needs no running systemd. It imposes the unit's limits on files and privileges by hand, and
// compares a trace of the agent and its JVM with the unit's lists of system calls and address families.
func TestUnitLetsAPluginRun(t *testing.T) {
	for _, setting := range []string{"MemoryDenyWriteExecute", "ProcSubset", "NoExecPaths", "TasksMax"} {
		if unitSetting(t, setting) != "" {
			t.Errorf("%s can break a JVM, and this test does not impose it", setting)
		}
	}
	state, port, flumeHome := rig.ServerDir(t), rig.FreePort(t), exampleInstallation(t)
	binary, trace := filepath.Join(flumeHome, "flume-agent"), filepath.Join(t.TempDir(), "trace")
	run(t, "cp", rig.Binary(t), binary)
	const capability = "-all,+net_bind_service"
	cmd := exec.Command("strace", "--follow-forks", "--output="+trace,
		"unshare", "--mount", "--propagation=private", "sh", "-ec", readOnly, "sh", state,
		"setpriv", "--reuid=65534", "--regid=65534", "--clear-groups", "--no-new-privs",
		"--bounding-set="+capability, "--inh-caps="+capability, "--ambient-caps="+capability,
		binary, "agent", "--conf-file", filepath.Join(flumeHome, "flume.conf"))
	cmd.Env = []string{"PATH=/usr/sbin:/usr/bin", "HOME=" + state, "TMPDIR=" + state, "FLUME_HOME=" + flumeHome, fmt.Sprint("PORT=", port)}
	tracer := rig.Spawn(t, cmd)
	dropsARepeat(t, tracer, port)
	// strace outlasts this signal, and ends when the agent and its JVM have. The JVM is in another group.
	rig.Must(t, syscall.Kill(-tracer.Pid(), syscall.SIGTERM))
	if code := tracer.Wait(); code != 0 {
		t.Errorf("the agent exited with %d", code)
	}

	_, traced, _ := strings.Cut(rig.Written(trace), `execve("`+binary)
	expect(t, traced, `/java", [`)
	within(t, traced, `(?m)^\d+ +(\w+)\(`, systemCalls(t, strings.Fields(unitSetting(t, "SystemCallFilter"))))
	within(t, traced, `socket\((AF_\w+)`, strings.Fields(unitSetting(t, "RestrictAddressFamilies")))
}

func unitSetting(t *testing.T, name string) string {
	unit, err := os.ReadFile(filepath.Join(rig.Root(), "packaging", "flume-agent.service"))
	rig.Must(t, err)
	_, rest, _ := strings.Cut(string(unit), "\n"+name+"=")
	value, _, _ := strings.Cut(rest, "\n")
	return value
}

// systemCalls replaces systemd's groups of calls, such as @system-service, with their members.
func systemCalls(t *testing.T, names []string) (calls []string) {
	for _, name := range names {
		if !strings.HasPrefix(name, "@") {
			calls = append(calls, name)
			continue
		}
		members := captured(run(t, "systemd-analyze", "syscall-filter", name), `(?m)^ +(@?[\w-]+)$`)
		calls = append(calls, systemCalls(t, members)...)
	}
	return calls
}

// captured returns the distinct values of a pattern's group.
func captured(text, pattern string) (values []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(text, -1) {
		values = append(values, match[1])
	}
	slices.Sort(values)
	return slices.Compact(values)
}

func within(t *testing.T, trace, pattern string, allowed []string) {
	t.Helper()
	used := captured(trace, pattern)
	if len(used) == 0 {
		t.Errorf("nothing in the trace matches %s", pattern)
	}
	for _, name := range used {
		if !slices.Contains(allowed, name) {
			t.Errorf("the unit does not allow %s", name)
		}
	}
}
