//go:build interop

package bench

import (
	"bufio"
	"bytes"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"
	"time"

	"flume-agent/test/rig"
)

var soakTime = flag.Duration("soak", 20*time.Minute, "how long TestSoak runs")

// resources is what must not grow with time.
type resources struct{ residentMiB, goroutines, descriptors float64 }

// tier is an agent that runs throughout, and is reloaded.
type tier struct {
	*rig.Process
	name, home string
	monitor    int
	conf       func(round int) string
	// peaks holds the highest samples in each quarter of the run.
	peaks [4]resources
}

func startTier(t *testing.T, name string, conf func(round int) string) *tier {
	tr := &tier{name: name, home: t.TempDir(), monitor: rig.FreePort(t), conf: conf}
	tr.Process = rig.Start(t, tr.home, conf(0), rig.Monitoring(tr.monitor)...)
	return tr
}

func (tr *tier) sample(t *testing.T, quarter int) {
	peak := &tr.peaks[quarter]
	peak.residentMiB = max(peak.residentMiB, tr.ResidentMiB())
	peak.goroutines = max(peak.goroutines, rig.Metric(t, tr.monitor, "go_goroutines"))
	peak.descriptors = max(peak.descriptors, float64(tr.Descriptors()))
}

// judge leaves the first quarter to warming up.
func (tr *tier) judge(t *testing.T) {
	t.Logf("%s: %.0f reloads; the peaks of each quarter: %+.1f", tr.name, rig.Metric(t, tr.monitor, "flume_agent_reload_success_total"), tr.peaks)
	early, late := tr.peaks[1], tr.peaks[3]
	if late.residentMiB > 1.15*early.residentMiB || late.goroutines > early.goroutines+5 || late.descriptors > early.descriptors+5 {
		t.Errorf("%s grows", tr.name)
	}
}

// TestSoak sends 10,000 lines a second from a rotating log, through two agents that are reloaded, to a collector that is restarted.
func TestSoak(t *testing.T) {
	logs, out, collectorHome := t.TempDir(), t.TempDir(), t.TempDir()
	relayPort, collectorPort, log := rig.FreePort(t), rig.FreePort(t), filepath.Join(logs, "app.log")
	startCollector := func() *rig.Process {
		return rig.Start(t, collectorHome, rig.Flow(rig.Listen("thrift", collectorPort), "type = file", rig.FileRoll(out)))
	}
	collector := startCollector()
	tiers := []*tier{
		startTier(t, "relay", func(round int) string {
			return rig.Flow(rig.Listen("avro", relayPort)+fmt.Sprint("threads = ", 1+round/3), fmt.Sprint("type = file\ncapacity = ", 1_000_000+round),
				rig.To("thrift", collectorPort)+fmt.Sprint("batch-size = ", 500+round%2))
		}),
		startTier(t, "sender", func(round int) string {
			return rig.Flow(fmt.Sprintf("type = TAILDIR\nfilegroups = g\nfilegroups.g = %s.*\nbatchSize = %d\n", log, 500+round%3)+extractor(`id=(\d+)`, 1),
				"type = memory\ncapacity = 20000\ntransactionCapacity = 1000", rig.To("avro", relayPort)+fmt.Sprint("batch-size = ", 500+round%2))
		}),
	}

	var sent tally
	const ticksASecond = 10
	ticks, ticker := int(soakTime.Seconds())*ticksASecond, time.Tick(time.Second/ticksASecond)
	for tick := range ticks {
		<-ticker
		rig.Append(t, log, sent.more(accessLog, 1000))
		second := tick / ticksASecond
		if tick%ticksASecond != 0 {
			continue
		}
		if second%5 == 0 {
			rig.Must(t, os.Rename(log, fmt.Sprint(log, ".", second/5%10)))
		}
		switch second % 30 {
		case 10:
			collector.Signal([]syscall.Signal{syscall.SIGTERM, syscall.SIGKILL}[second/30%2])
		case 13:
			collector.Wait()
			collector = startCollector()
		}
		for i, tr := range tiers {
			if second%7 == i {
				rig.Must(t, os.WriteFile(rig.ConfPath(tr.home), []byte(tr.conf(1+second/7)), 0o600))
			}
			tr.sample(t, 4*tick/ticks)
		}
	}
	for _, tr := range tiers {
		tr.judge(t)
	}
	var missing, repeated int
	rig.Eventually(t, "every line", func() bool {
		missing, repeated = countIDs(t, out, sent.lines)
		return missing == 0
	})
	t.Logf("%d lines: %d lost, %d repeated", sent.lines, missing, repeated)
}

// countIDs reads the numbers that accessLog's lines end in.
func countIDs(t *testing.T, dir string, lines int) (missing, repeated int) {
	seen, missing := make([]bool, lines), lines
	for _, path := range rig.Files(dir) {
		file, err := os.Open(path)
		rig.Must(t, err)
		for scanner := bufio.NewScanner(file); scanner.Scan(); {
			line := scanner.Bytes()
			switch n, _ := strconv.Atoi(string(line[bytes.LastIndexByte(line, '=')+1:])); {
			case n >= lines || !bytes.Equal(line, accessLog(nil, n)):
				// It is still being written, or else it counts as missing.
			case seen[n]:
				repeated++
			default:
				seen[n], missing = true, missing-1
			}
		}
		rig.Must(t, file.Close())
	}
	return missing, repeated
}
