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

// topic is what the brokers say of a topic. It is the zero value for one that does not exist.
type topic struct {
	// id tells it from an earlier topic of the same name. Brokers before Kafka 2.8 have none.
	id         kadm.TopicID
	partitions int32
}

var noTopicID kadm.TopicID

// listing is the topics of a subscription at one moment.
type listing struct {
	of      Subscription
	cluster string
	topics  map[string]topic
}

// backdated returns l with the topics that an earlier listing covers as they were then.
// So a partition that appeared before a reload is still new after it.
func (l listing) backdated(earlier listing) listing {
	l.topics = maps.Clone(l.topics)
	for name := range l.topics {
		if earlier.topics != nil && earlier.cluster == l.cluster && earlier.of.covers(name) {
			l.topics[name] = earlier.topics[name]
		}
	}
	return l
}

// subscribe notes which partitions there are to begin with, and only then asks for records.
func (c *Consumer) subscribe(ctx context.Context) error {
	now, err := c.listTopics(ctx, c.subscription.named())
	if err != nil {
		return err
	}
	c.initial = now.backdated(c.inherited)
	c.forgetForeign(now)
	switch s := c.subscription; {
	case s.Fixed != nil:
		for _, id := range s.Fixed {
			if id.Number >= now.topics[id.Topic].partitions {
				c.log.Warn("a partition does not exist; waiting for it", zap.Stringer("partition", id))
			}
		}
		return c.assignFixed(ctx, s.Fixed)
	case s.Pattern != nil:
		c.client.AddConsumeTopics(slices.Collect(maps.Keys(now.topics))...)
		c.background.Go(func() { c.followPattern(now.topics) })
	default:
		c.client.AddConsumeTopics(s.Topics...)
	}
	return nil
}

// describe returns the topics of these partitions that exist.
func (c *Consumer) describe(ctx context.Context, ids []PartitionID) (map[string]topic, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	found, err := c.listTopics(ctx, topicsOf(ids))
	return found.topics, err
}

// listTopics returns the named topics that exist. Given no names, it returns those that match the pattern.
func (c *Consumer) listTopics(ctx context.Context, names []string) (listing, error) {
	request := kmsg.NewPtrMetadataRequest()
	for _, name := range names {
		request.Topics = append(request.Topics, kmsg.MetadataRequestTopic{Topic: &name})
	}
	response, err := request.RequestWith(ctx, c.client)
	if err != nil {
		return listing{}, fmt.Errorf("listing topics: %w", err)
	}
	found := listing{of: c.subscription, topics: map[string]topic{}}
	if response.ClusterID != nil {
		found.cluster = *response.ClusterID
	}
	for _, t := range response.Topics {
		switch err := kerr.ErrorForCode(t.ErrorCode); {
		case t.Topic == nil || errors.Is(err, kerr.UnknownTopicOrPartition):
		case names != nil && err != nil:
			return listing{}, fmt.Errorf("listing topics: %s: %w", *t.Topic, err)
		case names != nil || c.subscription.Pattern.MatchesString(*t.Topic) && (!t.IsInternal || !c.properties.ExcludeInternal):
			found.topics[*t.Topic] = topic{t.TopicID, int32(len(t.Partitions))}
		}
	}
	return found, nil
}

func (s Subscription) covers(name string) bool {
	return slices.Contains(s.named(), name) || s.Fixed == nil && s.Pattern != nil && s.Pattern.MatchesString(name)
}

// named returns the topics that the subscription names, and nil for a pattern.
func (s Subscription) named() []string {
	if s.Fixed == nil && s.Pattern == nil {
		return slices.Compact(slices.Sorted(slices.Values(s.Topics)))
	}
	return topicsOf(s.Fixed)
}

func topicsOf(ids []PartitionID) (topics []string) {
	for _, id := range ids {
		topics = append(topics, id.Topic)
	}
	slices.Sort(topics)
	return slices.Compact(topics)
}

// followPattern keeps the subscription to the topics that match. franz-go could, but not in Java's dialect.
func (c *Consumer) followPattern(known map[string]topic) {
	for routine.Sleep(c.life, c.properties.metadataAge()) {
		found, err := c.listTopics(c.life, nil)
		if err != nil {
			if c.life.Err() == nil {
				c.log.Warn("cannot look for new topics", zap.Error(err))
			}
			continue
		}
		c.client.AddConsumeTopics(keysNotIn(found.topics, known)...)
		c.client.PurgeTopicsFromConsuming(keysNotIn(known, found.topics)...)
		known = found.topics
	}
}

func keysNotIn(these, those map[string]topic) (keys []string) {
	for key := range these {
		if _, ok := those[key]; !ok {
			keys = append(keys, key)
		}
	}
	return keys
}

// assignFixed reads fixed partitions from the group's offsets, without joining it.
func (c *Consumer) assignFixed(ctx context.Context, ids []PartitionID) error {
	stored, err := c.groupOffsets(ctx)
	if err != nil {
		return err
	}
	committed := map[PartitionID]Position{}
	for _, id := range ids {
		committed[id] = unknown
		if offset, ok := stored.Lookup(id.Topic, id.Number); ok && offset.At >= 0 {
			committed[id] = Position{Epoch: offset.LeaderEpoch, Offset: offset.At}
		}
	}
	starts, err := c.own(ctx, committed)
	if err == nil {
		c.client.AddConsumePartitions(starts)
	}
	return err
}

func (c *Consumer) groupOffsets(ctx context.Context) (kadm.OffsetResponses, error) {
	stored, err := kadm.NewClient(c.client.Client).FetchOffsets(ctx, c.subscription.Group.ID)
	if err == nil {
		err = stored.Error()
	}
	if err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return nil, fmt.Errorf("reading the offsets of the group %s: %w", c.subscription.Group.ID, err)
	}
	return stored, nil
}

// offsets is franz-go's form of a position for each of some partitions.
type offsets = map[string]map[int32]kgo.Offset

func put[V any](m map[string]map[int32]V, id PartitionID, value V) {
	if m[id.Topic] == nil {
		m[id.Topic] = map[int32]V{}
	}
	m[id.Topic][id.Number] = value
}
