//go:build interop

package bench

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/net/rpc"
	"flume-agent/internal/net/rpc/once"
	"flume-agent/test/rig"
)

// stuckChannel is a sender's file channel whose low mark does not move, so that its collector can forget nothing.
type stuckChannel struct{ flume.Queue }

func (stuckChannel) LowMark(uint64) uint64 { return 0 }

// callAsSenders makes each sender's calls, of one event each, with a gap after every one.
func callAsSenders(s *site, port, senders, calls int) {
	const connections, firstNumber, gap = 64, 1000 << 32, 1000
	host, events := avroHost(s, port, connections), []flume.Event{flumetest.Event("x")}
	defer host.Reset()
	var group errgroup.Group
	group.SetLimit(connections)
	for series := range uint64(senders) {
		group.Go(func() (err error) {
			for n := uint64(firstNumber); n < firstNumber+gap*uint64(calls) && err == nil; n += gap {
				err = host.Call(s.Context(), rpc.One(events, once.NewStamp(flume.Ranges{{Series: series, From: n, To: n + 1}}, stuckChannel{})))
			}
			return err
		})
	}
	rig.Must(s, group.Wait())
}

// BenchmarkSenders measures what a collector's memory of its senders costs, after a kill and a new start.
func BenchmarkSenders(b *testing.B) {
	for _, load := range []struct{ senders, ranges int }{{1, 1}, {10_000, 1}, {10_000, 25}, {100_000, 1}} {
		b.Run(fmt.Sprintf("%dx%d", load.senders, load.ranges), func(b *testing.B) {
			s, dir, port, monitor := newSite(b, false), b.TempDir(), rig.FreePort(b), rig.FreePort(b)
			s.flags = rig.Monitoring(monitor)
			conf := rig.Flow(rig.Listen("avro", port), fmt.Sprintf("type = file\ncheckpointDir = %s/checkpoint\ndataDirs = %[1]s/data", dir), "type = null")
			agent := s.start(conf, port)
			callAsSenders(s, port, load.senders, load.ranges)
			b.ReportMetric(agent.ResidentMiB(), "serving-MiB")
			agent.Kill()

			began := time.Now()
			agent = s.start(conf)
			agent.AwaitLog("agent started")
			b.ReportMetric(milliseconds(time.Since(began)), "start-ms")
			b.ReportMetric(agent.ResidentMiB(), "started-MiB")
			callAsSenders(s, port, load.senders, load.ranges)
			repeats := rig.Metric(b, monitor, "flume_source_event_repeat_drop_total")
			if load.senders <= 10_000 && int(repeats) != load.senders*load.ranges {
				b.Errorf("only %v repeats were dropped", repeats)
			}
			agent.Stop()
			cursors, err := os.Stat(filepath.Join(dir, "data", "flume-agent.cursors"))
			rig.Must(b, err)
			b.ReportMetric(float64(cursors.Size())/1024, "cursors-KiB")
			b.ReportMetric(0, "ns/op")
		})
	}
}
