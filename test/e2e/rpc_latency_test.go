package e2e

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"flume-agent/internal/components"
	"flume-agent/internal/components/componenttest"
	avrosink "flume-agent/internal/components/sink/avro"
	avrosource "flume-agent/internal/components/source/avro"
	"flume-agent/internal/event"
	"flume-agent/test/rig"
)

// rpcArrivals is an output that reports when each call comes.
type rpcArrivals struct {
	components.Output
	at chan time.Time
}

func (a rpcArrivals) Offer(_ context.Context, batch *event.Batch, _ components.Call) error {
	a.at <- time.Now()
	batch.Release()
	return nil
}

// BenchmarkLoneEventAcrossTwoAgents times one event from a client, through two idle agents, to a collector.
func BenchmarkLoneEventAcrossTwoAgents(b *testing.B) {
	port, arrivals := rig.FreePort(b), rpcArrivals{at: make(chan time.Time, 1)}
	collector := componenttest.NewRig(b, fmt.Sprint("bind = 127.0.0.1\nport = ", port))
	componenttest.Run(b, componenttest.Open(b, collector, avrosource.Spec), arrivals)
	for range 2 {
		next := port
		port = rig.FreePort(b)
		rig.Start(b, b.TempDir(), rig.Flow(rig.Listen("avro", port), "type = memory", rig.To("avro", next)))
	}
	client := componenttest.Open(b, componenttest.NewRig(b, fmt.Sprint("hostname = 127.0.0.1\nport = ", port)), avrosink.Spec)
	var waits []time.Duration
	for b.Loop() {
		time.Sleep(10 * time.Millisecond)
		start := time.Now()
		rig.Must(b, client.Write(b.Context(), []event.Event{componenttest.Event("alone")}))
		waits = append(waits, (<-arrivals.at).Sub(start))
	}
	slices.Sort(waits)
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(waits[len(waits)/2].Seconds()*1000, "median-ms")
}
