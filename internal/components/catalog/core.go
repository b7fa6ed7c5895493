package catalog

import (
	"flume-agent/internal/components/channel/memory"
	"flume-agent/internal/components/configfilter"
	"flume-agent/internal/components/selector"
	"flume-agent/internal/components/sink/logger"
	"flume-agent/internal/components/sink/null"
	"flume-agent/internal/components/source/seq"
	"flume-agent/internal/components/source/stress"
)

func init() {
	table.Sources = append(table.Sources, seq.Spec, stress.Spec)
	table.Channels = append(table.Channels, memory.Spec)
	table.Sinks = append(table.Sinks, logger.Spec, null.Spec)
	table.Selectors = append(table.Selectors, selector.Replicating, selector.Multiplexing, selector.LoadBalancing)
	table.ConfigFilters = append(table.ConfigFilters, configfilter.Env, configfilter.External)
}
