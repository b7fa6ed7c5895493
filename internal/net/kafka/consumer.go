package kafka

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/observe/metrics"
	"flume-agent/internal/routine"
)

// Consumer reads records, and commits the offsets of those that are safe.
type Consumer struct {
	subscription Subscription
	cluster      Cluster
	properties   ConsumerProperties
	connector    *connector
	log          *zap.Logger
	metrics      flume.Metrics

	fetchTime, commitTime, commitFailures, readFailures *atomic.Int64

	// life ends with Close, and with it the goroutines in background.
	life       context.Context
	end        context.CancelFunc
	background routine.Group
	progress   routine.Signal
	// client and initialCounts are set before the first partition is asked for.
	client *client
	// initialCounts is how many partitions each topic had at the start.
	initialCounts map[string]int32

	// committing is held from reading positions until they are stored, so that none is stored after its partition is gone.
	committing sync.Mutex

	mu            sync.Mutex
	owned, former map[PartitionID]*Partition
}

// NewConsumer reports problems with the properties to env.Config.
func NewConsumer(cluster Cluster, p ConsumerProperties, s Subscription, env *flume.Env, connections *Connections) *Consumer {
	keys := env.Config.Sub("kafka.consumer")
	reportUnmapped[ConsumerProperties](keys, "group.id", "auto.offset.reset")
	c := &Consumer{
		subscription: s, cluster: cluster, properties: p, log: env.Log, metrics: env.Metrics,
		connector:      newConnector(cluster, p.ClientProperties, keys, env, connections),
		fetchTime:      env.Metrics.Counter("KafkaEventGetTimer", "Milliseconds spent waiting for records from Kafka."),
		commitTime:     env.Metrics.Counter("KafkaCommitTimer", "Milliseconds spent committing offsets."),
		commitFailures: env.Metrics.Counter("KafkaCommitFailCount", "Commits of offsets that failed."),
		readFailures:   env.Metrics.Counter("EventReadFail", "Reads that failed or met bad input."),
		progress:       routine.NewSignal(),
		background:     routine.Group{OnPanic: env.Crash},
		owned:          map[PartitionID]*Partition{}, former: map[PartitionID]*Partition{},
	}
	metrics.Declare(env.Metrics, metrics.EventLostCount)
	c.life, c.end = context.WithCancel(context.Background())
	options := p.fetchOptions(s)
	if s.Fixed == nil {
		options = append(append(options, p.groupOptions(s.Group.ID)...), c.rebalanceOptions()...)
	}
	c.connector.add(keys, options...)
	return c
}

// ResumeFrom has c, before it runs, go on from the positions and open receipts of a closed consumer.
func (c *Consumer) ResumeFrom(predecessor *Consumer) {
	if c.subscription.Group.ID == predecessor.subscription.Group.ID && c.cluster.Overlaps(predecessor.cluster) {
		c.former = maps.Clone(predecessor.former)
	}
}

// Handler is given a partition's next records, which are valid until it returns.
type Handler func(ctx context.Context, from *Partition, records []*kgo.Record) error

// Run reads until ctx ends, handle fails, or a receipt is abandoned, and waits
// out any trouble with the brokers. It is called once. Commits go on until Close.
func (c *Consumer) Run(ctx context.Context, handle Handler) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	started := c.retry(ctx, c.start)
	if started {
		c.background.Go(func() { c.keepCommitting(stop) })
		for ctx.Err() == nil {
			if err := c.poll(ctx, handle); err != nil {
				stop(err)
			}
		}
	}
	return context.Cause(ctx)
}

func (c *Consumer) retry(ctx context.Context, step func(context.Context) error) bool {
	for failures := 1; ; failures++ {
		err := step(ctx)
		if err == nil && failures > 1 {
			c.metrics.Recover()
		}
		if err == nil || ctx.Err() != nil {
			return err == nil
		}
		c.readFailed(err)
		routine.Sleep(ctx, c.properties.backoff().After(failures))
	}
}

func (c *Consumer) readFailed(err error) {
	c.readFailures.Add(1)
	c.metrics.Fail(err)
	c.log.Warn("cannot read from Kafka; trying again", zap.Error(err))
}

// start makes a new client for each attempt: to fetch offsets, franz-go goes on asking a coordinator that has died.
func (c *Consumer) start(ctx context.Context) (err error) {
	c.client, err = c.connector.connect(ctx)
	if err != nil {
		return err
	}
	if err = c.subscribe(ctx); err != nil {
		c.client.close(0)
		c.client = nil
	}
	return err
}

// fetch is one partition's share of a poll.
type fetch struct {
	from    *Partition
	records []*kgo.Record
}

func (c *Consumer) poll(ctx context.Context, handle Handler) error {
	start := time.Now()
	polled := c.client.PollFetches(ctx)
	// No rebalance comes between the poll and this, so records meet the assignment that they were fetched for.
	fetches := c.sort(polled)
	c.client.AllowRebalance()
	if ctx.Err() != nil {
		return nil
	}
	healthy := true
	polled.EachError(func(topic string, partition int32, err error) {
		if topic != "" {
			err = fmt.Errorf("%s: %w", PartitionID{topic, partition}, err)
		}
		if _, goesOn := errors.AsType[*kgo.ErrDataLoss](err); goesOn {
			c.metrics.Note(err)
			// Those that had been read are delivered, and the number of the others is not known.
			c.metrics.Lose(c.log, flume.Loss{Reason: flume.Truncated}, "the brokers have lost records", zap.Error(err))
			return
		}
		healthy = false
		c.readFailed(err)
	})
	if len(fetches) == 0 {
		routine.Sleep(ctx, c.properties.backoff().First)
		return nil
	}
	addMillis(c.fetchTime, start)
	if healthy {
		c.metrics.Recover()
	}
	for _, f := range fetches {
		if err := handle(ctx, f.from, f.records); err != nil {
			return err
		}
	}
	return nil
}

func (c *Consumer) sort(polled kgo.Fetches) (fetches []fetch) {
	c.mu.Lock()
	defer c.mu.Unlock()
	polled.EachPartition(func(f kgo.FetchTopicPartition) {
		if from := c.owned[PartitionID{f.Topic, f.Partition}]; from != nil && len(f.Records) > 0 {
			if missed := from.fetched(f.Records[0].Offset, f.LogStartOffset, f.HighWatermark); missed > 0 {
				c.metrics.Lose(c.log, flume.Loss{Reason: flume.Deleted, Events: missed},
					"Kafka deleted records before they were read", zap.Stringer("partition", from.id))
			}
			fetches = append(fetches, fetch{from, f.Records})
		}
	})
	return fetches
}

// partitions returns those owned now, in order.
func (c *Consumer) partitions() []*Partition {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.SortedFunc(maps.Values(c.owned), func(a, b *Partition) int { return a.id.compare(b.id) })
}

// closeTimeout bounds each step of a Close, for when the brokers are down.
const closeTimeout = 3 * time.Second

// Close commits what is safe and leaves the group. Run must have returned, if it was called.
func (c *Consumer) Close() {
	c.end()
	c.background.Wait()
	if c.client == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	c.commit(ctx)
	c.client.close(closeTimeout)
	c.forget(c.partitions())
}
