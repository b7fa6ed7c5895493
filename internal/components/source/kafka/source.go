package kafka

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"flume-agent/internal/components"
	"flume-agent/internal/kafka"
	"flume-agent/internal/metrics"
)

type source struct {
	cluster     kafka.Cluster
	topicHeader string
	batchSize   int
	metrics     *metrics.Set
	connections *kafka.Connections
	consumer    *kafka.Consumer
	decoder     *kafka.Decoder
}

func (s *source) KafkaOrigin() (kafka.Cluster, string) { return s.cluster, s.topicHeader }

func (s *source) TakeOver(predecessor components.Source) {
	if earlier, ok := predecessor.(*source); ok {
		s.consumer.TakeOver(earlier.consumer)
	}
}

func (s *source) Open(context.Context) error {
	s.consumer.Publish()
	s.connections.Publish()
	s.metrics.GaugeFunc("OpenConnectionCount", "Connections open now.", func() float64 { return float64(s.connections.Open()) })
	return nil
}

func (s *source) Run(ctx context.Context, out components.Output) error {
	return s.consumer.Run(ctx, func(ctx context.Context, from *kafka.Partition, records []*kgo.Record) error {
		for batch := range slices.Chunk(records, s.batchSize) {
			owned, err := from.Hand(kafka.After(batch[len(batch)-1]), func() (*components.Receipt, error) {
				return out.Put(ctx, s.decoder.Decode(batch))
			})
			if !owned || err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *source) Close() error {
	s.consumer.Close()
	return nil
}
