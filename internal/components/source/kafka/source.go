package kafka

import (
	"context"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"flume-agent/flume"
	"flume-agent/internal/net/kafka"
)

type source struct {
	env         *flume.Env
	batchSize   int
	connections *kafka.Connections
	consumer    *kafka.Consumer
	decoder     *kafka.Decoder
}

func (s *source) Open(ctx context.Context) error {
	if earlier, ok := s.env.Predecessor.(*source); ok {
		s.consumer.ResumeFrom(earlier.consumer)
	}
	s.consumer.UseCursors(ctx, s.env.Cursors)
	s.consumer.Publish()
	s.connections.Publish()
	s.env.Metrics.GaugeFunc("OpenConnectionCount", "Connections open now.", func() float64 { return float64(s.connections.Open()) })
	return nil
}

func (s *source) Run(ctx context.Context, out flume.Output) error {
	return s.consumer.Run(ctx, func(ctx context.Context, from *kafka.Partition, records []*kgo.Record) error {
		for batch := range slices.Chunk(records, s.batchSize) {
			owned, err := from.Deliver(kafka.After(batch[len(batch)-1]), func() (flume.Receipt, error) {
				events := s.decoder.Decode(batch)
				if s.env.Cursors.Kept() {
					events.Cursor = from.Cursor(batch)
				}
				return out.Put(ctx, events)
			})
			if !owned || err != nil {
				return err
			}
		}
		return nil
	})
}

func (s *source) Close(context.Context) error {
	s.consumer.Close()
	return nil
}
