package null_test

import (
	"testing"

	"flume-agent/flume/flumetest"
	"flume-agent/internal/components/sink/null"
)

func TestConformance(t *testing.T) {
	flumetest.TestSink(t, flumetest.NewRig(t, ""), null.Spec, flumetest.Samples("host", "a"), nil)
}
