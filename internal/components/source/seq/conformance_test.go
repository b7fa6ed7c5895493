package seq_test

import (
	"testing"

	"flume-agent/flume/flumetest"
	"flume-agent/internal/components/source/seq"
)

func TestConformance(t *testing.T) {
	rig := flumetest.NewRig(t, "totalEvents = 5\nbatchSize = 2")
	flumetest.TestSource(t, rig, seq.Spec, func() []string { return []string{"0", "1", "2", "3", "4"} })
}
