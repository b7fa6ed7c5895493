package kafka

import (
	"context"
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
	// emptyPolls, if set, counts each pollTimeout that passes without a record.
	emptyPolls  *atomic.Int64
	pollTimeout time.Duration

	// life ends with Close, and with it the goroutines in background.
	life       context.Context
	end        context.CancelFunc
	background routine.Group
	progress   routine.Signal
	// client and initial are set before the first partition is asked for.
	client *client
	// initial is the topics as they were at the start, and inherited as they were at a predecessor's.
	initial, inherited listing

	// cursors is nil for a channel. fallbacks stand in for those that it has not stored.
	cursors   flume.Cursors
	fallbacks []flume.Cursor

	resubscribing sync.Mutex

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
	if c.subscription.Group.ID == predecessor.subscription.Group.ID && c.cluster.overlaps(predecessor.cluster) {
		c.former = maps.Clone(predecessor.former)
		c.inherited = predecessor.initial
		if c.inherited.topics == nil { // It never reached the brokers.
			c.inherited = predecessor.inherited
		}
	}
}

// CountEmptyPolls has c, before it runs, count how often it waits that long for a record in vain.
func (c *Consumer) CountEmptyPolls(timeout time.Duration) {
	const shortest = 100 * time.Millisecond
	c.emptyPolls = c.metrics.Counter("KafkaEmptyCount", "Times that no record arrived within batchDurationMillis.")
	c.pollTimeout = max(timeout, shortest)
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
