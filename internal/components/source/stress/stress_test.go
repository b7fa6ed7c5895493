package stress

import (
	"testing"
	"testing/synctest"
	"time"

	"flume-agent/flume/flumetest"
	"flume-agent/internal/testing/expect"
)

func TestKeepsItsRateUpToTheTotal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out flumetest.Output
		flumetest.Run(t, flumetest.Open(t, flumetest.NewRig(t, "size = 2\nbatchSize = 2\nmaxEventsPerSecond = 4\nmaxSuccessfulEvents = 11"), Spec), &out)
		time.Sleep(1900 * time.Millisecond)
		expect.Equal(t, []int{len(out.Events())}, 8)
		time.Sleep(time.Minute)
		expect.Equal(t, flumetest.Bodies(out.Events()[10:]), "\x7f\x7f")
	})
}
