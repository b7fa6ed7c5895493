package journald

import (
	"cmp"
	"strconv"
	"sync/atomic"

	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/format/journal"
)

// batchBytes ends a batch of long messages early.
const batchBytes = 1 << 20

// batcher makes batches of events from entries.
type batcher struct {
	options
	env     *flume.Env
	entries *journal.Reader
	skipped *atomic.Int64
	// sent is the entry that journalctl was told to begin with, and that is not to be sent again.
	sent journal.Cursor
	// last is the latest entry read.
	last journal.Cursor
	// leftBoot is the boot before that of last.
	leftBoot string
}

func newBatcher(o options, env *flume.Env, entries *journal.Reader, after journal.Cursor) *batcher {
	skipped := env.Metrics.Counter("EntrySkippedCount", "Entries of the journal that units, excludeUnits or priority left out.")
	return &batcher{options: o, env: env, entries: entries, skipped: skipped, sent: after}
}

// chunk is a run of entries.
type chunk struct {
	batch *flume.Batch
	// entries also counts those that gave no event, and last is the cursor of the last.
	entries int64
	last    journal.Cursor
	// beforeGap is the first entry whose successor in the journal may be missing here, or "".
	beforeGap journal.Cursor
}

// next waits for an entry, and adds those that have come with it. With an error, it returns the entries before that.
func (b *batcher) next() (chunk, error) {
	c := chunk{batch: flume.NewBatch(0)}
	for size := 0; c.entries == 0 || b.entries.Ready() && c.entries < int64(b.BatchSize) && size < batchBytes; {
		entry, err := b.entries.Next()
		if err != nil {
			return c, err
		}
		cursor := entry.Cursor()
		if b.sent != "" && cursor.Is(b.sent) {
			b.sent, b.last = "", cursor
			continue
		}
		if !cursor.Follows(b.last) {
			c.beforeGap = cmp.Or(c.beforeGap, b.last)
			b.noteBoot(cursor.Boot())
		}
		c.entries++
		c.last, b.last = cursor, cursor
		size += b.add(c.batch, entry)
	}
	return c, nil
}

// noteBoot warns if a boot comes back, which shows the files of several machines.
func (b *batcher) noteBoot(boot string) {
	if boot == b.last.Boot() {
		return
	}
	if boot == b.leftBoot {
		b.env.Log.Warn("the journal mixes several machines, and journalctl skips an entry that arrives after a later one of another machine; " +
			"give each machine a folder and a source of its own")
	}
	b.leftBoot = b.last.Boot()
}

// add adds the entry's event, if it has one, and returns the size of its body.
func (b *batcher) add(batch *flume.Batch, entry *journal.Entry) int {
	body := entry.Get(journal.Message)
	switch {
	case entry.Torn && len(body) == 0:
		b.env.Lose(flume.Loss{Reason: flume.Damaged, Events: 1}, "journalctl could not read an entry", zap.String("cursor", string(b.last)))
		return 0
	case !b.passes(entry):
		b.skipped.Add(1)
		return 0
	case entry.Excess > 0:
		b.env.Lose(flume.Loss{Reason: flume.TooLarge, Bytes: entry.Excess},
			"dropped the end of a message that is longer than maxEventSize", zap.String("cursor", string(b.last)))
	}
	headers := batch.NewHeaders(5)
	set := func(key string, value []byte) {
		if len(value) > 0 {
			headers = append(headers, flume.Header{Key: key, Value: batch.Text(value)})
		}
	}
	if millis, ok := entry.Millis(); ok {
		set("timestamp", strconv.AppendInt(make([]byte, 0, 20), millis, 10))
	}
	set("host", entry.Get(journal.Host))
	set("unit", entry.Unit())
	set("priority", entry.Get(journal.Priority))
	set("identifier", entry.Identifier())
	batch.Add(headers, batch.Copy(body))
	return len(body)
}
