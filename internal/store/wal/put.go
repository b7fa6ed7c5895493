package wal

import (
	"flume-agent/flume"
	"flume-agent/internal/store/queue"
)

// put is a batch on its way to disk, or a note by itself.
type put struct {
	batch *flume.Batch
	size  queue.Size
	putAt int64
	// draft may be nil.
	draft *draft
	// share, unless it is nil, has the note that comes before the events.
	share *queue.Share
	// noted says that the note is synced, and stored counts the events that are.
	noted  bool
	stored int
	settle func(stored int)
}

// Append queues a batch of that size, first put at that time, without waiting for I/O. It takes over the caller's
// reference. It calls settle once, with the number of events from the first on that are synced.
// That is all of them unless the log is closing. The caller bounds the puts that are not settled.
//
// With a share, settle waits until the put is committed, and gets all of the events or none.
func (l *Log) Append(batch *flume.Batch, size queue.Size, at queue.PutTime, share *queue.Share, settle func(stored int)) {
	l.enqueue(put{batch: batch, size: size, putAt: int64(at), share: share, settle: settle})
}

func (l *Log) enqueue(p put) {
	l.offerDraft(&p)
	var queued bool
	l.locked(func() {
		queued = !l.putsEnded && !p.done()
		if queued {
			l.waiting, l.unsynced = append(l.waiting, p), l.unsynced.Plus(p.size)
		}
	})
	if queued {
		l.wakeWriter.Send()
	} else {
		p.finish()
	}
}

func (p *put) done() bool { return p.stored == p.size.Events && (p.share == nil || p.noted) }

func (p *put) unstored() []flume.Event {
	if p.batch == nil {
		return nil
	}
	return p.batch.Events[p.stored:]
}

func (p *put) head(flags byte) payloadHead {
	if p.share != nil {
		flags |= noted
	}
	return payloadHead{flags, p.putAt}
}

func (p *put) finish() {
	p.draft.drop()
	if p.batch != nil {
		p.batch.Release()
	}
	if p.share != nil && !p.done() {
		p.stored = 0 // The next start may void what is stored of it.
	}
	p.settle(p.stored)
}
