package kafka

import (
	"cmp"
	"fmt"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"

	"flume-agent/flume"
	"flume-agent/internal/routine"
)

// PartitionID names a partition.
type PartitionID struct {
	Topic  string
	Number int32
}

func (id PartitionID) String() string { return fmt.Sprintf("%s:%d", id.Topic, id.Number) }

func (id PartitionID) compare(other PartitionID) int {
	return cmp.Or(cmp.Compare(id.Topic, other.Topic), cmp.Compare(id.Number, other.Number))
}

// Position is the offset of the next record to read, with the leader epoch of
// the one before, by which a broker can tell that its log was cut short.
type Position = kgo.EpochOffset

// unknown is the position in a partition that is read from its start, until a record arrives.
var unknown = at(-1)

func at(offset int64) Position { return Position{Epoch: -1, Offset: offset} }

// After returns the position that follows a record.
func After(r *kgo.Record) Position { return Position{Epoch: r.LeaderEpoch, Offset: r.Offset + 1} }

// Partition is one assignment of a partition. It is safe for concurrent use.
// The positions are in order: committed, safe, read, end.
type Partition struct {
	id PartitionID
	// progress is signalled when there may be something to commit.
	progress routine.Signal

	mu     sync.Mutex
	ledger flume.Ledger[Position]
	// delivering counts the calls of Deliver under way.
	delivering int
	// revoking says that no more is delivered; revoked, that the assignment is over.
	revoking, revoked bool

	committed, end int64
	safe, read     Position
}

// Deliver has deliver pass on the records up to after, whose offsets are then
// committed once the receipt and all before it are safe. Calls must follow the
// order of the records. If the partition is being given up, deliver is not
// called and Deliver returns false: the rest is for its next owner.
func (p *Partition) Deliver(after Position, deliver func() (flume.Receipt, error)) (bool, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.revoking {
		return false, nil
	}
	p.delivering++
	p.progress.Send()
	receipt, err := p.unlocked(deliver)
	p.delivering--
	if err == nil && !p.revoked {
		p.ledger.Add(receipt, after)
		p.read = after
	}
	return true, err
}

func (p *Partition) unlocked(deliver func() (flume.Receipt, error)) (flume.Receipt, error) {
	p.mu.Unlock()
	defer p.mu.Lock()
	return deliver()
}

// Revoked reports whether the partition has been given up.
func (p *Partition) Revoked() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.revoked
}

// fetched notes the first offset of a fetch, and the partition's start and end at that time.
// It returns how many offsets were passed over because retention had deleted the next one.
func (p *Partition) fetched(first, start, end int64) (missed int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.safe == unknown {
		p.safe = at(first)
	}
	if p.read == unknown {
		p.read = at(first)
	}
	p.end = end
	if p.revoking || p.read.Offset >= start {
		return 0
	}
	return first - p.read.Offset
}

// partitionState is a partition's state at one moment.
type partitionState struct {
	safe                 Position
	committed, read, end int64
	// open says that records are delivered and not yet safe; abandoned, why they never will be.
	open      bool
	abandoned error
}

func (p *Partition) state() partitionState {
	p.mu.Lock()
	defer p.mu.Unlock()
	if position, moved := p.ledger.Advance(); moved {
		p.safe = position
	}
	s := partitionState{safe: p.safe, committed: p.committed, read: p.read.Offset, end: p.end, open: p.delivering > 0 || !p.ledger.Empty()}
	if oldest := p.ledger.Oldest(); oldest != nil {
		s.abandoned = oldest.Err()
	}
	return s
}

func (p *Partition) update(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
}

// resume goes on from where an earlier assignment stopped, if the group's offset lies
// in what that one read: the records in between are then safe, or on their way.
func (p *Partition) resume(earlier *Partition) bool {
	s := earlier.state()
	if s.read < 0 || p.committed < s.committed || p.committed > s.read {
		return false
	}
	if p.committed < s.safe.Offset {
		p.safe = s.safe
	}
	p.read = p.safe
	if s.abandoned == nil {
		earlier.update(func() { p.read, p.ledger, earlier.ledger = earlier.read, earlier.ledger, p.ledger })
	}
	return true
}
