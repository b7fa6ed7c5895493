package agent

import (
	"slices"

	"flume-agent/flume"
	"flume-agent/internal/config"
)

// Outline is the keys of the components that built, and how events pass between them.
type Outline struct {
	Sources, Channels []config.Section
	Flows             []Flow
}

// Flow is the keys of a sink, and of all that its events can come from.
type Flow struct {
	Sink config.Section
	// Channels is the sink's own, and those whose dead letters reach it.
	Channels []config.Section
	Sources  []config.Section
}

// advise lets Options.Advise add to the report.
func (b *builder) advise(report *config.Report) {
	o := b.agent.options
	if o.Advise == nil {
		return
	}
	var sinks []sinkWiring
	for _, sink := range b.plan.sinks {
		sinks = append(sinks, sinkWiring{sink.keys, sink.channel, sink.deadLetter})
	}
	var outline Outline
	for _, source := range b.plan.sources {
		outline.Sources = append(outline.Sources, source.keys)
	}
	for _, channel := range b.plan.channels {
		outline.Channels = append(outline.Channels, channel.keys)
	}
	for _, sink := range sinks {
		reachesSink := func(channel string) bool { return leadsTo(sinks, channel, sink.channel, nil) }
		outline.Flows = append(outline.Flows, b.plan.flow(sink.keys, reachesSink))
	}
	o.Advise(o.System, outline, report)
}

func (p *Plan) flow(sink config.Section, reachesSink func(channel string) bool) Flow {
	flow := Flow{Sink: sink}
	for _, channel := range p.channels {
		if reachesSink(channel.name()) {
			flow.Channels = append(flow.Channels, channel.keys)
		}
	}
	leadsToSink := func(route flume.Route) bool {
		return slices.ContainsFunc(slices.Concat(route.Required, route.Optional), reachesSink)
	}
	for _, source := range p.sources {
		if slices.ContainsFunc(source.routes, leadsToSink) {
			flow.Sources = append(flow.Sources, source.keys)
		}
	}
	return flow
}
