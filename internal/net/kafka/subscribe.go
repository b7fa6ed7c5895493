package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
	"go.uber.org/zap"

	"flume-agent/internal/routine"
)

// subscribe notes which partitions there are to begin with, and only then asks for records.
func (c *Consumer) subscribe(ctx context.Context) (err error) {
	c.initialCounts, err = c.countPartitions(ctx)
	if err != nil {
		return fmt.Errorf("listing topics: %w", err)
	}
	switch s := c.subscription; {
	case s.Fixed != nil:
		return c.assignFixed(ctx, s.Fixed)
	case s.Pattern != nil:
		c.client.AddConsumeTopics(slices.Collect(maps.Keys(c.initialCounts))...)
		c.background.Go(c.followPattern)
	default:
		c.client.AddConsumeTopics(s.Topics...)
	}
	return nil
}

// countPartitions returns the subscribed topics that exist, and how many partitions each has.
func (c *Consumer) countPartitions(ctx context.Context) (map[string]int32, error) {
	request := kmsg.NewPtrMetadataRequest()
	for _, topic := range c.subscription.named() {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &topic})
	}
	response, err := request.RequestWith(ctx, c.client)
	if err != nil {
		return nil, err
	}
	counts := map[string]int32{}
	for _, t := range response.Topics {
		switch err := kerr.ErrorForCode(t.ErrorCode); {
		case t.Topic == nil || errors.Is(err, kerr.UnknownTopicOrPartition):
		case request.Topics != nil && err != nil:
			return nil, fmt.Errorf("%s: %w", *t.Topic, err)
		case request.Topics != nil || c.subscription.Pattern.MatchesString(*t.Topic) && (!t.IsInternal || !c.properties.ExcludeInternal):
			counts[*t.Topic] = int32(len(t.Partitions))
		}
	}
	return counts, nil
}

// named returns the topics that the subscription names, and nil for a pattern.
func (s Subscription) named() (topics []string) {
	for _, id := range s.Fixed {
		topics = append(topics, id.Topic)
	}
	if s.Fixed == nil && s.Pattern == nil {
		topics = slices.Clone(s.Topics)
	}
	slices.Sort(topics)
	return slices.Compact(topics)
}

// followPattern keeps the subscription to the topics that match. franz-go could, but not in Java's dialect.
func (c *Consumer) followPattern() {
	known := c.initialCounts
	for routine.Sleep(c.life, c.properties.metadataAge()) {
		found, err := c.countPartitions(c.life)
		if err != nil {
			if c.life.Err() == nil {
				c.log.Warn("cannot look for new topics", zap.Error(err))
			}
			continue
		}
		c.client.AddConsumeTopics(keysNotIn(found, known)...)
		c.client.PurgeTopicsFromConsuming(keysNotIn(known, found)...)
		known = found
	}
}

func keysNotIn(these, those map[string]int32) (keys []string) {
	for key := range these {
		if _, ok := those[key]; !ok {
			keys = append(keys, key)
		}
	}
	return keys
}

// assignFixed reads fixed partitions from the group's offsets, without joining it.
func (c *Consumer) assignFixed(ctx context.Context, ids []PartitionID) error {
	stored, err := kadm.NewClient(c.client.Client).FetchOffsets(ctx, c.subscription.Group.ID)
	if err == nil {
		err = stored.Error()
	}
	if err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return fmt.Errorf("reading the offsets of the group %s: %w", c.subscription.Group.ID, err)
	}
	committed := map[PartitionID]Position{}
	for _, id := range ids {
		committed[id] = unknown
		if offset, ok := stored.Lookup(id.Topic, id.Number); ok && offset.At >= 0 {
			committed[id] = Position{Epoch: offset.LeaderEpoch, Offset: offset.At}
		}
		if c.isNew(id) {
			c.log.Warn("a partition does not exist; waiting for it", zap.Stringer("partition", id))
		}
	}
	starts, err := c.own(ctx, committed)
	if err == nil {
		c.client.AddConsumePartitions(starts)
	}
	return err
}

// offsets is franz-go's form of a position for each of some partitions.
type offsets = map[string]map[int32]kgo.Offset

func put[V any](m map[string]map[int32]V, id PartitionID, value V) {
	if m[id.Topic] == nil {
		m[id.Topic] = map[int32]V{}
	}
	m[id.Topic][id.Number] = value
}
