package file

import (
	"testing"

	"flume-agent/flume/flumetest"
	"flume-agent/internal/store/queue"
	"flume-agent/internal/store/queue/queuetest"
	"flume-agent/internal/store/room"
	"flume-agent/internal/store/wal"
	"flume-agent/internal/testing/expect"
)

func TestAFolderThatCouldNotBeMadeHasNothingToAdopt(t *testing.T) {
	c := &Channel{folders: wal.Folders{Data: []string{t.TempDir() + "/missing"}}}
	if events, err := c.adopt(t.Context()); events != 0 || err != nil {
		t.Fatal(events, err)
	}
}

func TestOnlyTheUnstoredPartOfAPutIsAbandoned(t *testing.T) {
	c := &Channel{capacity: room.New(unsyncedLimits), unsynced: room.New(unsyncedLimits)}
	events, receipt := queuetest.Numbered(0, 10), queue.NewReceipt()
	put := queue.NewPut(flumetest.Batch(events...), queue.SizeOf(events), receipt)
	var rest queue.Put
	put.Return = func(p queue.Put) { rest = p }
	receipt.Seal()
	c.held.Store(10)

	c.settle(put, 7)
	expect.Equal(t, flumetest.Bodies(rest.Batch.Events), flumetest.Bodies(events[7:])...)
	if rest.Size != queue.SizeOf(events[7:]) || c.Stats().Held != 7 || receipt.IsSafe() {
		t.Fatalf("the rest is %+v, %d are held, and the receipt is safe: %v", rest.Size, c.Stats().Held, receipt.IsSafe())
	}
	c.settle(rest, 3)
	if !receipt.IsSafe() {
		t.Fatal("not safe once the rest is stored")
	}
}
