package queue

import "flume-agent/flume"

// Put is one channel's share of a source's batch. The channel owns a reference
// to Batch, and settles the put exactly once: by Accepted and later Safe, or by
// Abandon in place of either.
type Put struct {
	Batch *flume.Batch
	Size  Size
	// At stays the same when a reload hands the put to another channel.
	At PutTime
	// Backup and Return are the agent's. Return gets the put if it is abandoned, and does not block.
	Backup Backup
	Return func(Put)
	// Share is nil unless the put is part of a stream, which takes a channel that has a Log.
	Share *Share

	receipt  *Receipt
	accepted bool
}

// Backup says for how long a put's events can be had again from where they came.
type Backup int

// The kinds of backup.
const (
	// NoBackup is for events from a stream.
	NoBackup Backup = iota
	// UntilAccepted is for a caller's events, which it sends again if it is refused.
	UntilAccepted
	// UntilSafe is for events from a replayable source or another channel.
	UntilSafe
	// InOrigin is for replayed events, which their channel takes back if they do not become safe.
	InOrigin
)

// NewPut returns a put that holds up receipt, which is nil for an optional channel.
func NewPut(batch *flume.Batch, size Size, receipt *Receipt) Put {
	receipt.adjust(+1, +1, nil)
	return Put{Batch: batch, Size: size, At: Now(), receipt: receipt}
}

// Part returns a put for some of p's events, to be settled apart. It owns the reference to batch.
func (p *Put) Part(batch *flume.Batch, size Size) Put {
	p.receipt.adjust(p.unaccepted(), +1, nil)
	part := *p
	part.Batch, part.Size = batch, size
	return part
}

func (p *Put) unaccepted() int {
	if p.accepted {
		return 0
	}
	return 1
}

// Accepted says that the events are queued and, in a durable channel, stored.
// For a put that another channel has accepted before, it does nothing.
func (p *Put) Accepted() {
	p.receipt.adjust(-p.unaccepted(), 0, nil)
	p.accepted = true
}

// Safe says that a crash can no longer lose the events.
func (p *Put) Safe() { p.receipt.adjust(0, -1, nil) }

// Abandon gives up a put that this channel will never make safe, and the
// reference to Batch with it. The agent finds it another channel if it can.
func (p *Put) Abandon() {
	if p.Return != nil {
		p.Return(*p)
	} else {
		p.Fail()
	}
}

// Fail ends an abandoned put that no channel takes, and has its source go back to before it.
func (p *Put) Fail() {
	p.Batch.Release()
	p.receipt.adjust(-p.unaccepted(), -1, ErrClosed)
}

// Discard ends an abandoned put that no channel takes, and lets its source go on as if it were safe.
func (p *Put) Discard() {
	p.Batch.Release()
	p.receipt.adjust(-p.unaccepted(), -1, nil)
}

// IsOnlyCopy reports whether the events are lost if the put fails.
func (p *Put) IsOnlyCopy() bool {
	return p.Backup == NoBackup || p.Backup == UntilAccepted && p.accepted
}
