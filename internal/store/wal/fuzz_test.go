package wal

import (
	"encoding/hex"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/s2"
	"pgregory.net/rapid"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/store/queue"
	"flume-agent/internal/testing/expect"
)

// FuzzDamage splices anything into any file. The log must start, invent nothing, keep order and go on.
func FuzzDamage(f *testing.F) {
	f.Add(uint8(0), uint16(20), uint16(4), []byte("\xff\xff\xff\x7f"))
	f.Add(uint8(1), uint16(400), uint16(9000), []byte(recordMagic))
	f.Add(uint8(2), uint16(pageSize+24), uint16(4), []byte("\xff\xff\xff\xff"))
	f.Fuzz(func(t *testing.T, which uint8, offset, removed uint16, inserted []byte) {
		simulate(t, func(s *simLog) {
			older, newest := s.twoSegments()
			inode := s.disk.names[[]string{older, newest, "/checkpoint/" + CheckpointName}[which%3]]
			from := min(int(offset), len(inode.cached))
			inode.cached = slices.Replace(inode.cached, from, min(from+int(removed), len(inode.cached)), inserted...)
			s.start()
			s.put(80, 81)
			got := s.drain()
			if len(got) < 41 || got[0] < 0 || got[len(got)-1] != 80 || !slices.IsSorted(got) || s.held.Load() != 0 {
				s.t.Fatalf("got %v, and %d are held", got, s.held.Load())
			}
		})
	})
}

// FuzzPayload reaches the decoder, which the checksum shields from FuzzDamage.
func FuzzPayload(f *testing.F) {
	f.Add(appendEvent(nil, &flume.Event{Headers: flume.Headers{{Key: "k", Value: "v"}}, Body: []byte("body")}, nil))
	f.Add([]byte("\xff\xff\xff\xff\x0f"))
	f.Fuzz(func(t *testing.T, payload []byte) {
		batch := flume.NewBatch(0)
		defer batch.Release()
		if decodePayload(batch, payload) && len(batch.Events) > len(payload)/2 {
			t.Fatalf("%d events from %d bytes", len(batch.Events), len(payload))
		}
	})
}

// FuzzCheckpointPage reaches the entries, which the checksum shields from FuzzDamage.
func FuzzCheckpointPage(f *testing.F) {
	f.Add(uint8(0), uint64(7), uint64(1), uint32(1), uint32(0))
	f.Add(uint8(4), uint64(1<<63), uint64(9), uint32(5), uint32(5))
	f.Fuzz(func(t *testing.T, index uint8, generation, key uint64, from, to uint32) {
		simulate(t, func(s *simLog) {
			s.twoSegments()
			written := page{int(index), generation, []entry{{key, interval{int(from), int(to)}}}}
			_, err := simFile{s.disk, s.disk.names[checkpointPath], checkpointPath}.WriteAt(written.appendTo(nil), int64(index)*pageSize)
			expect.NoError(s.t, err)
			s.start()
			equal(s.t, "events", s.drain(), span(0, 80))
		})
	})
}

func TestRecordsRoundTrip(t *testing.T) {
	anyEvent := rapid.Custom(func(t *rapid.T) flume.Event {
		pairs := rapid.SampledFrom([][]string{nil, {"a", "1"}, {"a", "", "", rapid.String().Draw(t, "value")}}).Draw(t, "headers")
		return flumetest.Event(string(rapid.SliceOf(rapid.Byte()).Draw(t, "body")), pairs...)
	})
	rapid.Check(t, func(t *rapid.T) {
		events := rapid.SliceOfN(anyEvent, 1, 20).Draw(t, "events")
		events = slices.Repeat(events, rapid.SampledFrom([]int{1, 100}).Draw(t, "copies"))
		record, size := appendRecord(nil, 7, 0, payloadHead{}, events, math.MaxInt, false)
		batch := flume.NewBatch(0)
		if !decodePayload(batch, record[frameSize:]) || size != queue.SizeOf(events) || !slices.Equal(flumetest.Texts(batch.Events), flumetest.Texts(events)) {
			t.Fatalf("got %q of size %+v", flumetest.Texts(batch.Events), size)
		}
	})
}

func TestOnlyWhatShrinksIsCompressed(t *testing.T) {
	noise := make([]byte, 10_000)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	for body, want := range map[string]byte{
		"short": timed, string(noise): timed, strings.Repeat("log line ", 1000): timed | compressed, strings.Repeat("x", mostToCompress): timed,
	} {
		record, _ := appendRecord(nil, 7, 0, payloadHead{}, []flume.Event{flumetest.Event(body)}, math.MaxInt, false)
		batch := flume.NewBatch(0)
		if record[frameSize] != want || !decodePayload(batch, record[frameSize:]) || string(batch.Events[0].Body) != body {
			t.Errorf("%.10q of %d bytes is stored in form %d, or does not come back", body, len(body), record[frameSize])
		}
	}
	if bomb := append([]byte{compressed}, s2.EncodeSnappy(nil, make([]byte, mostToCompress+2))...); decodePayload(flume.NewBatch(0), bomb) {
		t.Error("a block past the limit was read")
	}
}

func TestIntervalsAreASet(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var set intervals
		var model [40]bool
		for _, from := range rapid.SliceOf(rapid.IntRange(0, 35)).Draw(t, "starts") {
			added := interval{from, from + rapid.IntRange(0, 5).Draw(t, "length")}
			adding := added.len() == 0 || !set.covers(added)
			if adding {
				set.add(added)
			} else {
				set.remove(added)
			}
			for _, n := range span(added.from, added.to) {
				model[n] = adding
			}
		}
		for i, have := range set {
			if have.len() <= 0 || i > 0 && have.from <= set[i-1].to {
				t.Fatalf("%v has intervals that are empty, touch or are out of order", set)
			}
		}
		var got []int
		for gap := range set.gaps(interval{3, 37}) {
			got = append(got, span(gap.from, gap.to)...)
		}
		if want := slices.DeleteFunc(span(3, 37), func(n int) bool { return model[n] }); !slices.Equal(got, want) {
			t.Fatalf("%v lacks %v, want %v", set, got, want)
		}
	})
}

// The layout of docs/formats/file-channel.md. A change here needs a new format version.
func TestFormatIsStable(t *testing.T) {
	const key = 0x1234
	note := queue.Note{Kind: queue.Single, Stream: queue.Stream{Source: "r1", Start: 5}, Version: 6, Logs: 7, Cursor: flume.Cursor{Key: "a", Value: "b"}}
	data := appendNoteRecord(appendPreamble(nil, formatVersion), key, 0, 0, note, 2)
	events := []flume.Event{flumetest.Event("one", "k", "v"), flumetest.Event("two", "k", "v")}
	data, _ = appendRecord(data, key, 0, payloadHead{noted, 0x0102030405}, events, math.MaxInt, false)
	equal(t, "segment", hex.EncodeToString(append(data, sealFrame(key, 2)...)),
		"464c554d4557414c"+"02000000"+"d2fea5bf"+
			"f1524543"+"0d000000"+"00000000"+"00000000"+"efbc5969"+"d6ae438a"+"08"+"027231"+"0105060702"+"0161"+"0162"+
			"f1524543"+"17000000"+"00000000"+"02000000"+"0f524f94"+"17fb8516"+"06"+"0504030201000000"+"02016b0176036f6e65"+"000374776f"+
			"f1524543"+"00000000"+"02000000"+"00000000"+"00000000"+"1d9e747f")
}

func FuzzSummary(f *testing.F) {
	l := &Log{id: 1, summary: new(summary), streams: streams{sources: map[string]*source{}}}
	for version, kind := range []queue.NoteKind{queue.Single, queue.Prepare} {
		l.streams.addNote(queue.Note{Kind: kind, Version: uint64(version + 1), Cursor: flume.Cursor{Key: "a", Value: "b"}}, 1)
		l.streams.addEvents(l.streams.open(), entry{7, interval{version, version + 1}})
	}
	l.summarize(3)
	f.Add(l.summary.data[:len(l.summary.data)-4])
	f.Fuzz(func(t *testing.T, data []byte) {
		id, through, found, ok := parseSummary(le.AppendUint32(data, checksum(0, data)))
		if !ok {
			return
		}
		again := &Log{id: id, summary: new(summary), streams: found}
		again.summarize(through)
		_, _, reread, _ := parseSummary(again.summary.data)
		equal(t, "what was read, written and read again", reread, found)
	})
}
