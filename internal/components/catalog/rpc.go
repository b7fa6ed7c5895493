package catalog

import (
	avrosink "flume-agent/internal/components/sink/avro"
	thriftsink "flume-agent/internal/components/sink/thrift"
	avrosource "flume-agent/internal/components/source/avro"
	thriftsource "flume-agent/internal/components/source/thrift"
)

func init() {
	table.Sources = append(table.Sources, avrosource.Spec, thriftsource.Spec)
	table.Sinks = append(table.Sinks, avrosink.Spec, thriftsink.Spec)
}
