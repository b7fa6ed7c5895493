package hdfs_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/components/sink/hdfs"
	"flume-agent/internal/testing/expect"
)

func TestConformance(t *testing.T) {
	for _, durable := range []bool{false, true} {
		t.Run(fmt.Sprint("durable=", durable), func(t *testing.T) {
			dir := filepath.Join(t.TempDir(), "out")
			rig := flumetest.NewRig(t, "hdfs.fileType = DataStream\nhdfs.rollCount = 0\nhdfs.rollSize = 0\nhdfs.rollInterval = 0\nhdfs.path = file://"+dir)
			rig.Durable = durable
			flumetest.TestSink(t, rig, hdfs.Spec, flumetest.Samples(), func() []flume.Event { return expect.Lines(t, dir+"/*") })
		})
	}
}
