package wal

import (
	"math"
	"sync"

	"flume-agent/flume"
	"flume-agent/internal/store/queue"
)

// mostDrafts is how many puts may wait for the drafter. The writer encodes any others.
const mostDrafts = 256

// draft is a put's records, compressed while the writer is busy with earlier puts or waits for the disk.
// It is only a head start: what the writer stores is the same without it.
type draft struct {
	mu sync.Mutex
	// events is nil once the drafter or the writer has begun on them.
	events []flume.Event
	// memory holds the records' blocks.
	memory  *flume.Batch
	records []draftRecord
}

// draftRecord is the compressed block of the events from first on.
type draftRecord struct {
	first int
	size  queue.Size
	block []byte
}

// offerDraft has the drafter begin on p, if it is large enough to be compressed.
func (l *Log) offerDraft(p *put) {
	if p.size.Bytes < 4*leastToCompress {
		return
	}
	p.draft = &draft{events: p.batch.Events}
	select {
	case l.drafts <- p.draft:
	default:
	}
}

// keepDrafting is the drafter.
func (l *Log) keepDrafting() {
	var scratch []byte
	for {
		select {
		case d := <-l.drafts:
			scratch = d.fill(scratch)
		case <-l.running.Done():
			return
		}
	}
}

// fill gives up at the first record that is not compressed, since to keep that would cost memory and save no time.
func (d *draft) fill(scratch []byte) []byte {
	d.mu.Lock()
	defer d.mu.Unlock()
	for first := 0; first < len(d.events) && len(d.events[first].Body) <= maxRecordBytes; {
		var size queue.Size
		scratch, size = appendPayload(scratch[:0], payloadHead{}, d.events[first:], math.MaxInt, true)
		if scratch[frameSize]&compressed == 0 {
			break
		}
		if d.memory == nil {
			d.memory = flume.NewBatch(0)
		}
		d.records = append(d.records, draftRecord{first, size, d.memory.Copy(scratch[frameSize+headSize:])})
		first += size.Events
	}
	d.events = nil
	return reusable(scratch)
}

// find returns the record that begins with that event, if it would fit in room even without compression. d may be nil.
func (d *draft) find(first, room int) (draftRecord, bool) {
	if d == nil {
		return draftRecord{}, false
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.events = nil
	for _, r := range d.records {
		if r.first == first {
			return r, frameSize+headSize+r.size.Bytes <= room
		}
	}
	return draftRecord{}, false
}

// drop must come before the put's batch is released. d may be nil.
func (d *draft) drop() {
	if d == nil {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.memory != nil {
		d.memory.Release()
	}
	d.events, d.memory, d.records = nil, nil, nil
}

// appendTo is appendRecord for the record's events.
func (r draftRecord) appendTo(dst []byte, key uint64, first int, head payloadHead) []byte {
	start := len(dst)
	head.flags |= compressed
	dst = append(appendHead(dst, head), r.block...)
	putFrame(dst[start:], key, interval{first, first + r.size.Events})
	return dst
}
