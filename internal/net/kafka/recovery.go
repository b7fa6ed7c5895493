package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"go.uber.org/zap"

	"flume-agent/flume"
)

// UseCursors has c, while its source opens, go on from the cursors that extend the group's offsets.
// It asks the brokers a question, briefly, only if a crash has left puts unfinished.
func (c *Consumer) UseCursors(ctx context.Context, cursors flume.Cursors) {
	c.cursors = cursors
	unfinished := cursors.Unfinished()
	if len(unfinished) == 0 {
		return
	}
	err := c.checkReadsAgain(ctx, unfinished)
	if err == nil {
		cursors.Void()
		return
	}
	c.log.Warn("events that a crash left in only some of the channels may be repeated there", zap.Error(err))
	if c.subscription.Reset != Latest {
		return
	}
	// Where the group has no offset yet, the other channels would never get these events.
	for _, put := range slices.Backward(unfinished) {
		if before, ok := parseCursor(put.Value); ok && before.Committed < 0 {
			before.Next = at(before.First)
			c.fallbacks = append(c.fallbacks, flume.Cursor{Key: put.Key, Value: before.encode()})
		}
	}
}

// checkReadsAgain returns nil if the brokers still have the records of these puts, and the group has yet to read them.
func (c *Consumer) checkReadsAgain(ctx context.Context, puts []flume.Cursor) (err error) {
	ctx, cancel := context.WithTimeout(ctx, 2*lookupTimeout)
	defer cancel()
	if c.client, err = c.connector.connect(ctx); err != nil {
		return err
	}
	defer func() {
		c.client.close(0)
		c.client = nil
	}()
	now, err := c.listTopics(ctx, c.subscription.named())
	if err != nil {
		return err
	}
	keys := now.keyPrefix()
	ids := slices.Collect(maps.Keys(keys.parse(puts)))
	starts, ends := map[PartitionID]int64{}, map[PartitionID]int64{}
	committed, err := c.groupOffsets(ctx)
	err = errors.Join(err,
		c.listOffsets(ctx, ids, logStart, func(id PartitionID, start int64) { starts[id] = start }),
		c.listOffsets(ctx, ids, logEnd, func(id PartitionID, end int64) { ends[id] = end }))
	if err != nil {
		return err
	}
	stored := keys.parse(c.cursors.Stored())
	for _, put := range puts {
		id, ours := keys.partition(put)
		torn, ok := parseCursor(put.Value)
		if !ours || !ok || !now.has(id) || now.topics[id.Topic].id != torn.TopicID {
			return fmt.Errorf("the source no longer reads %s as it was", put.Key)
		}
		found := groupOffsetOf(committed, id)
		from := found.offset
		if last, ok := stored[id]; ok && last.extends(found, torn.TopicID) {
			from = last.Next.Offset
		} else if from < 0 && c.subscription.Reset == Earliest && torn.TopicID != noTopicID {
			from = starts[id]
		}
		if from < starts[id] || from > torn.First || ends[id] < torn.Next.Offset {
			return fmt.Errorf("the group will not read %s from offset %d again", id, torn.First)
		}
	}
	return nil
}

func (l listing) keyPrefix() keyPrefix { return newKeyPrefix(l.cluster, l.of.Group.ID) }

// has reports whether the subscription takes in a partition of a topic that exists.
func (l listing) has(id PartitionID) bool {
	return id.Number < l.topics[id.Topic].partitions && (l.of.Fixed == nil || slices.Contains(l.of.Fixed, id))
}

// storedCursors returns the cursors that an assignment may begin at.
func (c *Consumer) storedCursors() map[PartitionID]cursor {
	if c.cursors == nil {
		return nil
	}
	return c.initial.keyPrefix().parse(slices.Concat(c.fallbacks, c.cursors.Stored()))
}

// forgetForeign drops the cursors of partitions that the source no longer reads.
func (c *Consumer) forgetForeign(now listing) {
	if c.cursors != nil {
		c.cursors.Forget(func(stored flume.Cursor) bool {
			id, ours := now.keyPrefix().partition(stored)
			return !ours || !now.has(id)
		})
	}
}

// forgetCommitted drops the cursors that a commit has caught up with, and those of earlier assignments.
func (c *Consumer) forgetCommitted(committed map[*Partition]partitionState) {
	if c.cursors == nil || !c.cursors.Kept() {
		return
	}
	byKey := make(map[string]partitionState, len(committed))
	for p, s := range committed {
		byKey[p.key] = s
	}
	c.cursors.Forget(func(stored flume.Cursor) bool {
		s, ok := byKey[stored.Key]
		last, _ := parseCursor(stored.Value)
		return ok && (last.Claim != s.claim || last.Next.Offset <= s.safe.Offset)
	})
}
