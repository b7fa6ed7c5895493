package kafka

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"flume-agent/flume"
	"flume-agent/internal/format/wire"
)

// ErrTooLarge is the cause of rejecting an event that the client's or the broker's size limit keeps out.
var ErrTooLarge = errors.New("the event is too large for kafka.producer.max.request.size or the topic's max.message.bytes")

// Producer writes events to Kafka, for one goroutine. It connects in Send.
type Producer struct {
	connector   *connector
	client      *client
	encoder     encoder
	partitioner partitioner
	sendTime    *atomic.Int64

	maxBlock, deliveryTimeout time.Duration
	// roundBytes is the most to flush at once. It shrinks when a topic refuses record batches of good events.
	roundBytes int

	// These have an element for each event of the present Send.
	records []kgo.Record
	indexes []int
}

// NewProducer reports problems with the properties to env.Config.
func NewProducer(cluster Cluster, p ProducerProperties, acks Acks, encoding Encoding, env *flume.Env, connections *Connections) *Producer {
	keys := env.Config.Sub("kafka.producer")
	reportUnmapped[ProducerProperties](keys, "acks")
	producer := &Producer{
		connector:   newConnector(cluster, p.ClientProperties, keys, env, connections),
		encoder:     encoder{Encoding: encoding, renames: renames(encoding.Headers), log: env.Log},
		partitioner: partitioner{rest: p.partitioner()},
		sendTime:    env.Metrics.Counter("KafkaEventSendTimer", "Milliseconds spent sending to Kafka."),
		maxBlock:    max(p.MaxBlock, time.Second), deliveryTimeout: p.DeliveryTimeout, roundBytes: math.MaxInt,
	}
	producer.connector.add(keys, append(p.options(acks, keys), kgo.RecordPartitioner(&producer.partitioner))...)
	return producer
}

// Send returns nil once the brokers have every event, and otherwise what a sink's Write does.
func (p *Producer) Send(ctx context.Context, events []flume.Event, placement Placement) error {
	defer addMillis(p.sendTime, time.Now())
	if err := p.connect(ctx); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeoutCause(ctx, p.deliveryTimeout, errors.New("the brokers did not acknowledge within kafka.producer.delivery.timeout.ms"))
	defer cancel()
	p.records = slices.Grow(p.records[:0], len(events))[:len(events)]
	defer clear(p.records)
	p.indexes = p.indexes[:0]
	for i := range events {
		p.indexes = append(p.indexes, i)
	}
	d := delivery{Producer: p, events: events, placement: placement}
	for start := 0; start < len(events); {
		count, bytes := wire.Fit(events[start:], p.roundBytes)
		end := start + count
		tooMany := d.sendSplit(ctx, p.indexes[start:end])
		if tooMany {
			const smallest = 16 << 10
			p.roundBytes = max(bytes/2, smallest)
		}
		start = end
	}
	// franz-go keeps to the ID of a topic that has been deleted. Purging only that topic
	// would restart its sequence numbers, and a broker could then discard records as repeats.
	if slices.ContainsFunc(d.failed, func(f flume.EventError) bool { return errors.Is(f.Err, kerr.UnknownTopicID) }) {
		p.Close()
	}
	return d.failed.OrNil()
}

func (p *Producer) connect(ctx context.Context) (err error) {
	if p.client != nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, p.maxBlock)
	defer cancel()
	p.client, err = p.connector.connect(ctx)
	if err == nil {
		err = p.client.Ping(ctx)
	}
	if err != nil {
		p.Close()
		return fmt.Errorf("connecting to Kafka: %w", err)
	}
	return nil
}

// Close drops the connections. A later Send makes new ones.
func (p *Producer) Close() {
	if p.client != nil {
		p.client.close(0)
		p.client = nil
	}
}

func addMillis(timer *atomic.Int64, since time.Time) {
	timer.Add(time.Since(since).Round(time.Millisecond).Milliseconds())
}
