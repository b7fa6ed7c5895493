//go:build interop

package bench

import (
	"context"
	"fmt"
	"net"
	"testing"
	"time"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	avrosource "flume-agent/internal/components/source/avro"
	"flume-agent/test/rig"
)

func eachContender(b *testing.B, measure func(b *testing.B, s *site)) {
	run := func(name string, isFlume bool) {
		b.Run(name, func(b *testing.B) {
			b.ReportMetric(0, "ns/op")
			measure(b, newSite(b, isFlume))
		})
	}
	run("agent", false)
	if *withFlume {
		run("flume", true)
	}
}

// twoSources is an Avro source and a TAILDIR source with default settings, into one file.
func twoSources(s *site, port int) string {
	return rig.Flow(rig.Listen("avro", port), "type = memory", s.fileRoll("k1", 100)) + "a1.sources = r1 r2\n" +
		rig.Keys("a1.sources.r2", "type = TAILDIR\nchannels = c1\nfilegroups = g\nfilegroups.g = "+s.logs+"/.*log")
}

// BenchmarkIdle watches an agent that has passed one line and has nothing to do.
func BenchmarkIdle(b *testing.B) {
	const settling, watched = 5 * time.Second, 30 * time.Second
	eachContender(b, func(b *testing.B, s *site) {
		port, first := rig.FreePort(b), writeInput(b, accessLog, 0, 1)
		agent := s.start(twoSources(s, port), port)
		s.feeder(first)()
		s.check(first.tally)
		time.Sleep(settling)
		before := agent.CPU()
		time.Sleep(watched)
		b.ReportMetric(100*(agent.CPU()-before).Seconds()/watched.Seconds(), "%core")
		b.ReportMetric(agent.ResidentMiB(), "MiB")
	})
}

// BenchmarkStart times a new process up to its first connection.
func BenchmarkStart(b *testing.B) {
	eachContender(b, func(b *testing.B, s *site) {
		var waits []float64
		for range 11 {
			port, began := rig.FreePort(b), time.Now()
			agent := s.start(twoSources(s, port))
			conn, err := net.Dial("tcp", rig.Address(port))
			for ; err != nil && agent.Alive(); conn, err = net.Dial("tcp", rig.Address(port)) {
				time.Sleep(500 * time.Microsecond)
			}
			rig.Must(b, err)
			waits = append(waits, milliseconds(time.Since(began)))
			rig.Must(b, conn.Close())
			agent.Kill()
		}
		b.ReportMetric(median(waits), "median-ms")
	})
}

func milliseconds(d time.Duration) float64 { return d.Seconds() * 1000 }

// arrivals is an output that reports when each event comes.
type arrivals struct {
	flume.Output
	at chan time.Time
}

func (a arrivals) Offer(_ context.Context, batch *flume.Batch, _ flume.Call) error {
	for range batch.Events {
		a.at <- time.Now()
	}
	batch.Release()
	return nil
}

// BenchmarkLoneEvent times one event from a client, through two idle agents, to a collector.
func BenchmarkLoneEvent(b *testing.B) {
	eachContender(b, func(b *testing.B, s *site) {
		port, arrived := rig.FreePort(b), arrivals{at: make(chan time.Time, 1)}
		collector := flumetest.NewRig(b, fmt.Sprint("bind = 127.0.0.1\nport = ", port))
		flumetest.Run(b, flumetest.Open(b, collector, avrosource.Spec), arrived)
		for range 2 {
			next := port
			port = rig.FreePort(b)
			s.start(rig.Flow(rig.Listen("avro", port), "type = memory", rig.To("avro", next)), port)
		}
		client := avroHost(s, port, 1)
		var waits []float64
		for deadline := time.Now().Add(20 * time.Second); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
			began := time.Now()
			rig.Must(b, client.Send(b.Context(), []flume.Event{flumetest.Event("alone")}))
			waits = append(waits, milliseconds((<-arrived.at).Sub(began)))
		}
		b.ReportMetric(median(waits), "median-ms")
	})
}
