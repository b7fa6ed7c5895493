// Package kafka is the channel that queues events in a Kafka topic.
package kafka

import (
	"context"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/net/kafka"
	"flume-agent/internal/store/queue"
)

// Spec is the Kafka channel.
var Spec = flume.Define(flume.Info{
	Name:    "kafka",
	Aliases: []string{"org.apache.flume.channel.kafka.KafkaChannel"},
	Help: "Queues events in a Kafka topic, which other agents and programs may write and read too. " +
		"It needs no sink, or no source. An event that the brokers refuse for good, such as one too large, is dropped alone, logged and counted.",
}, build)

type options struct {
	kafka.Cluster
	Topic       string `key:"kafka.topic" old:"topic" default:"flume-channel" help:"The topic that holds the events."`
	FlumeFormat bool   `key:"parseAsFlumeEvent" default:"true" help:"Keep headers and body as an Avro record, as Flume does. With false a value is the body, and only the key header is kept."`
	kafka.Placement
	kafka.Group
	Reset               kafka.Reset              `key:"kafka.consumer.auto.offset.reset" default:"earliest" oneof:"earliest latest none" help:"Where to start in a partition if the group has no offset there, or one out of range."`
	ReadSmallest        *bool                    `key:"readSmallestOffset" help:"The outdated way to set auto.offset.reset: true for earliest, false for latest."`
	Acks                kafka.Acks               `key:"kafka.producer.acks" default:"all" oneof:"0 1 all -1" help:"Who must have a record before its put is accepted: nobody, the leader, or all replicas in sync."`
	TransactionCapacity int                      `key:"transactionCapacity" default:"10000" min:"1" help:"The most events in one take. It never refuses a put."`
	KeepAlive           time.Duration            `key:"keep-alive" default:"3" unit:"s" help:"How long a caller waits for room, or for stalled brokers, before it is refused."`
	Producer            kafka.ProducerProperties `key:"kafka.producer"`
	Consumer            kafka.ConsumerProperties `key:"kafka.consumer"`

	Capacity    flume.NoEffect `key:"capacity" help:"The topic's retention decides how much is kept."`
	PollTimeout flume.NoEffect `key:"kafka.pollTimeout" alias:"pollTimeout" help:"A take wakes as soon as there is an event."`
}

func (o options) reset(keys flume.Config) kafka.Reset {
	const key = "kafka.consumer.auto.offset.reset"
	switch {
	case o.ReadSmallest == nil:
	case keys.Has(key):
		keys.Warnf("readSmallestOffset", "is ignored, because %s is set too", keys.FullKey(key))
	default:
		if !*o.ReadSmallest {
			o.Reset = kafka.Latest
		}
		keys.Warnf("readSmallestOffset", "is an outdated spelling; write %s = %s", keys.FullKey(key), o.Reset)
	}
	return o.Reset
}

// channel is two halves that meet only in the brokers. Each connects when it
// is first used, so an agent without a sink never joins the group.
type channel struct {
	*putSide
	*takeSide
	connections *kafka.Connections
}

func build(o options, env *flume.Env) (queue.Channel, error) {
	if err := kafka.CheckTopic(o.Topic); err != nil {
		env.Config.Errorf("kafka.topic", "%v", err)
	}
	connections := kafka.NewConnections(env.Metrics)
	encoding := kafka.Encoding{Topic: func(flume.Headers) (string, error) { return o.Topic, nil }, FlumeFormat: o.FlumeFormat}
	subscription := kafka.Subscription{Topics: []string{o.Topic}, Group: o.Group, Reset: o.reset(env.Config)}
	producer := kafka.NewProducer(o.Cluster, o.Producer, o.Acks, encoding, env, connections)
	consumer := kafka.NewConsumer(o.Cluster, o.Consumer, subscription, env, connections)
	return &channel{newPutSide(producer, o, env), newTakeSide(consumer, o, env), connections}, nil
}

func (c *channel) Open(context.Context) error {
	c.connections.Publish()
	c.consumer.Publish()
	return nil
}

func (*channel) Log() queue.Log { return nil }

func (*channel) View() queue.View { return nil }

func (c *channel) Stats() queue.ChannelStats {
	return queue.ChannelStats{
		Held:     int(c.unsent.Load()) + c.consumer.Lag(),
		Capacity: c.room.Limits().Capacity, Durable: true, Shared: true,
	}
}

// Backlog's bytes are those on their way to the brokers, since a consumer is not told the size of its lag.
func (c *channel) Backlog() queue.Backlog {
	return queue.Backlog{Bytes: int64(c.room.Used().Bytes), Oldest: c.putSide.oldest().Earlier(c.takeSide.oldest())}
}

func (c *channel) Close(context.Context) error {
	c.putSide.close()
	c.takeSide.close()
	return nil
}

// Resize leaves every change to a new instance, which loses nothing: the queue is in the brokers.
func (*channel) Resize(queue.Channel) bool { return false }
