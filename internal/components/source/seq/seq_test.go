package seq

import (
	"testing"
	"testing/synctest"
	"time"

	"flume-agent/flume/flumetest"
	"flume-agent/internal/testing/expect"
)

func TestCountsUpToTheTotal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out flumetest.Output
		flumetest.Run(t, flumetest.Open(t, flumetest.NewRig(t, "batchSize = 2\ntotalEvents = 5"), Spec), &out)
		time.Sleep(time.Minute)
		expect.Equal(t, flumetest.Bodies(out.Events()), "0", "1", "2", "3", "4")
	})
}
