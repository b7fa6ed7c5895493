//go:build interop

// Package files checks that the agent and Apache Flume can take over each other's work on files.
package files

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/linkedin/goavro/v2"

	"flume-agent/test/interop/flume"
	"flume-agent/test/rig"
)

type starter func(t testing.TB, home, conf string, args ...string) *rig.Process

func numbered(from, to int) string {
	var text strings.Builder
	for i := from; i < to; i++ {
		fmt.Fprintf(&text, "línea %d\n", i)
	}
	return text.String()
}

// collect runs an agent until its output ends with last, and returns the output.
func collect(t *testing.T, start starter, home, source, sink, last string) string {
	t.Helper()
	out := t.TempDir()
	agent := start(t, home, rig.Flow(source, "type = memory", rig.FileRoll(out)+sink))
	agent.Await("the last event", func() bool { return strings.HasSuffix(rig.Written(out), last) })
	agent.Stop()
	return rig.Written(out)
}

func TestPositionFilePassesBothWays(t *testing.T) {
	t.Parallel()
	home, log := t.TempDir(), filepath.Join(t.TempDir(), "app.log")
	source := "type = TAILDIR\nfilegroups = g\nfilegroups.g = " + log
	for i, start := range []starter{rig.Start, flume.Start, rig.Start} {
		rig.Must(t, os.WriteFile(log, []byte(numbered(0, 10*i+10)), 0o600))
		if want := numbered(10*i, 10*i+10); collect(t, start, home, source, "", want) != want {
			t.Fatalf("run %d repeated lines", i)
		}
	}
}

// halfSpool has Flume read 100 events and go no further.
func halfSpool(t *testing.T, source string) {
	t.Helper()
	conf := "a1.sources = r1\na1.channels = c1\n" + rig.Keys("a1.sources.r1", source+"\nchannels = c1") +
		rig.Keys("a1.channels.c1", "type = memory\nkeep-alive = 0")
	agent := flume.Start(t, t.TempDir(), conf)
	agent.AwaitLog("The channel is full")
	agent.Kill()
}

func TestHalfReadSpoolFileIsResumed(t *testing.T) {
	t.Parallel()
	spool := t.TempDir()
	rig.Must(t, os.WriteFile(filepath.Join(spool, "a"), []byte(numbered(0, 250)), 0o600))
	source, want := "type = spooldir\nspoolDir = "+spool, numbered(100, 250)
	halfSpool(t, source)
	if got := collect(t, rig.Start, t.TempDir(), source, "", want); got != want {
		t.Fatalf("got %q", got)
	}
}

// avroSpool returns the keys of a source with one file of 270 records, 30 to a block.
func avroSpool(t *testing.T) string {
	const schema = `{"type":"record","name":"Visit","namespace":"shop","fields":[
		{"name":"at","type":{"type":"long","logicalType":"timestamp-millis"}},{"name":"page","type":["null","string"]}]}`
	spool := t.TempDir()
	file, err := os.Create(filepath.Join(spool, "a.avro"))
	rig.Must(t, err)
	defer file.Close()
	writer, err := goavro.NewOCFWriter(goavro.OCFConfig{W: file, Schema: schema, CompressionName: "deflate"})
	rig.Must(t, err)
	var block []any
	for i := range 270 {
		block = append(block, map[string]any{"at": int64(1e12), "page": goavro.Union("string", fmt.Sprintf("page%03d", i))})
		if len(block) == 30 {
			rig.Must(t, writer.Append(block))
			block = nil
		}
	}
	return "type = spooldir\ndeserializer = AVRO\nspoolDir = " + spool
}

func TestAvroRecordsAreFlumesAndResumeAtItsBlock(t *testing.T) {
	t.Parallel()
	const sink, last = "sink.serializer = header_and_text", "page269\n"
	flumes := strings.SplitAfter(collect(t, flume.Start, t.TempDir(), avroSpool(t), sink, last), "\n")
	source := avroSpool(t)
	halfSpool(t, source)
	if got, want := collect(t, rig.Start, t.TempDir(), source, sink, last), strings.Join(flumes[90:], ""); got != want {
		t.Fatalf("got  %q\nwant %q", got, want)
	}
}
