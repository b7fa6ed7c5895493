package spooldir_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"flume-agent/flume/flumetest"
	"flume-agent/internal/components/source/spooldir"
)

func TestConformance(t *testing.T) {
	for _, policy := range []string{"trackingPolicy = rename", "trackingPolicy = tracker_dir", "deletePolicy = immediate"} {
		t.Run(policy, func(t *testing.T) {
			dir, draft, round := t.TempDir(), filepath.Join(t.TempDir(), "draft"), 0
			rig := flumetest.NewRig(t, policy+"\nbatchSize = 2\npollDelay = 5\nspoolDir = "+dir)
			flumetest.TestSource(t, rig, spooldir.Spec(nil), func() (lines []string) {
				round++
				for _, text := range []string{"plain", "żółć 🙂", "twice", "twice", " "} {
					lines = append(lines, fmt.Sprintf("%d %s", round, text))
				}
				if err := os.WriteFile(draft, []byte(strings.Join(lines, "\n")+"\n"), 0o600); err != nil {
					t.Fatal(err)
				}
				if err := os.Rename(draft, filepath.Join(dir, fmt.Sprint(round))); err != nil {
					t.Fatal(err)
				}
				return lines
			})
		})
	}
}
