package otlp

import (
	"slices"
	"strings"
	"testing"
	"time"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/testing/expect"
)

// BenchmarkHop is the work of both ends on 1000 lines without headers.
func BenchmarkHop(b *testing.B) {
	events := slices.Repeat([]flume.Event{flumetest.Event(strings.Repeat("x", 198))}, 1000)
	limits := Limits{allowance, func(int) error { return nil }}
	var encoder Encoder
	var request []byte
	for b.Loop() {
		request = encoder.Append(request[:0], events, time.Now())
		batch := flume.NewBatch(len(events))
		expect.NoError(b, Decode(batch, request, Protobuf, limits, now))
		batch.Release()
	}
}
