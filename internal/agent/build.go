package agent

import (
	"context"
	"slices"
	"strings"

	"go.uber.org/zap"

	"flume-agent/internal/components"
	"flume-agent/internal/config"
	"flume-agent/internal/logging"
	"flume-agent/internal/metrics"
)

// Plan checks documents and builds their components, opening none. The plan is nil if the report has errors.
func (a *Agent) Plan(ctx context.Context, documents []config.Document) (*Plan, *config.Report) {
	report := config.NewReport()
	root, ok := config.Load(documents, a.options.Name, a.options.System, report)
	if !ok {
		return nil, report
	}
	b := builder{agent: a, root: root, plan: &Plan{Agent: root.Name()}}
	b.applyFilters(ctx)
	b.build()
	root.WarnUnknown()
	if report.Count(config.Error) > 0 {
		return nil, report
	}
	return b.plan, report
}

// builder turns an agent's keys into a plan. It goes on after an error, to report them all.
type builder struct {
	agent *Agent
	root  config.Section
	plan  *Plan
	// channels names those that are configured, whether or not they build.
	channels []string
}

func (b *builder) env(keys config.Section) components.Env {
	o := b.agent.options
	return components.Env{
		Agent: b.plan.Agent, Name: keys.Name(), Config: keys, System: o.System,
		Log: o.Log, Metrics: metrics.NewSet(), Catalog: o.Catalog,
	}
}

func (b *builder) applyFilters(ctx context.Context) {
	var filters []string
	for _, keys := range b.root.Members("configfilters") {
		filters = append(filters, keys.Name())
		if filter, ok := buildPart(b.agent.options.Catalog.ConfigFilters, b.env(keys), keys, ""); ok {
			b.root.ApplyFilter(ctx, keys.Name(), filter)
		}
	}
	b.root.WarnUnfiltered(filters)
	b.plan.Secrets = b.root.Secrets()
}

func (b *builder) build() {
	channels := b.root.Members("channels")
	for _, keys := range channels {
		b.channels = append(b.channels, keys.Name())
	}
	if len(channels) == 0 {
		b.root.Errorf("channels", "the agent has no channel")
	}
	sources, sinks := b.wireSources(), b.wireSinks()
	for _, keys := range channels {
		b.buildChannel(keys, sources, sinks)
	}
	for _, wiring := range sources {
		b.buildSource(wiring)
	}
	for _, wiring := range sinks {
		b.buildSink(wiring)
	}
	b.buildGroups(sinks)
}

func (b *builder) buildChannel(keys config.Section, sources []sourceWiring, sinks []sinkWiring) {
	name, env := keys.Name(), b.env(keys)
	env.Drained = slices.ContainsFunc(sinks, func(s sinkWiring) bool { return s.channel == name })
	env.Fed = slices.ContainsFunc(sources, func(s sourceWiring) bool { return slices.Contains(s.channels, name) }) ||
		slices.ContainsFunc(sinks, func(s sinkWiring) bool { return s.deadLetter == name })
	channel := newBlueprint(b.agent, Channel, b.agent.options.Catalog.Channels, env)
	if channel == nil {
		return
	}
	if !env.Drained && !channel.checked.Stats().Shared {
		keys.Warnf("", "no sink drains this channel, so it will fill up")
	}
	b.plan.channels = append(b.plan.channels, channel)
}

func (b *builder) buildSource(wiring sourceWiring) {
	catalog, env := b.agent.options.Catalog, b.env(wiring.keys)
	env.Channels = wiring.channels
	source := &sourcePlan{blueprint: newBlueprint(b.agent, Source, catalog.Sources, env)}
	if source.blueprint != nil {
		env = source.env
	}
	for _, keys := range wiring.keys.Members("interceptors") {
		if interceptor, ok := buildPart(catalog.Interceptors, env, keys, ""); ok {
			source.interceptors = append(source.interceptors, interceptor)
		}
	}
	source.selector, _ = buildPart(catalog.Selectors, env, wiring.keys.Sub("selector"), "replicating")
	if source.blueprint != nil {
		b.plan.sources = append(b.plan.sources, source)
	}
}

func (b *builder) buildSink(wiring sinkWiring) {
	env := b.env(wiring.keys)
	if channel := find(b.plan.channels, wiring.channel); channel != nil {
		env.Durable = channel.checked.Stats().Durable
	}
	sink := newBlueprint(b.agent, Sink, b.agent.options.Catalog.Sinks, env)
	if sink == nil {
		return
	}
	if reviewer, ok := sink.checked.(components.Reviewer); ok {
		for _, source := range b.plan.sources {
			if slices.Contains(source.env.Channels, wiring.channel) {
				reviewer.Review(source.checked, source.interceptors)
			}
		}
	}
	b.plan.sinks = append(b.plan.sinks, &sinkPlan{sink, wiring.channel, wiring.deadLetter})
}

// newBlueprint builds a source, channel or sink. It returns nil after reporting why it cannot.
func newBlueprint[T components.Lifecycle](a *Agent, kind Kind, specs components.Specs[T], env components.Env) *blueprint[T] {
	spec, ok := findSpec(specs, env.Config, "")
	if !ok {
		return nil
	}
	station := a.station(ID{kind, env.Name, spec.Name})
	env.Log, env.Metrics = station.log, station.metrics
	first := env
	checked, ok := spec.Build(&first)
	if !ok {
		return nil
	}
	return &blueprint[T]{station: station, spec: spec, env: env, checked: checked}
}

// station returns that of the running component with this id, so that its counters go on, or else a new one.
func (a *Agent) station(id ID) *station {
	for _, c := range a.Status().Components {
		if c.ID == id {
			return c.station
		}
	}
	log := a.options.Log.With(zap.String(strings.ToLower(string(id.Kind)), id.Name))
	return &station{ID: id, metrics: metrics.NewSet(), log: logging.Throttle(log)}
}

// buildPart builds an interceptor, selector or config filter.
func buildPart[T any](specs components.Specs[T], env components.Env, keys config.Section, defaultType string) (part T, ok bool) {
	spec, ok := findSpec(specs, keys, defaultType)
	if !ok {
		return part, false
	}
	env.Config = keys
	return spec.Build(&env)
}

func findSpec[T any](specs components.Specs[T], keys config.Section, defaultType string) (components.Spec[T], bool) {
	name := keys.Sub("type").Value()
	if name == "" {
		name = defaultType
	}
	spec, err := specs.Find(name)
	switch {
	case name == "":
		keys.Errorf("type", "is required and not set")
	case err != nil:
		keys.Errorf("type", "%v", err)
	default:
		return spec, true
	}
	keys.Skip()
	return spec, false
}
