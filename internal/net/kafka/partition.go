package kafka

import (
	"cmp"
	"fmt"
	"sync"

	"github.com/twmb/franz-go/pkg/kadm"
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
// The positions are in order: committed, safe, read, next, end.
type Partition struct {
	id PartitionID
	// key is that of its cursors.
	key string
	// progress is signalled when there may be something to commit.
	progress routine.Signal

	mu     sync.Mutex
	ledger flume.Ledger[Position]
	// delivering counts the calls of Deliver under way.
	delivering int
	// revoking says that no more is delivered; revoked, that the assignment is over.
	revoking, revoked bool
	// deleted says that the topic is gone. No other owner will read what was fetched, so it is still delivered.
	deleted bool
	topicID kadm.TopicID
	// claim and found are as in a cursor.
	claim claim
	found uint64

	// next follows the last record fetched, and unfetched is how many the partition then had after it.
	next, unfetched int64
	committed, end  int64
	safe, read      Position
}

// Deliver has deliver pass on the records up to after, whose offsets are then
// committed once the receipt and all before it are safe. Calls must follow the
// order of the records. If the partition is being given up, deliver is not
// called and Deliver returns false: the rest is for its next owner.
func (p *Partition) Deliver(after Position, deliver func() (flume.Receipt, error)) (bool, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.revoking && !p.deleted {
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

// Cursor returns the cursor for a put of these records.
func (p *Partition) Cursor(records []*kgo.Record) flume.Cursor {
	p.mu.Lock()
	defer p.mu.Unlock()
	c := cursor{cursorVersion, p.topicID, p.claim, p.found, p.committed, records[0].Offset, After(records[len(records)-1])}
	return flume.Cursor{Key: p.key, Value: c.encode()}
}

// Revoked reports whether the partition has been left to another owner.
func (p *Partition) Revoked() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.revoked && !p.deleted
}

// start returns where to fetch from at the beginning of the assignment.
func (p *Partition) start() kgo.Offset {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.read == unknown {
		return kgo.NewOffset().AtStart()
	}
	return kgo.NewOffset().At(p.read.Offset).WithEpoch(p.read.Epoch)
}

// skipTo moves the start of the assignment on, and returns by how much.
func (p *Partition) skipTo(offset int64) (skipped int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	skipped, p.read, p.next = offset-p.next, at(offset), offset
	p.ledger.Add(nil, p.read)
	return skipped
}

// fetched notes a fetch that has records. It returns how many offsets
// were passed over because retention had deleted the next one.
func (p *Partition) fetched(topicID kadm.TopicID, f kgo.FetchPartition) (missed int64) {
	p.mu.Lock()
	defer p.mu.Unlock()
	first := f.Records[0].Offset
	if p.safe == unknown {
		p.safe = at(first)
	}
	if p.read == unknown {
		p.read, p.next = at(first), first
	}
	if !p.revoking && p.next < f.LogStartOffset {
		missed = first - p.next
	}
	p.topicID, p.end = cmp.Or(topicID, p.topicID), f.HighWatermark
	p.next = f.Records[len(f.Records)-1].Offset + 1
	p.unfetched = p.end - p.next
	return missed
}

// checkTopic marks the partition as deleted if its topic's name has another ID now, or none.
func (p *Partition) checkTopic(now kadm.TopicID) (unfetched int64, deleted bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.topicID == noTopicID || p.topicID == now {
		return 0, false
	}
	unfetched, p.unfetched, p.deleted = p.unfetched, 0, true
	return unfetched, true
}

// partitionState is a partition's state at one moment.
type partitionState struct {
	topicID              kadm.TopicID
	safe                 Position
	committed, read, end int64
	// open says that records are delivered and not yet safe; abandoned, why they never will be.
	open      bool
	abandoned error
	claim     claim
	// unclaimed says that cursors are kept, and the group's offset does not have their claim yet.
	unclaimed bool
}

// uncommitted reports whether there is something to commit.
func (s partitionState) uncommitted() bool {
	return s.safe.Offset != s.committed || s.unclaimed && s.safe != unknown
}

func (p *Partition) state() partitionState {
	p.mu.Lock()
	defer p.mu.Unlock()
	if position, moved := p.ledger.Advance(); moved {
		p.safe = position
	}
	s := partitionState{
		topicID: p.topicID, safe: p.safe, committed: p.committed, read: p.read.Offset, end: p.end,
		open: p.delivering > 0 || !p.ledger.Empty(), claim: p.claim, unclaimed: p.found != 0,
	}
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
	if s.topicID != p.topicID || s.read < 0 || p.committed < s.committed || p.committed > s.read {
		return false
	}
	if p.committed < s.safe.Offset {
		p.safe = s.safe
	}
	p.read, p.claim = p.safe, s.claim // Its puts may yet store their cursors.
	if s.abandoned == nil {
		earlier.update(func() { p.read, p.ledger, earlier.ledger = earlier.read, earlier.ledger, p.ledger })
	}
	return true
}
