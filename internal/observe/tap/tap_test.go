package tap

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"flume-agent/flume"
)

func TestSamplesAreLimitedCopies(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var point Point
		samples, stop := point.Observe(5)
		body := make([]byte, maxBody+7)
		events := slices.Repeat([]flume.Event{{Body: body}}, 100)
		point.Pass(events)
		body[0] = 1
		if sample := <-samples; len(samples) != 4 || sample.Body[0] != 0 || sample.Cut != 7 {
			t.Fatal(len(samples), sample.Body[0], sample.Cut)
		}
		// A reader that does not keep up holds nothing up.
		time.Sleep(time.Minute)
		point.Pass(events)
		stop()
		if len(samples) != 5 || point.observed.Load() {
			t.Fatal(len(samples))
		}
	})
}
