// Package catalog is the one table of every component type.
package catalog

import (
	"flume-agent/flume"
	"flume-agent/internal/components/channel/file"
	kafkachannel "flume-agent/internal/components/channel/kafka"
	"flume-agent/internal/components/channel/memory"
	"flume-agent/internal/components/channel/spillable"
	"flume-agent/internal/components/configfilter"
	"flume-agent/internal/components/interceptor"
	"flume-agent/internal/components/selector"
	"flume-agent/internal/components/serializer"
	avrosink "flume-agent/internal/components/sink/avro"
	"flume-agent/internal/components/sink/elasticsearch"
	"flume-agent/internal/components/sink/fileroll"
	"flume-agent/internal/components/sink/hdfs"
	httpsink "flume-agent/internal/components/sink/http"
	kafkasink "flume-agent/internal/components/sink/kafka"
	"flume-agent/internal/components/sink/logger"
	"flume-agent/internal/components/sink/null"
	otlpsink "flume-agent/internal/components/sink/otlp"
	thriftsink "flume-agent/internal/components/sink/thrift"
	"flume-agent/internal/components/sink/xmlfeed"
	avrosource "flume-agent/internal/components/source/avro"
	"flume-agent/internal/components/source/exec"
	httpsource "flume-agent/internal/components/source/http"
	"flume-agent/internal/components/source/journald"
	kafkasource "flume-agent/internal/components/source/kafka"
	"flume-agent/internal/components/source/netcat"
	otlpsource "flume-agent/internal/components/source/otlp"
	"flume-agent/internal/components/source/seq"
	"flume-agent/internal/components/source/spooldir"
	"flume-agent/internal/components/source/stress"
	"flume-agent/internal/components/source/syslog"
	"flume-agent/internal/components/source/taildir"
	thriftsource "flume-agent/internal/components/source/thrift"
	"flume-agent/internal/components/source/traversal"
	"flume-agent/internal/java/plugin"
	"flume-agent/internal/java/plugin/jvm"
)

// All returns every type. Java classes run in the JVM of java.
func All(java *jvm.Host) []flume.Type {
	builtIn := []flume.Type{
		// Sources
		avrosource.Spec,
		thriftsource.Spec,
		taildir.Spec,
		spooldir.Spec(java),
		netcat.Spec,
		netcat.UDPSpec,
		exec.Spec,
		journald.Spec,
		httpsource.Spec(java),
		otlpsource.Spec,
		syslog.TCPSpec,
		syslog.MultiportSpec,
		syslog.UDPSpec,
		kafkasource.Spec,
		traversal.Spec,
		seq.Spec,
		stress.Spec,

		// Channels
		memory.Spec,
		file.Spec,
		spillable.Spec,
		kafkachannel.Spec,

		// Sinks
		avrosink.Spec,
		thriftsink.Spec,
		fileroll.Spec,
		hdfs.Spec,
		kafkasink.Spec,
		httpsink.Spec,
		otlpsink.Spec,
		elasticsearch.Spec,
		xmlfeed.Spec,
		logger.Spec,
		null.Spec,

		// Interceptors
		interceptor.Timestamp,
		interceptor.Host,
		interceptor.Static,
		interceptor.UUID,
		interceptor.RemoveHeader,
		interceptor.RegexFilter,
		interceptor.RegexExtractor,
		interceptor.SearchReplace,
		interceptor.Parse,
		interceptor.JSON,
		interceptor.Expr,
		interceptor.Redact,
		interceptor.Sample,

		// Selectors
		selector.Replicating,
		selector.Multiplexing,
		selector.LoadBalancing,

		// Serializers
		serializer.Text,
		serializer.HeaderAndText,
		serializer.JSON,
		serializer.AvroEvent,
		serializer.AvroDatum,

		// Config filters
		configfilter.Env,
		configfilter.External,
	}
	return discreet(append(builtIn, plugin.Types(java, builtIn)...))
}

// discreet vouches for the interceptors among types: it is a rule of this project that their errors quote no event.
func discreet(types []flume.Type) []flume.Type {
	for i, t := range types {
		if spec, ok := t.(flume.Spec[flume.Interceptor]); ok {
			spec.Discreet = true
			types[i] = spec
		}
	}
	return types
}
