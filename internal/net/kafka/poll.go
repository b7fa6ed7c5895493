package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/routine"
)

// fetch is one partition's share of a poll.
type fetch struct {
	from    *Partition
	records []*kgo.Record
	// needsClaim says that these records give the partition the first offset that a claim can be committed with.
	needsClaim bool
}

func (c *Consumer) poll(ctx context.Context, handle Handler) error {
	start := time.Now()
	polled := c.awaitFetches(ctx)
	// No rebalance comes between the poll and this, so records meet the assignment that they were fetched for.
	fetches := c.sort(polled)
	c.client.AllowRebalance()
	if ctx.Err() != nil || len(polled) == 0 {
		return nil
	}
	healthy, unknownTopics := c.reportErrors(polled)
	if len(fetches) == 0 {
		routine.Sleep(ctx, c.properties.backoff().First)
	} else {
		addMillis(c.fetchTime, start)
	}
	if healthy && len(fetches) > 0 {
		c.metrics.Recover()
	}
	if slices.ContainsFunc(fetches, func(f fetch) bool { return f.needsClaim }) {
		c.commit(ctx)
	}
	for _, f := range fetches {
		if err := handle(ctx, f.from, f.records); err != nil {
			return err
		}
	}
	if len(unknownTopics) > 0 {
		c.resubscribe(ctx, unknownTopics)
	}
	return nil
}

// awaitFetches returns none after pollTimeout.
func (c *Consumer) awaitFetches(ctx context.Context) kgo.Fetches {
	if c.emptyPolls == nil {
		return c.client.PollFetches(ctx)
	}
	ctx, cancel := context.WithTimeout(ctx, c.pollTimeout)
	defer cancel()
	polled := c.client.PollFetches(ctx)
	if ctx.Err() != nil && errors.Is(polled.Err0(), context.DeadlineExceeded) && polled.NumRecords() == 0 {
		c.emptyPolls.Add(1)
		c.fetchTime.Add(c.pollTimeout.Milliseconds())
		return nil
	}
	return polled
}

func (c *Consumer) sort(polled kgo.Fetches) (fetches []fetch) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, broker := range polled {
		for _, t := range broker.Topics {
			for _, f := range t.Partitions {
				if from := c.owned[PartitionID{t.Topic, f.Partition}]; from != nil && len(f.Records) > 0 {
					before := from.state()
					c.loseDeleted(from.id, from.fetched(t.TopicID, f))
					fetches = append(fetches, fetch{from, f.Records, before.unclaimed && before.safe == unknown})
				}
			}
		}
	}
	return fetches
}

// reportErrors also returns the topics whose ID the brokers do not know.
func (c *Consumer) reportErrors(polled kgo.Fetches) (healthy bool, unknownTopics []string) {
	var unknownIDs []PartitionID
	healthy = true
	polled.EachError(func(topic string, partition int32, err error) {
		id := PartitionID{topic, partition}
		if topic != "" {
			err = fmt.Errorf("%s: %w", id, err)
		}
		if _, goesOn := errors.AsType[*kgo.ErrDataLoss](err); goesOn {
			c.metrics.Note(err)
			// Those that had been read are delivered, and the number of the others is not known.
			c.metrics.Lose(c.log, flume.Loss{Reason: flume.Truncated}, "the brokers have lost records", zap.Error(err))
			return
		}
		if topic != "" && errors.Is(err, kerr.UnknownTopicID) {
			unknownIDs = append(unknownIDs, id)
		}
		healthy = false
		c.readFailed(err)
	})
	return healthy, topicsOf(unknownIDs)
}
