package stress

import (
	"testing"
	"testing/synctest"
	"time"

	ct "flume-agent/internal/components/componenttest"
)

func TestKeepsItsRateUpToTheTotal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out ct.Output
		ct.Run(t, ct.Open(t, ct.NewRig(t, "size = 2\nbatchSize = 2\nmaxEventsPerSecond = 4\nmaxSuccessfulEvents = 11"), Spec), &out)
		time.Sleep(1900 * time.Millisecond)
		ct.Equal(t, []int{len(out.Events())}, 8)
		time.Sleep(time.Minute)
		ct.Equal(t, ct.Bodies(out.Events()[10:]), "\x7f\x7f")
	})
}
