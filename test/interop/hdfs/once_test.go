//go:build interop

package hdfs

import (
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"flume-agent/test/rig"
)

// newDurableFeed is newFeed with file channels. The header digit has the last digit of each line's number.
func newDurableFeed(t *testing.T, sinks ...string) *feed {
	f := newFeed(t, sinks...)
	f.conf = regexp.MustCompile(`(?m)^a1\.channels\.(\w+)\.type = memory$`).ReplaceAllString(f.conf,
		"a1.channels.$1.type = file\na1.channels.$1.checkpointDir = "+f.home+"/channels/$1\na1.channels.$1.dataDirs = "+f.home+"/channels/$1/data")
	f.conf += "a1.sources.r1.interceptors = i\n" + rig.Keys("a1.sources.r1.interceptors.i",
		"type = regex_extractor\nregex = ^[0-9]*([0-9])\nserializers = s\nserializers.s.name = digit")
	return f
}

// queue puts count more lines into the channels while no sink runs, so that the source has no part in what kills do.
func (f *feed) queue(h *hadoop, count int) {
	f.add(count)
	f.agent = h.startAgent(f.t, f.home, f.conf+"a1.sinks =\n")
	f.awaitCommit()
	f.agent.Stop()
}

var queued = regexp.MustCompile(`"ChannelSize": ?"[1-9]`)

func (f *feed) awaitDrained() {
	f.t.Helper()
	f.agent.Await("the channels to drain", func() bool {
		_, text := rig.Get(f.t, f.monitor, "/metrics")
		return !queued.MatchString(text)
	})
}

// expectInAnyOrder is expect for records that several buckets or sinks have shared out.
func (f *feed) expectInAnyOrder(what string, records []string) {
	f.t.Helper()
	number := func(record string) (n int) {
		_, _ = fmt.Sscan(strings.TrimPrefix(record, stamp+"\t"), &n)
		return n
	}
	slices.SortFunc(records, func(a, b string) int { return number(a) - number(b) })
	f.expect(what, records)
}

func (h *hadoop) testKillBehindAFileChannel(t *testing.T) {
	formats := map[string]string{
		"gzip":     "hdfs.fileType = CompressedStream\nhdfs.codeC = gzip",
		"sequence": "hdfs.codeC = snappy\nhdfs.rollCount = 700",
		"avro":     "hdfs.fileType = DataStream\nserializer = avro_event",
		"buckets":  "hdfs.fileType = DataStream\nhdfs.filePrefix = %{digit}\nhdfs.rollCount = 300\nhdfs.threadsPoolSize = 3",
	}
	var sinks []string
	for name, keys := range formats {
		sinks = append(sinks, "hdfs.path = hdfs://warehouse/once/"+name+"\n"+keys)
	}
	f := newDurableFeed(t, sinks...)
	for range 10 {
		f.queue(h, 4000)
		f.start(h)
		f.agent.Await("a file to be made", func() bool { return rig.Metric(t, f.monitor, "flume_sink_connection_created_total") > 0 })
		time.Sleep(rand.N(200 * time.Millisecond))
		f.agent.Kill()
	}
	f.start(h)
	f.awaitDrained()
	f.stop()
	for name := range formats {
		f.expectInAnyOrder(name, h.readFinished(t, "/once/"+name))
	}
}

// testKillAndOutage has a write that is whole on a cluster which is then down. A renamed sink delivers its events
// elsewhere and is killed too. The write must still be cut off in the end.
func (h *hadoop) testKillAndOutage(t *testing.T) {
	const path = "hdfs://warehouse/late"
	f, saved, local := newDurableFeed(t, "hdfs.fileType = DataStream\nhdfs.rollCount = 150\nhdfs.path = "+path), t.TempDir(), t.TempDir()
	f.queue(h, 200)
	rig.Must(t, os.CopyFS(saved, os.DirFS(f.home+"/channels")))
	f.start(h)
	f.awaitDrained()
	f.agent.Kill()

	// Go back to just before the journal heard that the second file was synced.
	const links = "/c0/flume-agent.journals"
	rig.Must(t, os.Rename(f.home+"/channels"+links, saved+links))
	rig.Must(t, os.RemoveAll(f.home+"/channels"))
	rig.Must(t, os.Rename(saved, f.home+"/channels"))
	journal := f.home + "/.flume/hdfs-sink/a1/k0/1.journal"
	text, err := os.ReadFile(journal)
	rig.Must(t, err)
	rig.Must(t, os.Truncate(journal, int64(strings.LastIndex(string(text), `"fate":"delivered"`))))

	h.do(t, "stop-namenode 0")
	f.conf = strings.NewReplacer("k0", "renamed", path, "file://"+local).Replace(f.conf)
	f.start(h)
	f.awaitDrained()
	f.agent.Kill()
	h.do(t, "start-namenode 0")
	h.do(t, "activate 0")
	f.start(h)
	f.agent.Await("the write to be cut off", func() bool { return rig.Metric(t, f.monitor, "flume_sink_event_repeat_drop_total") == 50 })
	f.stop()
	f.expect("records", append(h.readFinished(t, "/late"), strings.Split(strings.TrimSuffix(rig.Written(local), "\n"), "\n")...))
}
