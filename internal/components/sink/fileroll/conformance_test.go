package fileroll_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/components/sink/fileroll"
	"flume-agent/internal/testing/expect"
)

func TestConformance(t *testing.T) {
	for _, durable := range []bool{false, true} {
		t.Run(fmt.Sprint("durable=", durable), func(t *testing.T) {
			dir := filepath.Join(t.TempDir(), "out")
			rig := flumetest.NewRig(t, "sink.directory = "+dir)
			rig.Durable = durable
			flumetest.TestSink(t, rig, fileroll.Spec, flumetest.Samples(), func() []flume.Event { return expect.Lines(t, dir+"/*") })
		})
	}
}
