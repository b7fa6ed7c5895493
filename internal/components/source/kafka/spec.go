// Package kafka is the source that reads Kafka topics.
package kafka

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/java/javaregex"
	"flume-agent/internal/net/kafka"
)

// Spec is the Kafka source.
var Spec = flume.Define(flume.Info{
	Name:    "kafka",
	Aliases: []string{"org.apache.flume.source.kafka.KafkaSource"},
	Help: "Reads Kafka topics, as a member of a consumer group or from fixed partitions. " +
		"An offset is committed only once its event is safe, so a crash loses nothing, even with a memory channel.",
	Replayable: true,
}, build)

type options struct {
	kafka.Cluster
	Topics     []string           `key:"kafka.topics" old:"topic" sep:"," help:"The topics to read, with commas between them."`
	Pattern    *javaregex.Pattern `key:"kafka.topics.regex" help:"Read every topic whose whole name matches, in place of kafka.topics."`
	Partitions fixedPartitions    `key:"kafka.partitions" help:"Read just these partitions, as topic:0,1 other:2, without joining the group. Offsets are still kept under its name."`
	kafka.Group
	Reset          kafka.Reset              `key:"kafka.consumer.auto.offset.reset" default:"latest" oneof:"earliest latest none" help:"Where to start in a partition if the group has no offset there, or one out of range."`
	BatchSize      int                      `key:"batchSize" default:"1000" min:"1" help:"The most events in one put."`
	BatchDuration  time.Duration            `key:"batchDurationMillis" default:"1000" unit:"ms" help:"The longest that a record is held back; it caps fetch.max.wait.ms. A batch never waits to be filled."`
	FlumeFormat    bool                     `key:"useFlumeEventFormat" default:"false" help:"Read each value as an Avro record of headers and body, as the Kafka sink and channel can write them."`
	SetTopicHeader bool                     `key:"setTopicHeader" default:"true" help:"Put the record's topic into a header."`
	TopicHeader    string                   `key:"topicHeader" default:"topic" help:"The name of that header."`
	Headers        map[string]string        `key:"header.*" help:"header.NAME = KEY copies the record's header KEY to the event's header NAME."`
	Consumer       kafka.ConsumerProperties `key:"kafka.consumer"`

	BackoffIncrement flume.NoEffect `key:"backoffSleepIncrement" help:"The source waits on the brokers, and never sleeps."`
	MaxBackoff       flume.NoEffect `key:"maxBackoffSleep" help:"The source waits on the brokers, and never sleeps."`
}

func build(o options, env *flume.Env) (flume.Source, error) {
	o.checkTopics(env.Config)
	env.Guarantee = flume.Guarantee{ExactlyOnce: true, Note: "while the source keeps its partitions"}
	if o.SetTopicHeader {
		env.Origins = []flume.HeaderOrigin{{Header: o.TopicHeader, Servers: o.Servers()}}
	} else {
		o.TopicHeader = ""
	}
	o.Consumer.FetchMaxWait = min(o.Consumer.FetchMaxWait, o.BatchDuration)
	subscription := kafka.Subscription{Fixed: o.Partitions, Pattern: o.Pattern, Topics: o.Topics, Group: o.Group, Reset: o.Reset, Resume: true}
	decoding := kafka.Decoding{FlumeFormat: o.FlumeFormat, Provenance: true, TopicHeader: o.TopicHeader, Headers: o.Headers}
	connections := kafka.NewConnections(env.Metrics)
	consumer := kafka.NewConsumer(o.Cluster, o.Consumer, subscription, env, connections)
	consumer.CountEmptyPolls(o.BatchDuration)
	return &source{
		env: env, batchSize: o.BatchSize, connections: connections,
		consumer: consumer, decoder: kafka.NewDecoder(decoding, env),
	}, nil
}

func (o options) checkTopics(keys flume.Config) {
	switch {
	case o.Partitions != nil && (o.Pattern != nil || o.Topics != nil):
		keys.Errorf("kafka.partitions", "cannot be combined with kafka.topics or kafka.topics.regex")
	case o.Pattern != nil && o.Topics != nil:
		keys.Warnf("kafka.topics", "is ignored, because kafka.topics.regex is set too")
	case o.Partitions == nil && o.Pattern == nil && o.Topics == nil:
		keys.Errorf("kafka.topics", "is required, unless kafka.topics.regex or kafka.partitions is set")
	default:
		for _, topic := range o.Topics {
			if err := kafka.CheckTopic(topic); err != nil {
				keys.Errorf("kafka.topics", "%v; separate several with commas", err)
			}
		}
	}
}

// fixedPartitions is the value of kafka.partitions.
type fixedPartitions []kafka.PartitionID

func (f *fixedPartitions) UnmarshalText(text []byte) error {
	var topic string
	for item := range strings.FieldsSeq(strings.ReplaceAll(string(text), ",", " ")) {
		digits := item
		if name, rest, ok := strings.Cut(item, ":"); ok {
			if err := kafka.CheckTopic(name); err != nil {
				return err
			}
			topic, digits = name, rest
		}
		number, err := strconv.ParseUint(digits, 10, 31)
		if err != nil || topic == "" {
			return fmt.Errorf("%q does not fit the form topic:0,1 other:2", item)
		}
		if id := (kafka.PartitionID{Topic: topic, Number: int32(number)}); !slices.Contains(*f, id) {
			*f = append(*f, id)
		}
	}
	return nil
}
