package avro_test

import (
	"fmt"
	"testing"

	"flume-agent/flume/flumetest"
	"flume-agent/internal/components/sink/avro"
	avrosource "flume-agent/internal/components/source/avro"
	"flume-agent/test/rig"
)

func TestConformance(t *testing.T) {
	port := rig.FreePort(t)
	var received flumetest.Output
	flumetest.Run(t, flumetest.Open(t, flumetest.NewRig(t, fmt.Sprint("bind = 127.0.0.1\nport = ", port)), avrosource.Spec), &received)
	flumetest.TestSink(t, flumetest.NewRig(t, fmt.Sprint("hostname = 127.0.0.1\nport = ", port)), avro.Spec, flumetest.Samples("host", "a"), received.Events)
}
