package catalog

import (
	kafkachannel "flume-agent/internal/components/channel/kafka"
	kafkasink "flume-agent/internal/components/sink/kafka"
	kafkasource "flume-agent/internal/components/source/kafka"
)

func init() {
	table.Sources = append(table.Sources, kafkasource.Spec)
	table.Channels = append(table.Channels, kafkachannel.Spec)
	table.Sinks = append(table.Sinks, kafkasink.Spec)
}
