package kafka

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"go.uber.org/zap"

	"flume-agent/flume"
)

// lookupTimeout bounds the questions that a rebalance can do without.
const lookupTimeout = 2 * time.Second

// resubscribe has franz-go forget topics whose ID the brokers no longer know.
// It would otherwise keep to that ID, even after a topic of the same name is made.
func (c *Consumer) resubscribe(ctx context.Context, topics []string) {
	c.resubscribing.Lock()
	defer c.resubscribing.Unlock()
	c.revoke(ctx, slices.DeleteFunc(c.partitions(), func(p *Partition) bool { return !slices.Contains(topics, p.id.Topic) }))
	c.client.PurgeTopicsFromClient(topics...)
	c.metrics.Recover()
	if c.subscription.Fixed == nil {
		c.client.AddConsumeTopics(topics...)
		return
	}
	ids := slices.DeleteFunc(slices.Clone(c.subscription.Fixed), func(id PartitionID) bool { return !slices.Contains(topics, id.Topic) })
	c.retry(ctx, func(ctx context.Context) error { return c.assignFixed(ctx, ids) })
}

// followRemade takes up topics that were made again while a full channel stops the fetches, which otherwise
// tell of that. The group then has an offset in them, without which a restart would skip to their end.
func (c *Consumer) followRemade() {
	partitions := c.partitions()
	topics, err := c.lookUp(partitions)
	if err != nil {
		return
	}
	var remade []PartitionID
	for _, p := range partitions {
		if was, now := p.state().topicID, topics[p.id.Topic].id; was != now && was != noTopicID && now != noTopicID {
			remade = append(remade, p.id)
		}
	}
	if len(remade) > 0 {
		c.resubscribe(c.life, topicsOf(remade))
	}
}

func (c *Consumer) lookUp(partitions []*Partition) (map[string]topic, error) {
	ctx, cancel := context.WithTimeout(c.life, lookupTimeout)
	defer cancel()
	var ids []PartitionID
	for _, p := range partitions {
		ids = append(ids, p.id)
	}
	return c.describe(ctx, ids)
}

// forgetDeleted ends the assignments of those partitions whose topic is gone, and returns the others.
func (c *Consumer) forgetDeleted(partitions []*Partition) (others []*Partition) {
	topics, err := c.lookUp(partitions)
	if err != nil {
		return partitions
	}
	for _, p := range partitions {
		unread, deleted := p.checkTopic(topics[p.id.Topic].id)
		if !deleted {
			others = append(others, p)
			continue
		}
		c.forget([]*Partition{p})
		c.log.Warn("a partition's topic has been deleted; a new one of that name is read from its start", zap.Stringer("partition", p.id))
		c.loseDeleted(p.id, unread)
	}
	return others
}

func (c *Consumer) loseDeleted(id PartitionID, records int64, details ...zap.Field) {
	if records > 0 {
		c.metrics.Lose(c.log, flume.Loss{Reason: flume.Deleted, Events: records},
			"Kafka deleted records before they were read", append(details, zap.Stringer("partition", id))...)
	}
}

// topicMark is the metadata of a committed offset. Offsets are kept by a topic's name, so
// a commit that comes late can land in a new topic. The mark tells it from that one's own.
func (c *Consumer) topicMark(id kadm.TopicID) string {
	if id == noTopicID {
		return ""
	}
	return c.clusterMark() + id.String()
}

// clusterMark begins the marks of this cluster. The offsets of a mirrored topic have another's, and are good.
func (c *Consumer) clusterMark() string { return "cluster:" + c.initial.cluster + " topic:" }

// staleOffsets returns the partitions whose offset was committed for an earlier topic of that name.
func (c *Consumer) staleOffsets(found map[PartitionID]groupOffset, topics map[string]topic) (stale []PartitionID) {
	for id, offset := range found {
		mark, now := offset.topicMark(), topics[id.Topic].id
		// A topic that has never been seen may only be unknown to a broker that is starting.
		seen := now != noTopicID || c.initial.topics[id.Topic].id != noTopicID
		if seen && strings.HasPrefix(mark, c.clusterMark()) && mark != c.topicMark(now) {
			stale = append(stale, id)
		}
	}
	return stale
}

// skipDeleted moves on, as auto.offset.reset says, in the partitions whose next record retention has deleted.
// franz-go would do so in silence. After a failure here it still does, and the next record shows the gap.
func (c *Consumer) skipDeleted(ctx context.Context, partitions map[PartitionID]*Partition) {
	if c.subscription.Reset == NoReset {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	var passed []PartitionID
	skip := func(id PartitionID, offset int64) {
		c.loseDeleted(id, partitions[id].skipTo(offset), zap.String("auto.offset.reset", string(c.subscription.Reset)), zap.Int64("goingOnAt", offset))
	}
	_ = c.listOffsets(ctx, slices.Collect(maps.Keys(partitions)), logStart, func(id PartitionID, start int64) {
		switch read := partitions[id].state().read; {
		case read < 0 || read >= start:
		case c.subscription.Reset == Earliest:
			skip(id, start)
		default:
			passed = append(passed, id)
		}
	})
	_ = c.listOffsets(ctx, passed, logEnd, skip)
}
