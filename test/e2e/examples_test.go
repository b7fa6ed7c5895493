package e2e

import (
	"path/filepath"
	"strconv"
	"testing"

	"flume-agent/test/rig"
)

func TestEveryExamplePassesAStrictCheck(t *testing.T) {
	t.Parallel()
	examples, _ := filepath.Glob(filepath.Join(rig.Root(), "conf", "*.conf"))
	if len(examples) == 0 {
		t.Fatal("no examples")
	}
	for _, example := range examples {
		if filepath.Base(example) == "java-plugin.conf" {
			continue // It needs Java, so test/interop/plugin checks it.
		}
		if output, code := rig.Run(t, t.TempDir(), "check", "--strict", "-f", example); code != 0 {
			t.Errorf("%s", output)
		}
	}
}

func startExample(t *testing.T, name string, env []string, args ...string) *rig.Process {
	t.Helper()
	cmd := rig.Command(t, t.TempDir(), append([]string{"agent", "-f", filepath.Join(rig.Root(), "conf", name)}, args...)...)
	cmd.Env = append(cmd.Env, env...)
	agent := rig.Spawn(t, cmd)
	agent.AwaitLog("agent started")
	return agent
}

func TestTheDemoShowsEvents(t *testing.T) {
	t.Parallel()
	port := writeFile(t, filepath.Join(t.TempDir(), "port.conf"), "demo.sources.typed.port = "+strconv.Itoa(rig.FreePort(t)))
	startExample(t, "demo.conf", nil, "-f", port).AwaitLog(" tick }")
}

func TestTheEdgeAndCollectorExamplesWorkTogether(t *testing.T) {
	t.Parallel()
	logs, out, port := t.TempDir(), t.TempDir(), rig.FreePort(t)
	writeFile(t, filepath.Join(logs, "app.log"), "1 INFO up\n2 ERROR down\n3 INFO NO_ERROR\n")
	startExample(t, "edge.conf", []string{"LOG_DIR=" + logs, "COLLECTOR=" + rig.Address(rig.FreePort(t)), "SPARE_COLLECTOR=" + rig.Address(port)})
	startExample(t, "collector.conf", []string{"OUT_DIR=" + out, "PORT=" + strconv.Itoa(port)}).Await("the routed lines", func() bool {
		return rig.Written(out+"/errors") == "2 ERROR down\n" && rig.Written(out+"/rest") == "1 INFO up\n3 INFO NO_ERROR\n"
	})
}
