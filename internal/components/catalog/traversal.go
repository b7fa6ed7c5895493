package catalog

import (
	"flume-agent/internal/components/sink/elasticsearch"
	"flume-agent/internal/components/sink/xmlfeed"
	"flume-agent/internal/components/source/traversal"
)

func init() {
	table.Sources = append(table.Sources, traversal.Spec)
	table.Sinks = append(table.Sinks, elasticsearch.Spec, xmlfeed.Spec)
}
