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
	"flume-agent/internal/routine"
)

// Plan checks documents and builds their components, opening none. The plan is nil if the report has errors.
func (a *Agent) Plan(ctx context.Context, documents []config.Document) (*Plan, *config.Report) {
	report := config.NewReport()
	root, ok := config.Load(documents, a.options.Name, a.options.System, report)
	if !ok {
		return nil, report
	}
	b := builder{agent: a, root: root, plan: &Plan{Agent: root.Name()}}
	err := routine.Guard(func() error {
		b.applyFilters(ctx)
		b.build()
		root.WarnUnknown()
		return nil
	})
	if err != nil {
		routine.LogPanic(a.options.Log, err)
		root.Fail(err)
	}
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
	b.plan.depths = deadLetterDepths(sinks)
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
	channel := newFactory(b.agent, Channel, b.agent.options.Catalog.Channels, env)
	if channel == nil {
		return
	}
	if !env.Drained && !channel.checked.component.Stats().Shared {
		keys.Warnf("", "no sink drains this channel, so it will fill up")
	}
	b.plan.channels = append(b.plan.channels, channel)
}

func (b *builder) buildSource(wiring sourceWiring) {
	catalog, env := b.agent.options.Catalog, b.env(wiring.keys)
	env.Channels = wiring.channels
	source := &sourcePlan{factory: newFactory(b.agent, Source, catalog.Sources, env), channels: reservationOrder(wiring.channels, b.plan.depths)}
	if source.factory != nil {
		env = source.env
	}
	for _, keys := range wiring.keys.Members("interceptors") {
		if interceptor, ok := buildPart(catalog.Interceptors, env, keys, ""); ok {
			source.interceptors = append(source.interceptors, interceptor)
		}
	}
	if selector, ok := buildPart(catalog.Selectors, env, wiring.keys.Sub("selector"), "replicating"); ok {
		source.selector, source.routes = selector, selector.Routes()
	}
	if source.factory != nil {
		b.plan.sources = append(b.plan.sources, source)
	}
}

func (b *builder) buildSink(wiring sinkWiring) {
	env := b.env(wiring.keys)
	if channel := find(b.plan.channels, wiring.channel); channel != nil {
		env.Durable = channel.checked.component.Stats().Durable
	}
	sink := newFactory(b.agent, Sink, b.agent.options.Catalog.Sinks, env)
	if sink == nil {
		return
	}
	if reviewer, ok := sink.checked.component.(components.Reviewer); ok {
		for _, source := range b.plan.sources {
			if slices.Contains(source.env.Channels, wiring.channel) {
				reviewer.Review(source.checked.component, source.interceptors)
			}
		}
	}
	b.plan.sinks = append(b.plan.sinks, &sinkPlan{sink, wiring.channel, wiring.deadLetter, sink.checked.component.Batching()})
}

// newFactory builds a source, channel or sink. It returns nil after reporting why it cannot.
func newFactory[T components.Lifecycle](a *Agent, kind Kind, specs components.Specs[T], env components.Env) *factory[T] {
	spec, ok := findSpec(specs, env.Config, "")
	if !ok {
		return nil
	}
	f := &factory[T]{common: a.common(ID{kind, env.Name, spec.Name}), spec: spec, env: env}
	f.env.Log, f.env.Metrics = f.log, f.metrics
	if f.checked, ok = f.build(env.Config); !ok {
		return nil
	}
	return f
}

// common returns that of the running component with this id, so that its counters go on, or else a new one.
func (a *Agent) common(id ID) *common {
	for _, c := range a.Status().Components {
		if c.ID == id {
			return c.common
		}
	}
	log := a.options.Log.With(zap.String(strings.ToLower(string(id.Kind)), id.Name))
	return &common{ID: id, metrics: a.metrics.Child(), log: logging.Throttle(log)}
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
