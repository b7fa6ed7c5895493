package advice

import (
	"cmp"
	"slices"
	"strings"

	"flume-agent/flume"
	"flume-agent/internal/agent"
	"flume-agent/internal/components/catalog"
	"flume-agent/internal/components/interceptor"
	"flume-agent/internal/components/source/avro"
	"flume-agent/internal/components/source/exec"
	"flume-agent/internal/components/source/http"
	"flume-agent/internal/components/source/journald"
	"flume-agent/internal/components/source/kafka"
	"flume-agent/internal/components/source/netcat"
	"flume-agent/internal/components/source/otlp"
	"flume-agent/internal/components/source/seq"
	"flume-agent/internal/components/source/spooldir"
	"flume-agent/internal/components/source/stress"
	"flume-agent/internal/components/source/syslog"
	"flume-agent/internal/components/source/taildir"
	"flume-agent/internal/components/source/thrift"
	"flume-agent/internal/components/source/traversal"
	"flume-agent/internal/config"
	"flume-agent/internal/config/registry"
)

// supply is how events get a header, from the least sure to the most.
type supply int

const (
	never supply = iota
	// partly is a header that an interceptor sets on some events only, because of its when or onError key.
	partly
	// bySender is a header that the events have if whoever sends them sets it.
	bySender
	// unknown is the answer for a Java class or a type from another module.
	unknown
	byAgent
)

// supplyOf says how a source's events have a header once they are past its interceptors.
func supplyOf(header string, keys config.Section) supply {
	source := settingsOf(keys)
	result := sourceSupply(header, source)
	for _, keys := range source.Members("interceptors") {
		result = limitedSupply(header, settings{keys}, source, result)
	}
	return result
}

// limitedSupply is interceptorSupply with regard to the events that pass an interceptor unchanged.
func limitedSupply(header string, s, source settings, before supply) supply {
	after, when := interceptorSupply(header, s, before), s.text("when")
	// A selector that goes by the tag sends those events elsewhere.
	tagged := s.tags() && source.get("selector.header") != agent.ErrorHeader
	switch {
	case after == before, after == unknown:
		return after
	case strings.Contains(when, header):
		return unknown // It may well choose just the events that lack the header.
	case after == never && when != "":
		return partly
	case after != never && (when != "" || tagged):
		return max(before, partly)
	default:
		return after
	}
}

// tags reports whether an interceptor can fail on an event, and then tags it.
func (s settings) tags() bool {
	specs := registry.Of[flume.Interceptor](catalog.All(nil))
	i := slices.IndexFunc(specs, func(spec flume.Spec[flume.Interceptor]) bool { return s.is(spec.Info) })
	return i >= 0 && strings.EqualFold(cmp.Or(s.get("onError"), specs[i].OnError), "tag") &&
		!s.is(interceptor.Timestamp.Info, interceptor.Static.Info, interceptor.Host.Info)
}

func sourceSupply(header string, s settings) supply {
	switch {
	case s.is(avro.Spec.Info, thrift.Spec.Info):
		return bySender
	case s.is(http.Info):
		if strings.EqualFold(s.get("handler"), "lines") {
			return never
		}
		if isOwnClass(s.get("handler"), "json", "blob") {
			return unknown
		}
		return bySender
	case s.is(otlp.Spec.Info):
		return setIf(header == timestampHeader, bySender)
	case s.is(kafka.Spec.Info):
		if header == timestampHeader || s.Has("header."+header) || !s.isFalse("setTopicHeader") && header == cmp.Or(s.get("topicHeader"), "topic") {
			return byAgent
		}
		return bySender
	case s.is(syslog.TCPSpec.Info, syslog.UDPSpec.Info, syslog.MultiportSpec.Info, traversal.Spec.Info):
		return setIf(header == timestampHeader, never)
	case s.is(taildir.Spec.Info) && strings.EqualFold(s.get("format"), "container") && taildir.IsContainerHeader(header):
		return byAgent
	case s.is(journald.Spec.Info):
		return setIf(slices.Contains([]string{timestampHeader, "host", "unit", "priority", "identifier"}, header), never)
	case s.is(taildir.Spec.Info):
		return setIf(slices.ContainsFunc(s.Names("filegroups"), func(group string) bool { return s.Has("headers." + group + "." + header) }), never)
	case s.is(spooldir.Info):
		if isOwnClass(s.get("deserializer"), "line", "avro", "blob") {
			return unknown
		}
		return setIf(s.get("fileHeaderKey") == header || s.get("basenameHeaderKey") == header, never)
	case s.is(exec.Spec.Info, netcat.Spec.Info, netcat.UDPSpec.Info, seq.Spec.Info, stress.Spec.Info):
		return never
	default:
		return unknown
	}
}

func interceptorSupply(header string, s settings, before supply) supply {
	switch {
	case s.is(interceptor.Timestamp.Info):
		return setIf(cmp.Or(s.get("headerName"), timestampHeader) == header, before)
	case s.is(interceptor.Static.Info):
		return setIf(s.get("key") == header, before)
	case s.is(interceptor.Host.Info):
		return setIf(s.get("hostHeader") == header, before)
	case s.is(interceptor.Parse.Info) && header == timestampHeader && strings.EqualFold(s.get("format"), "access"):
		return byAgent
	case s.is(interceptor.Parse.Info, interceptor.JSON.Info, interceptor.Expr.Info):
		return setIf(s.Has("headers."+header) || header == timestampHeader && s.Has("timestamp"), before)
	case s.is(interceptor.RegexExtractor.Info):
		return setIf(slices.ContainsFunc(s.Names("serializers"), func(name string) bool { return s.get("serializers."+name+".name") == header }), before)
	case s.is(interceptor.RemoveHeader.Info):
		if interceptor.Removes(s.View(), header) {
			return never
		}
		return before
	case s.is(interceptor.UUID.Info, interceptor.RegexFilter.Info, interceptor.SearchReplace.Info, interceptor.Redact.Info, interceptor.Sample.Info):
		return before
	default:
		return max(before, unknown)
	}
}

// isOwnClass reports whether name is a Java class that is not one of Flume's.
func isOwnClass(name string, builtIn ...string) bool {
	return registry.MayBeJava(name, builtIn) && !strings.HasPrefix(name, "org.apache.flume.")
}

func setIf(sets bool, otherwise supply) supply {
	if sets {
		return byAgent
	}
	return otherwise
}

func sourcesWith(wanted supply, header string, flow agent.Flow) (names []string) {
	for _, source := range flow.Sources {
		if supplyOf(header, source) == wanted {
			names = append(names, source.Name())
		}
	}
	return names
}
