package taildir_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"flume-agent/flume/flumetest"
	"flume-agent/internal/components/source/taildir"
	testrig "flume-agent/test/rig"
)

func TestConformance(t *testing.T) {
	for _, files := range []int{1, 3} {
		t.Run(fmt.Sprint(files, " files"), func(t *testing.T) {
			dir, round := t.TempDir(), 0
			rig := flumetest.NewRig(t, "batchSize = 4\nwritePosInterval = 5\nmaxBackoffSleep = 10\nfilegroups = g\nfilegroups.g = "+dir+"/.*log")
			flumetest.TestSource(t, rig, taildir.Spec, func() (lines []string) {
				round++
				for _, e := range flumetest.Samples() {
					lines = append(lines, fmt.Sprintf("%d %s", round, e.Body))
				}
				testrig.Append(t, filepath.Join(dir, fmt.Sprint(round%files, ".log")), strings.Join(lines, "\n")+"\n")
				return lines
			})
		})
	}
}
