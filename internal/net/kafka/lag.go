package kafka

import (
	"context"
	"strconv"
	"time"

	"flume-agent/flume"
)

// Publish adds the figures of each partition to the component's metrics, when it opens.
func (c *Consumer) Publish() {
	c.observe("KafkaPartitionLag", "Records in the partition that are not yet safe, read or not.", func(p *Partition) int64 {
		return p.state().lag()
	})
	c.observe("KafkaPartitionUnsafe", "Records read from the partition that are not yet safe.", func(p *Partition) int64 {
		s := p.state()
		return max(s.read-s.safe.Offset, 0)
	})
	c.observe("KafkaPartitionLeader", "The id of the broker that the partition is read from, or -1.", func(p *Partition) int64 {
		leader, _, _ := c.client.PartitionLeader(p.id.Topic, p.id.Number)
		return int64(leader)
	})
}

func (c *Consumer) observe(name, help string, value func(*Partition) int64) {
	c.metrics.Observe(flume.Metric{Name: name, Help: help, Labels: []string{"topic", "partition"}, Read: func() (points []flume.Point) {
		for _, p := range c.partitions() {
			points = append(points, flume.Point{Labels: []string{p.id.Topic, strconv.Itoa(int(p.id.Number))}, Value: float64(value(p))})
		}
		return points
	}})
}

// Lag returns how many records of the partitions owned now are not yet safe.
func (c *Consumer) Lag() (total int) {
	for _, p := range c.partitions() {
		total += int(p.state().lag())
	}
	return total
}

func (s partitionState) lag() int64 {
	if s.safe == unknown {
		return 0
	}
	return max(s.end-s.safe.Offset, 0)
}

// refreshEnds keeps lag true while a full channel stops the fetches, which otherwise tell the ends.
func (c *Consumer) refreshEnds() {
	ctx, cancel := context.WithTimeout(c.life, time.Second)
	defer cancel()
	var ids []PartitionID
	owned := map[PartitionID]*Partition{}
	for _, p := range c.partitions() {
		ids, owned[p.id] = append(ids, p.id), p
	}
	// A failure leaves the last figure, and the fetches report the trouble.
	_ = c.listOffsets(ctx, ids, logEnd, func(id PartitionID, end int64) {
		if p := owned[id]; p != nil {
			p.update(func() { p.end = end })
		}
	})
}
