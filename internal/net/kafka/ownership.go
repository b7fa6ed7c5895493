package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"

	"flume-agent/internal/routine"
)

var errPanicked = errors.New("taking on the partitions panicked")

// rebalanceOptions guards the callbacks, which run in franz-go's goroutines.
func (c *Consumer) rebalanceOptions() []kgo.Opt {
	return []kgo.Opt{
		kgo.AdjustFetchOffsetsFn(func(ctx context.Context, fetched offsets) (starts offsets, err error) {
			err = errPanicked
			c.background.Call(func() { starts, err = c.assigned(ctx, fetched) })
			return starts, err
		}),
		kgo.OnPartitionsAssigned(func(context.Context, *kgo.Client, map[string][]int32) { c.metrics.Recover() }),
		kgo.OnPartitionsRevoked(func(ctx context.Context, _ *kgo.Client, topics map[string][]int32) {
			c.background.Call(func() { c.revoke(ctx, c.ownedOf(topics)) })
		}),
		kgo.OnPartitionsLost(func(_ context.Context, _ *kgo.Client, topics map[string][]int32) {
			c.background.Call(func() { c.forget(c.ownedOf(topics)) })
		}),
	}
}

func (c *Consumer) ownedOf(topics map[string][]int32) []*Partition {
	return slices.DeleteFunc(c.partitions(), func(p *Partition) bool { return !slices.Contains(topics[p.id.Topic], p.id.Number) })
}

func (c *Consumer) assigned(ctx context.Context, fetched offsets) (offsets, error) {
	committed := map[PartitionID]Position{}
	for topic, partitions := range fetched {
		for number, offset := range partitions {
			position := offset.EpochOffset()
			if position.Offset < 0 {
				position = unknown
			}
			committed[PartitionID{topic, number}] = position
		}
	}
	return c.own(ctx, committed)
}

// own begins an assignment of each partition, given the group's offsets, and returns where to read from.
func (c *Consumer) own(ctx context.Context, committed map[PartitionID]Position) (offsets, error) {
	ids := slices.Collect(maps.Keys(committed))
	topics, err := c.describe(ctx, ids)
	if err != nil {
		return nil, err
	}
	found, err := c.withMetadata(ctx, committed)
	if err != nil {
		return nil, err
	}
	var old, fresh []PartitionID
	for _, id := range ids {
		switch {
		case committed[id] != unknown:
		case !c.isNew(id, topics[id.Topic]):
			old = append(old, id)
		case id.Number < topics[id.Topic].partitions:
			fresh = append(fresh, id)
		}
	}
	firsts, err := c.firstOffsets(ctx, old)
	if err != nil {
		return nil, err
	}
	stale := c.staleOffsets(found, topics)
	for _, id := range stale {
		committed[id], firsts[id] = unknown, 0
	}
	c.findStarts(ctx, slices.Concat(fresh, stale), firsts)
	partitions, cursors := map[PartitionID]*Partition{}, c.storedCursors()
	for id, position := range committed {
		p := &Partition{id: id, topicID: topics[id.Topic].id, progress: c.progress, committed: position.Offset, safe: position, read: position}
		first := position
		if last, ok := cursors[id]; ok && last.extends(found[id], p.topicID) {
			first = last.Next
		} else if offset, ok := firsts[id]; ok {
			first = at(offset)
		}
		c.stake(p, found[id])
		c.begin(p, first)
		partitions[id] = p
	}
	c.skipDeleted(ctx, partitions)
	starts := offsets{}
	for id, p := range partitions {
		start := p.start()
		put(starts, id, start)
		c.log.Info("reading a partition", zap.Stringer("partition", id), zap.Int64("offset", max(start.EpochOffset().Offset, 0)))
	}
	// Until the group has a first offset, a restart would pick another and skip what lies between.
	// And until it has the claim, a reset to the offset that it has now would go unnoticed.
	c.commit(ctx)
	c.progress.Send()
	return starts, nil
}

// withMetadata adds to the group's offsets what franz-go leaves out.
func (c *Consumer) withMetadata(ctx context.Context, committed map[PartitionID]Position) (_ map[PartitionID]groupOffset, err error) {
	var stored kadm.OffsetResponses
	if slices.ContainsFunc(slices.Collect(maps.Values(committed)), func(p Position) bool { return p != unknown }) {
		stored, err = c.groupOffsets(ctx)
	}
	found := map[PartitionID]groupOffset{}
	for id, position := range committed {
		found[id] = groupOffset{offset: -1}
		if position != unknown {
			found[id] = groupOffset{position.Offset, groupOffsetOf(stored, id).metadata}
		}
	}
	return found, err
}

// stake readies a source's new assignment for cursors.
func (c *Consumer) stake(p *Partition, found groupOffset) {
	if c.cursors == nil {
		return
	}
	p.key, p.claim = c.initial.keyPrefix().key(p.id), newClaim()
	if c.cursors.Kept() {
		p.found = found.digest()
	}
}

// begin starts an assignment at first, unless it can go on from an earlier one.
func (c *Consumer) begin(p *Partition, first Position) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if earlier := c.former[p.id]; earlier == nil || !p.resume(earlier) {
		p.safe, p.read = first, first
	}
	p.next = p.read.Offset
	delete(c.former, p.id)
	c.owned[p.id] = p
}

// isNew reports whether a partition has appeared since the start. It is then
// read from its first record, since "latest" would skip those that came before it was noticed.
func (c *Consumer) isNew(id PartitionID, now topic) bool {
	initial := c.initial.topics[id.Topic]
	return now.id != initial.id || id.Number >= initial.partitions
}

// findStarts gives new partitions a first offset to commit. Without one they are read from their start all the same.
func (c *Consumer) findStarts(ctx context.Context, ids []PartitionID, firsts map[PartitionID]int64) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	_ = c.listOffsets(ctx, ids, logStart, func(id PartitionID, start int64) { firsts[id] = start })
}

// firstOffsets says where to start in partitions for which Kafka has no offset. It leaves out those to read from their start.
func (c *Consumer) firstOffsets(ctx context.Context, ids []PartitionID) (firsts map[PartitionID]int64, err error) {
	group := c.subscription.Group
	firsts = map[PartitionID]int64{}
	if len(ids) > 0 && group.Migrate && c.cluster.ZooKeeper != nil {
		firsts, err = c.cluster.ZooKeeper.offsets(ctx, group.ID, ids)
		if err != nil {
			return nil, fmt.Errorf("looking for old offsets, which migrateZookeeperOffsets = false would skip: %w", err)
		}
		ids = slices.DeleteFunc(ids, func(id PartitionID) bool { _, ok := firsts[id]; return ok })
	}
	switch {
	case len(ids) == 0 || c.subscription.Reset == Earliest:
		return firsts, nil
	case c.subscription.Reset == NoReset:
		return nil, fmt.Errorf("the group %s has no offset in %s, and auto.offset.reset is none", group.ID, ids[0])
	}
	return firsts, c.listOffsets(ctx, ids, logEnd, func(id PartitionID, end int64) { firsts[id] = end })
}

// The timestamps by which Kafka is asked for the two ends of a partition.
const logEnd, logStart = -1, -2

// listOffsets asks only the leaders of these partitions for one of their ends.
func (c *Consumer) listOffsets(ctx context.Context, ids []PartitionID, end int64, found func(PartitionID, int64)) (failure error) {
	if len(ids) == 0 {
		return nil
	}
	request := kmsg.NewPtrListOffsetsRequest()
	if c.properties.readsCommitted() {
		request.IsolationLevel = 1
	}
	for _, id := range ids {
		partition := kmsg.NewListOffsetsRequestTopicPartition()
		partition.Partition, partition.Timestamp = id.Number, end
		request.Topics = append(request.Topics, kmsg.ListOffsetsRequestTopic{Topic: id.Topic, Partitions: []kmsg.ListOffsetsRequestTopicPartition{partition}})
	}
	response, err := request.RequestWith(ctx, c.client)
	if err != nil {
		return fmt.Errorf("asking where partitions end: %w", err)
	}
	for _, t := range response.Topics {
		for _, p := range t.Partitions {
			id := PartitionID{t.Topic, p.Partition}
			if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
				failure = fmt.Errorf("asking where %s ends: %w", id, err)
			} else {
				found(id, p.Offset)
			}
		}
	}
	return failure
}

// revokeTimeout is how long a rebalance waits for events to become safe. The next owner repeats the rest.
const revokeTimeout = 5 * time.Second

// revoke commits as much as it can of partitions that the group is taking back.
func (c *Consumer) revoke(ctx context.Context, partitions []*Partition) {
	partitions = c.forgetDeleted(partitions)
	for _, p := range partitions {
		p.update(func() { p.revoking = true })
	}
	patience, cancel := context.WithTimeout(c.life, revokeTimeout)
	defer cancel()
	for slices.ContainsFunc(partitions, isOpen) {
		if !routine.Sleep(patience, 5*time.Millisecond) {
			break
		}
	}
	c.commit(ctx)
	c.forget(partitions)
}

func isOpen(p *Partition) bool { return p.state().open }

// forget ends the assignments.
func (c *Consumer) forget(partitions []*Partition) {
	c.committing.Lock()
	defer c.committing.Unlock()
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, p := range partitions {
		p.update(func() { p.revoking, p.revoked = true, true })
		if c.owned[p.id] != p {
			continue
		}
		delete(c.owned, p.id)
		if c.subscription.Resume {
			c.former[p.id] = p
		}
	}
}
