package e2e

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"flume-agent/internal/event"
	"flume-agent/internal/metrics"
	"flume-agent/internal/rpc"
	"flume-agent/internal/rpc/avro"
	"flume-agent/test/rig"
)

// BenchmarkFileChannelBacklog starts the agent on a backlog as a kill leaves it, then drains it into a null sink.
func BenchmarkFileChannelBacklog(b *testing.B) {
	for _, events := range []int{1_000_000, 10_000_000} {
		b.Run(fmt.Sprint(events), func(b *testing.B) {
			rig.Binary(b)
			var start, drain time.Duration
			var peak float64
			for range b.N {
				home := b.TempDir()
				storeBacklog(b, home, events, make([]byte, 198))
				segments, _ := filepath.Glob(home + "/data/*.wal")
				newest, err := os.Stat(segments[len(segments)-1])
				rig.Must(b, err)
				rig.Must(b, os.Truncate(segments[len(segments)-1], newest.Size()-1)) // It tears the seal.
				for _, segment := range segments {
					dropFromPageCache(b, segment)
				}

				began := time.Now()
				agent := rig.Start(b, home, fileChannelTo("type = null\nbatchSize = 1000"))
				start += time.Since(began)
				agent.Await("an empty channel", func() bool {
					left, _ := filepath.Glob(home + "/data/*.wal")
					return len(left) == 0
				})
				drain += time.Since(began)
				peak = max(peak, agent.PeakMiB())
				agent.Stop()
			}
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(start.Seconds()*1000/float64(b.N), "ms/start")
			b.ReportMetric(float64(events*b.N)/drain.Seconds(), "events/s")
			b.ReportMetric(peak, "peak-MiB")
		})
	}
}

func dropFromPageCache(t testing.TB, path string) {
	f, err := os.Open(path)
	rig.Must(t, err)
	defer f.Close()
	rig.Must(t, unix.Fadvise(int(f.Fd()), 0, 0, unix.FADV_DONTNEED))
}

// BenchmarkFileChannelAvroClients has 100 clients send b.N events in batches of 100, through a file channel to file_roll.
func BenchmarkFileChannelAvroClients(b *testing.B) {
	const clients, batch = 100, 100
	home, port, monitor := b.TempDir(), rig.FreePort(b), rig.FreePort(b)
	agent := rig.Start(b, home, rig.Flow(rig.Listen("avro", port), "type = file", rig.FileRoll("out")),
		"-Dflume.monitoring.type=http", "-Dflume.monitoring.bind=127.0.0.1", fmt.Sprint("-Dflume.monitoring.port=", monitor))
	host := rpc.NewHost(rig.Address(port), &rpc.Dialer{
		Protocol: new(avro.Protocol), ConnectTimeout: rig.Patience, RequestTimeout: rig.Patience, Counters: metrics.NewSet().Sink(),
	}, clients)
	defer host.Reset()
	events, calls := slices.Repeat([]event.Event{{Body: make([]byte, 198)}}, batch), b.N/clients/batch+1
	b.ResetTimer()
	var senders sync.WaitGroup
	for range clients {
		senders.Go(func() {
			for range calls {
				if err := host.Send(b.Context(), events); err != nil {
					b.Error(err)
					return
				}
			}
		})
	}
	senders.Wait()
	var counters struct {
		Channel struct {
			Syncs     float64 `json:"SyncCount,string"`
			Delivered int     `json:"EventTakeSuccessCount,string"`
		} `json:"CHANNEL.c1"`
	}
	agent.Await("the last delivery", func() bool {
		reply, err := http.Get("http://" + rig.Address(monitor) + "/metrics")
		rig.Must(b, err)
		defer reply.Body.Close()
		rig.Must(b, json.NewDecoder(reply.Body).Decode(&counters))
		return counters.Channel.Delivered == clients*calls*batch || b.Failed()
	})
	b.ReportMetric(float64(counters.Channel.Delivered)/b.Elapsed().Seconds(), "events/s")
	b.ReportMetric(float64(clients*calls)/counters.Channel.Syncs, "calls/sync")
	b.ReportMetric(agent.PeakMiB(), "peak-MiB")
}
