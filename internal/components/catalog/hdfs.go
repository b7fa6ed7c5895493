package catalog

import (
	"flume-agent/internal/components/serializer"
	"flume-agent/internal/components/sink/fileroll"
)

func init() {
	table.Sinks = append(table.Sinks, fileroll.Spec)
	table.Serializers = append(table.Serializers, serializer.Text, serializer.HeaderAndText, serializer.AvroEvent)
}
