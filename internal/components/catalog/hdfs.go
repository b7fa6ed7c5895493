package catalog

import (
	"flume-agent/internal/components/serializer"
	"flume-agent/internal/components/sink/fileroll"
	"flume-agent/internal/components/sink/hdfs"
)

func init() {
	table.Sinks = append(table.Sinks, fileroll.Spec, hdfs.Spec)
	table.Serializers = append(table.Serializers, serializer.Text, serializer.HeaderAndText, serializer.AvroEvent, serializer.AvroDatum)
}
