package seq

import (
	"testing"
	"testing/synctest"
	"time"

	ct "flume-agent/internal/components/componenttest"
)

func TestCountsUpToTheTotal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out ct.Output
		ct.Run(t, ct.Open(t, ct.NewRig(t, "batchSize = 2\ntotalEvents = 5"), Spec), &out)
		time.Sleep(time.Minute)
		ct.Equal(t, ct.Bodies(out.Events()), "0", "1", "2", "3", "4")
	})
}
