package e2e

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"flume-agent/test/rig"
)

func TestStatusGivesTheVerdictAsItsExitStatus(t *testing.T) {
	t.Parallel()
	home, port, logs := t.TempDir(), rig.FreePort(t), t.TempDir()
	awaitStatus := func(want int, phrases ...string) {
		t.Helper()
		rig.Eventually(t, fmt.Sprint("the exit status ", want), func() bool {
			output, code := rig.Run(t, home, "status")
			return code == want && strings.Contains(output, phrases[0])
		})
		output, _ := rig.Run(t, home, "status")
		wantText(t, output, phrases...)
	}
	awaitStatus(3, "found no such agent")

	source := "type = TAILDIR\nfilegroups = f\nfilegroups.f = " + filepath.Join(logs, ".*log")
	agent := rig.Start(t, home, rig.Flow(source, "type = file", rig.To("avro", rig.FreePort(t))), rig.Monitoring(port)...)
	awaitStatus(1, "WARNING: Source r1 matches no file.", "filegroups.f")

	rig.Append(t, filepath.Join(logs, "app.log"), "one\ntwo\n")
	awaitStatus(2, "CRITICAL: Sink k1 cannot deliver.", "connection refused", "Channel c1 holds 2 events", "f: 1 file")
	output, code := rig.Run(t, t.TempDir(), "status", "--json", "--url", "http://"+rig.Address(port)+"/")
	var report struct{ Verdict string }
	rig.Must(t, json.Unmarshal([]byte(output), &report))
	if code != 2 || report.Verdict != "Sink k1 cannot deliver." {
		t.Errorf("by its URL the agent gives %d and %s", code, output)
	}

	agent.Stop()
	rig.Start(t, home, rig.Flow(source, "type = file", "type = null"))
	awaitStatus(0, "Nothing is stuck")
	for flag, want := range map[string]int{"--no-such-flag": 3, "-fflume.conf": 0, "-fother.conf": 3} {
		if output, code := rig.Run(t, home, "status", flag); code != want {
			t.Errorf("%s gives %d and %s", flag, code, output)
		}
	}
}
