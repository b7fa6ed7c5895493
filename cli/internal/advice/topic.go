package advice

import (
	"cmp"
	"slices"

	"flume-agent/internal/agent"
	"flume-agent/internal/components/sink/kafka"
	"flume-agent/internal/config"
)

// checkTopic warns of a Kafka sink whose events would go to a topic that nobody reads.
func checkTopic(flow agent.Flow) {
	const unset = "is not set, so %s to the topic default-flume-topic"
	sink := settingsOf(flow.Sink)
	switch {
	case !sink.is(kafka.Spec.Info), sink.Has("kafka.topic"), sink.Has("topic"), topicComesFromHeader(flow):
	case sink.isFalse("allowTopicOverride"):
		flow.Sink.Warnf("kafka.topic", unset, "every event goes")
	default:
		flow.Sink.Warnf("kafka.topic", unset, "events without a "+topicHeader(sink)+" header go")
	}
}

// topicComesFromHeader reports whether this agent gives all of a Kafka sink's events a topic.
func topicComesFromHeader(flow agent.Flow) bool {
	sink := settingsOf(flow.Sink)
	isUnsure := func(source config.Section) bool { return supplyOf(topicHeader(sink), source) != byAgent }
	return !sink.isFalse("allowTopicOverride") && len(flow.Sources) > 0 && !slices.ContainsFunc(flow.Sources, isUnsure)
}

func topicHeader(sink settings) string { return cmp.Or(sink.get("topicHeader"), "topic") }
