//go:build interop

package hdfs

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/colinmarc/hdfs/v2"

	"flume-agent/test/rig"
)

// TestCluster shares one HA cluster, since starting it takes longer than most of the tests.
func TestCluster(t *testing.T) {
	t.Parallel()
	h := startCluster(t, 2, 2, nil)
	t.Run("Formats", h.testFormats)
	t.Run("SchemaOnHDFS", h.testSchema)
	t.Run("UnwritableBuckets", h.testUnwritable)
	t.Run("DeletedAndMoved", h.testDeletedAndMoved)
	t.Run("Kill", h.testKill)
	t.Run("KillBehindAFileChannel", h.testKillBehindAFileChannel)
	t.Run("KillAndOutage", h.testKillAndOutage)
	t.Run("ParquetAndLzop", h.testParquetAndLzop)
	t.Run("Warehouse", h.testWarehouse)
	t.Run("Outages", h.testOutages)
}

func (h *hadoop) client(t *testing.T) *hdfs.Client {
	client, err := hdfs.NewClient(hdfs.ClientOptions{Addresses: h.namenodes, User: "flume"})
	rig.Must(t, err)
	t.Cleanup(func() { _ = client.Close() })
	return client
}

func (h *hadoop) testFormats(t *testing.T) {
	formats := map[string]string{
		"java/text":     "hdfs.fileType = DataStream",
		"java/writable": "",
		"java/seqtext":  "hdfs.writeFormat = Text",
	}
	for _, codec := range []string{"gzip", "default", "deflate", "bzip2", "snappy", "lz4", "zstd"} {
		reader := "java/"
		if codec == "zstd" {
			reader = "native/"
		}
		formats[reader+"stream-"+codec] = "hdfs.fileType = CompressedStream\nhdfs.codeC = " + codec
		formats[reader+"writable-"+codec] = "hdfs.codeC = " + codec
		formats[reader+"seqtext-"+codec] = "hdfs.writeFormat = Text\nhdfs.codeC = " + codec
	}
	for _, codec := range []string{"null", "deflate", "snappy", "bzip2", "xz", "zstandard"} {
		formats["java/avro-"+codec] = "hdfs.fileType = DataStream\nserializer = avro_event\nserializer.compressionCodec = " + codec
	}
	var sinks []string
	for name, keys := range formats {
		sinks = append(sinks, "hdfs.path = /formats/"+name+"\n"+keys)
	}
	f := newFeed(t, sinks...)
	f.start(h)
	native := h.nativeReader(t)
	for _, count := range []int{1, 7000} {
		f.add(count)
		f.awaitCommit()
	}
	check := func(reader *hadoop, root string, closed bool) (count int) {
		for _, file := range reader.read(t, root) {
			count++
			if file.closed != closed || strings.HasSuffix(file.path, ".tmp") == closed || file.owner != "flume" {
				t.Errorf("%s of %s: closed is %v", file.path, file.owner, file.closed)
			}
			f.expect(file.path, file.records)
		}
		return count
	}
	// What is committed is readable while the files are open.
	if count := check(h, "/formats/java", false) + check(native, "/formats/native", false); count != len(formats) {
		t.Errorf("%d files for %d formats", count, len(formats))
	}
	f.stop()
	if count := check(native, "/formats", true); count != len(formats) {
		t.Errorf("%d files for %d formats", count, len(formats))
	}
}

func (h *hadoop) testSchema(t *testing.T) {
	w, err := h.client(t).Create("/line.avsc")
	rig.Must(t, err)
	_, err = w.Write([]byte(`{"type":"record","name":"Line","fields":[{"name":"body","type":"string"}]}`))
	rig.Must(t, err)
	rig.Eventually(t, "the schema to be closed", func() bool { return w.Close() == nil })
	f := newFeed(t, `hdfs.path = hdfs:///schema
		hdfs.fileType = DataStream
		serializer = org.apache.flume.sink.hdfs.AvroEventSerializer$Builder
		serializer.schemaURL = hdfs://warehouse/line.avsc`)
	const datum = "\x04hi\n"
	rig.Append(t, filepath.Join(f.home, "app.log"), datum)
	f.lines, f.size = []string{"hi"}, len(datum)
	f.start(h)
	f.awaitCommit()
	f.stop()
	f.expect("records", h.readFinished(t, "/schema"))
}

func (h *hadoop) testUnwritable(t *testing.T) {
	client := h.client(t)
	rig.Must(t, client.Mkdir("/locked", 0o555))
	h.do(t, "erasure-code /striped")
	f := newFeed(t, "hdfs.path = /locked/%Y", "hdfs.path = /striped")
	f.add(10)
	f.start(h)
	f.agent.AwaitLog("permission denied")
	f.agent.AwaitLog("/striped is erasure coded")
	rig.Must(t, client.Remove("/striped"))
	rig.Must(t, client.Chmod("/locked", 0o755))
	f.awaitCommit()
	f.stop()
	f.expect("records", h.readFinished(t, "/locked/2024"))
}

// testDeletedAndMoved takes away two open files. Each sink goes on in a new one when it rolls, and only the deletion is a loss.
func (h *hadoop) testDeletedAndMoved(t *testing.T) {
	const keys = "hdfs.fileType = DataStream\nhdfs.rollCount = 20\nhdfs.path = "
	f, client := newFeed(t, keys+"/deleted", keys+"/moved"), h.client(t)
	f.add(10)
	f.start(h)
	f.awaitCommit()
	rig.Must(t, client.RemoveAll("/deleted"))
	rig.Must(t, client.Rename("/moved", "/away"))
	f.add(25)
	f.awaitCommit()
	f.stop()
	losses := regexp.MustCompile(`deleted while.*`).FindAllString(f.agent.Log(), -1)
	if len(losses) != 1 || !strings.Contains(losses[0], "/deleted/") {
		t.Errorf("the losses are %q", losses)
	}
	f.expect("moved", append(h.read(t, "/away")[0].records, h.readFinished(t, "/moved")...))
	kept := h.readFinished(t, "/deleted")
	if lost := len(f.lines) - len(kept); lost > 20 || !slices.Equal(kept, f.lines[lost:]) {
		t.Errorf("kept %q", kept)
	}
}

func (h *hadoop) testKill(t *testing.T) {
	formats := map[string]string{
		"gzip":     "hdfs.fileType = CompressedStream\nhdfs.codeC = gzip",
		"sequence": "hdfs.rollCount = 3000",
		"avro":     "hdfs.fileType = DataStream\nserializer = avro_event",
	}
	var sinks []string
	for name, keys := range formats {
		sinks = append(sinks, "hdfs.path = hdfs://warehouse/kill/"+name+"\n"+keys)
	}
	f, client := newFeed(t, sinks...), h.client(t)
	f.start(h)
	for range 2 {
		f.add(100)
		f.awaitCommit()
	}
	f.agent.Kill()
	tear(t, client, "/kill/gzip")
	positions, _ := filepath.Glob(f.home + "/positions.json*")
	for _, path := range positions {
		rig.Must(t, os.Remove(path))
	}
	f.start(h)
	f.awaitCommit()
	f.stop()
	for round := range 4 {
		f.add(5000)
		f.start(h)
		f.during(func() { time.Sleep(time.Duration(round) * 70 * time.Millisecond) })
		f.agent.Kill()
	}
	f.start(h)
	f.awaitCommit()
	f.stop()
	for name := range formats {
		f.expectWithRepeats(name, h.readFinished(t, "/kill/"+name))
	}
}

// tear takes the end off the last write to the only file in dir: a kill rarely lands so exactly.
func tear(t *testing.T, client *hdfs.Client, dir string) {
	files, err := client.ReadDir(dir)
	rig.Must(t, err)
	path := dir + "/" + files[0].Name()
	closed := func() bool {
		time.Sleep(2 * time.Second) // Asking again within a heartbeat starts the recovery anew.
		closed, _ := client.RecoverLease(path)
		return closed
	}
	rig.Eventually(t, "the lease", closed)
	info, err := client.Stat(path)
	rig.Must(t, err)
	_, err = client.Truncate(path, info.Size()-3)
	rig.Must(t, err)
	rig.Eventually(t, "the truncation", closed)
}

// testOutages has one sink that holds a file open throughout, and one that needs the namenode all the time.
func (h *hadoop) testOutages(t *testing.T) {
	for _, outage := range []struct{ name, begin, end string }{
		{"datanode", "stop-datanode", "start-datanode"},
		{"restart", "stop-namenode 0", "start-namenode 0,activate 0"},
		{"failover", "stop-namenode 0", "activate 1"},
	} {
		t.Run(outage.name, func(t *testing.T) {
			path := "hdfs.fileType = CompressedStream\nhdfs.codeC = gzip\nhdfs.path = /" + outage.name
			f := newFeed(t, path+"/long", path+"/short\nhdfs.rollCount = 200")
			f.add(10)
			f.start(h)
			f.awaitCommit()
			f.during(func() {
				h.do(t, "%s", outage.begin)
				f.agent.AwaitLog("could not deliver")
				for command := range strings.SplitSeq(outage.end, ",") {
					h.do(t, "%s", command)
				}
			})
			f.awaitCommit()
			f.stop()
			// The sink knows which write failed, so an outage repeats nothing.
			f.expect("long", h.readFinished(t, "/"+outage.name+"/long"))
			f.expect("short", h.readFinished(t, "/"+outage.name+"/short"))
		})
	}
}
