package advice

import (
	"cmp"
	"strings"

	"flume-agent/internal/agent"
	kafkachannel "flume-agent/internal/components/channel/kafka"
	"flume-agent/internal/components/sink/elasticsearch"
	"flume-agent/internal/components/sink/fileroll"
	"flume-agent/internal/components/sink/hdfs"
	"flume-agent/internal/components/sink/kafka"
	"flume-agent/internal/format/escape"
)

const timestampHeader = "timestamp"

// checkTimestamp warns of a sink that would reject events for want of a timestamp.
func checkTimestamp(flow agent.Flow) {
	key, clockKey := timedKey(flow)
	if key == "" {
		return
	}
	fix := "add a timestamp interceptor to the source"
	if clockKey != "" {
		fix += ", or set " + clockKey + " = true"
	}
	lacking, receiving := sourcesWith(never, timestampHeader, flow), sourcesWith(bySender, timestampHeader, flow)
	for _, keys := range flow.Channels {
		channel := settingsOf(keys)
		switch {
		case !channel.is(kafkachannel.Spec.Info):
		case channel.isFalse("parseAsFlumeEvent"):
			flow.Sink.Warnf(key, "has time escapes, but the Kafka channel %s keeps no timestamp header with parseAsFlumeEvent = false, "+
				"so its events will be rejected; %s", channel.Name(), cmp.Or(setTrue(clockKey), "set parseAsFlumeEvent = true"))
			return
		case len(flow.Sources) == 0:
			receiving = append(receiving, channel.Name())
		}
	}
	if len(lacking) > 0 {
		flow.Sink.Warnf(key, "has time escapes, but nothing sets a timestamp header on the events from %s, so they will be rejected; %s", strings.Join(lacking, ", "), fix)
	} else if len(receiving) > 0 {
		flow.Sink.Notef(key, "has time escapes, so whoever sends to %s must set the timestamp header; an event without it is rejected", strings.Join(receiving, ", "))
	} else if some := sourcesWith(partly, timestampHeader, flow); len(some) > 0 {
		flow.Sink.Notef(key, "has time escapes, so an event from %s is rejected if an interceptor's when or onError leaves it without a timestamp header; "+
			"a last timestamp interceptor with preserveExisting = true fills the gaps", strings.Join(some, ", "))
	}
}

func setTrue(key string) string {
	if key == "" {
		return ""
	}
	return "set " + key + " = true"
}

// timedKey returns the sink's key whose escapes need the timestamp header, if any, and the one that would have them use the clock.
func timedKey(flow agent.Flow) (key, clockKey string) {
	var templates []string
	sink := settingsOf(flow.Sink)
	switch {
	case sink.is(hdfs.Spec.Info):
		templates, clockKey = []string{"hdfs.path", "hdfs.filePrefix"}, "hdfs.useLocalTimeStamp"
	case sink.is(elasticsearch.Spec.Info):
		templates, clockKey = []string{"index", "indexName"}, "useLocalTimeStamp"
	case sink.is(kafka.Spec.Info) && !topicComesFromHeader(flow):
		templates = []string{"kafka.topic", "topic"}
	}
	if clockKey != "" && sink.isTrue(clockKey) {
		return "", ""
	}
	for _, key := range templates {
		if isTimed(sink.text(key)) {
			return key, clockKey
		}
	}
	return "", ""
}

func isTimed(pattern string) bool {
	template, err := escape.Compile(pattern)
	return err == nil && template.Timed()
}

// checkFolder warns of time escapes where Flume has never expanded them.
func checkFolder(flow agent.Flow) {
	if sink := settingsOf(flow.Sink); sink.is(fileroll.Spec.Info) && isTimed(sink.text("sink.directory")) {
		flow.Sink.Warnf("sink.directory", "is taken as written, since file_roll has no escapes; the hdfs sink has them, and takes a file:// path")
	}
}
