package wal

import (
	"bytes"
	"math/rand/v2"
	"testing"

	"pgregory.net/rapid"

	"flume-agent/flume"
)

func TestADraftChangesNothingThatIsStored(t *testing.T) {
	noise := make([]byte, maxRecordBytes+1)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	batch := flume.NewBatch(0)
	for n := range 20_000 {
		batch.Events = append(batch.Events, numbered(n))
	}
	batch.Add(nil, noise)
	batch.Events = append(batch.Events, numbered(0))
	drafted := put{batch: batch, putAt: 7, draft: &draft{events: batch.Events}}
	drafted.draft.fill(nil)
	defer drafted.draft.drop()
	if len(drafted.draft.records) < 2 {
		t.Fatalf("%d records were drafted", len(drafted.draft.records))
	}
	second := drafted.draft.records[1].first
	rapid.Check(t, func(t *rapid.T) {
		rest := batch.Events[rapid.SampledFrom([]int{0, 1, second, second + 1, 20_000}).Draw(t, "stored"):]
		room := rapid.IntRange(0, 40).Draw(t, "room") << 15
		at := rapid.SampledFrom([]position{firstRecord, {1000, 5}}).Draw(t, "at")
		with := appender{segment: newSegment("", 1, 2), synced: firstRecord}
		without := with
		got, want := with.encode(&drafted, rest, at, room), without.encode(&put{batch: batch, putAt: 7}, rest, at, room)
		if got != want || !bytes.Equal(with.buffer, without.buffer) {
			t.Fatalf("got %+v in %d bytes, want %+v in %d", got, len(with.buffer), want, len(without.buffer))
		}
	})
}

func TestADraftThatIsNoLongerWantedIsNotMade(t *testing.T) {
	for name, overtake := range map[string]func(*draft){"written": func(d *draft) { d.find(0, 0) }, "settled": (*draft).drop} {
		d := &draft{events: []flume.Event{{Body: make([]byte, 2*leastToCompress)}}}
		overtake(d)
		d.fill(nil)
		equal(t, "records of a put that is "+name, len(d.records), 0)
	}
}
