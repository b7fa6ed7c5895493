// Package kafka is the sink that writes to Kafka topics.
package kafka

import (
	"context"
	"sync/atomic"

	"flume-agent/flume"
	"flume-agent/internal/format/escape"
	"flume-agent/internal/net/kafka"
)

// Spec is the Kafka sink.
var Spec = flume.Define(flume.Info{
	Name:    "kafka",
	Aliases: []string{"org.apache.flume.sink.kafka.KafkaSink"},
	Help: "Writes events to Kafka. The key header becomes the record's key, and picks the partition that Java's client would. " +
		"An event that a broker refuses for good, such as one too large, is rejected alone.",
}, build)

type options struct {
	kafka.Cluster
	Topic         *escape.Template `key:"kafka.topic" old:"topic" default:"default-flume-topic" help:"The topic, which may hold %{header} and time escapes."`
	AllowOverride bool             `key:"allowTopicOverride" default:"true" help:"Send an event that has the topic header to the topic named there."`
	TopicHeader   string           `key:"topicHeader" default:"topic" help:"The name of that header."`
	BatchSize     int              `key:"flumeBatchSize" alias:"kafka.flumeBatchSize" old:"batchSize" default:"100" min:"1" help:"The most events in one take. Takes that are at hand share one flush."`
	kafka.Placement
	TimestampHeader string                   `key:"timestampHeader" help:"A header with the record's time in milliseconds. Unset, that is the time of sending."`
	Headers         map[string]string        `key:"header.*" help:"header.NAME = KEY copies the event's header NAME to the record's header KEY."`
	FlumeFormat     bool                     `key:"useFlumeEventFormat" default:"false" help:"Write headers and body as an Avro record, in place of the body alone."`
	Acks            kafka.Acks               `key:"kafka.producer.acks" old:"requiredAcks" default:"1" oneof:"0 1 all -1" help:"Who must have a record before it counts as delivered: nobody, the leader, or all replicas in sync."`
	Producer        kafka.ProducerProperties `key:"kafka.producer"`
}

type sink struct {
	options
	connections *kafka.Connections
	producer    *kafka.Producer
	rollbacks   *atomic.Int64
}

func build(o options, env *flume.Env) (flume.Sink, error) {
	for _, unknown := range o.Topic.Unknown() {
		env.Config.Warnf("kafka.topic", "%s is not an escape, and expands to nothing", unknown)
	}
	if o.Topic.Constant() {
		name, _ := o.Topic.Expand(nil) // Without escapes it cannot fail.
		if err := kafka.CheckTopic(name); err != nil {
			env.Config.Errorf("kafka.topic", "%v", err)
		}
	}
	for _, origin := range env.Origins {
		o.warnOfLoops(env.Config, origin)
	}
	s := &sink{options: o, connections: kafka.NewConnections(env.Metrics)}
	s.rollbacks = env.Metrics.Counter("RollbackCount", "Writes that left events undelivered.")
	encoding := kafka.Encoding{Topic: s.topicOf, FlumeFormat: o.FlumeFormat, TimestampHeader: o.TimestampHeader, Headers: o.Headers}
	s.producer = kafka.NewProducer(o.Cluster, o.Producer, o.Acks, encoding, env, s.connections)
	return s, nil
}

func (s *sink) topicOf(headers flume.Headers) (string, error) {
	if topic, ok := headers.Get(s.TopicHeader); ok && s.AllowOverride {
		return topic, nil
	}
	return s.Topic.Expand(headers)
}

// warnOfLoops warns when a Kafka source's topic header decides where its events go.
// Between two clusters, with no kafka.topic, that is a mirror and as meant.
func (o options) warnOfLoops(keys flume.Config, origin flume.HeaderOrigin) {
	const fix = "set allowTopicOverride = false here, or setTopicHeader = false on the source"
	switch header := origin.Header; {
	case !o.AllowOverride, header != o.TopicHeader:
	case o.HasAny(origin.Servers):
		keys.Warnf("kafka.topic", "is overridden by the %q header of a Kafka source, which sends events back to the topic they came from, without end; %s", header, fix)
	case keys.Has("kafka.topic") || keys.Has("topic"):
		keys.Warnf("kafka.topic", "is overridden by the %q header of a Kafka source; if both use one cluster, events go back to the topic they came from; %s", header, fix)
	}
}

func (s *sink) Open(context.Context) error {
	s.connections.Publish()
	return nil
}

func (s *sink) Batching() flume.Batching {
	return flume.Batching{Size: s.BatchSize, Coalesce: true}
}

func (s *sink) Write(ctx context.Context, events []flume.Event) error {
	err := s.producer.Send(ctx, events, s.Placement)
	if err != nil {
		s.rollbacks.Add(1)
	}
	return err
}

func (s *sink) Close(context.Context) error {
	s.producer.Close()
	return nil
}
