package kafka

import (
	"sync/atomic"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Values of a record's Partition before it has one.
const (
	anyPartition     = -1
	missingPartition = -2
)

// stickyBytes is how much of a large round goes to one partition, so that the brokers share the round.
const stickyBytes = 256 << 10

// partitioner leaves a record in the partition that it names, and asks another about the rest.
type partitioner struct {
	rest kgo.Partitioner
	// round counts the producer's flushes. With each, a sticky partitioner moves on, as Java's does.
	round atomic.Int64
}

func (p *partitioner) ForTopic(topic string) kgo.TopicPartitioner {
	return &topicPartitioner{rest: p.rest.ForTopic(topic), round: &p.round}
}

// topicPartitioner has no OnNewBatch: franz-go would ask again, with the record's Partition overwritten.
type topicPartitioner struct {
	rest      kgo.TopicPartitioner
	round     *atomic.Int64
	lastRound int64
	bytes     int
}

func (p *topicPartitioner) RequiresConsistency(r *kgo.Record) bool {
	return r.Partition != anyPartition || p.rest.RequiresConsistency(r)
}

func (p *topicPartitioner) Partition(r *kgo.Record, n int) int {
	if r.Partition != anyPartition {
		if int(r.Partition) >= n {
			r.Partition = missingPartition // franz-go's error for this cannot be told from others.
		}
		return int(r.Partition)
	}
	if round := p.round.Load(); round != p.lastRound || p.bytes >= stickyBytes {
		p.lastRound, p.bytes = round, 0
		if sticky, ok := p.rest.(kgo.TopicPartitionerOnNewBatch); ok {
			sticky.OnNewBatch()
		}
	}
	p.bytes += len(r.Value)
	return p.rest.Partition(r, n)
}
