package file

import (
	"testing"

	"flume-agent/internal/components"
	"flume-agent/internal/components/channel/channeltest"
	"flume-agent/internal/components/channel/room"
	ct "flume-agent/internal/components/componenttest"
	"flume-agent/internal/event"
	"flume-agent/internal/wal"
)

func TestAFolderThatCouldNotBeMadeHasNothingToAdopt(t *testing.T) {
	c := &Channel{folders: wal.Folders{Data: []string{t.TempDir() + "/missing"}}}
	if events, err := c.adopt(t.Context()); events != 0 || err != nil {
		t.Fatal(events, err)
	}
}

func TestOnlyTheUnstoredPartOfAPutIsAbandoned(t *testing.T) {
	c := &Channel{capacity: room.New(unsyncedLimits), unsynced: room.New(unsyncedLimits)}
	events, receipt := channeltest.Numbered(0, 10), components.NewReceipt()
	put := components.NewPut(ct.Batch(events...), event.SizeOf(events), receipt)
	var rest components.Put
	put.Return = func(p components.Put) { rest = p }
	receipt.Seal()
	c.held.Store(10)

	c.settle(put, 7)
	ct.Equal(t, ct.Bodies(rest.Batch.Events), ct.Bodies(events[7:])...)
	if rest.Size != event.SizeOf(events[7:]) || c.Stats().Held != 7 || receipt.IsSafe() {
		t.Fatalf("the rest is %+v, %d are held, and the receipt is safe: %v", rest.Size, c.Stats().Held, receipt.IsSafe())
	}
	c.settle(rest, 3)
	if !receipt.IsSafe() {
		t.Fatal("not safe once the rest is stored")
	}
}
