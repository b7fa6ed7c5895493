//go:build interop

// Package plugin runs a Java plugin of each kind under Apache Flume and under the agent, and compares what they do.
package plugin

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"flume-agent/test/interop/flume"
	"flume-agent/test/rig"
)

const (
	dir     = "test/interop/plugin"
	sources = dir + "/testdata"
	// traced is the number of plugins in testdata/plugins.conf.
	traced = 12
)

func TestPluginsBehaveAsUnderFlume(t *testing.T) {
	t.Parallel()
	jars := flume.Classpath(t)
	plugins := rig.Jar(t, jars, sources)
	flumes := play(t, func(t testing.TB, home string, args ...string) *exec.Cmd {
		return flume.Command(t, home, append(args, "--classpath", plugins+":"+rig.Classpath(t, dir), "-Dflume.monitoring.type=plugins.LoopbackMonitor")...)
	})
	if len(flumes) != traced {
		t.Fatalf("Flume called %d plugins, want %d: %q", len(flumes), traced, flumes)
	}

	t.Run("on the classpath", func(t *testing.T) {
		t.Parallel()
		sameCalls(t, flumes, play(t, func(t testing.TB, home string, args ...string) *exec.Cmd {
			return rig.Command(t, home, append(args, "--classpath", plugins+":"+jars)...)
		}))
	})

	t.Run("in a Flume 1.7 installation on Java 8", func(t *testing.T) {
		t.Parallel()
		oldJars, conf, loaded := rig.Classpath(t, dir+"/flume17"), t.TempDir(), filepath.Join(t.TempDir(), "loaded")
		flumeHome := flume.Home(t, oldJars, rig.Jar(t, oldJars, sources))
		// These options, which only Java 8 has, log where each class came from.
		rig.Append(t, filepath.Join(conf, "flume-env.sh"), "export JAVA_HOME='"+rig.Java8Home(t)+"'\n"+
			"JAVA_OPTS='-XX:+UnlockDiagnosticVMOptions -XX:-DisplayVMOutput -XX:+LogVMOutput -XX:+TraceClassLoading -XX:LogFile="+loaded+"'\n")
		sameCalls(t, flumes, play(t, func(t testing.TB, home string, args ...string) *exec.Cmd {
			cmd := rig.Command(t, home, append(args, "--conf", conf)...)
			cmd.Env = append(cmd.Env, "FLUME_HOME="+flumeHome)
			return cmd
		}))
		for _, jar := range []string{"/jre/lib/rt.jar", "/lib/flume-ng-core-1.7.0.jar", "/plugins.d/test/lib/plugin.jar"} {
			if !strings.Contains(rig.Written(loaded), jar) {
				t.Errorf("no class came from %s", jar)
			}
		}
	})
}

func sameCalls(t *testing.T, flumes, ours map[string]string) {
	t.Helper()
	for plugin, want := range flumes {
		if got := ours[plugin]; got != want {
			t.Errorf("the plugin %s got the calls:\n%sand from Flume:\n%s", plugin, got, want)
		}
	}
}
