package agent

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/config"
	"flume-agent/internal/config/registry"
	"flume-agent/internal/observe/logging"
	"flume-agent/internal/observe/metrics"
	"flume-agent/internal/observe/status"
	"flume-agent/internal/routine"
	"flume-agent/internal/store/queue"
)

// Plan checks documents and builds their components, opening none. The plan is nil if the report has errors.
func (a *Agent) Plan(ctx context.Context, documents []config.Document) (*Plan, *config.Report) {
	report := config.NewReport()
	root, ok := config.Load(documents, a.options.Name, a.options.System, report)
	if !ok {
		return nil, report
	}
	b := newBuilder(a, root)
	b.guard(func() {
		b.applyFilters(ctx)
		b.build()
		root.WarnUnknown()
		b.advise(report)
	})
	if report.Count(config.Error) > 0 {
		return nil, report
	}
	for _, d := range report.Diagnostics() {
		if d.Severity == config.Warning {
			b.plan.warnings = append(b.plan.warnings, d.String())
		}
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
	// origins is what is known of the headers of the events in each channel.
	origins map[string][]flume.HeaderOrigin
}

func newBuilder(a *Agent, root config.Section) *builder {
	return &builder{agent: a, root: root, plan: &Plan{Agent: root.Name()}, origins: map[string][]flume.HeaderOrigin{}}
}

// guard reports a panic in build as an error of the config.
func (b *builder) guard(build func()) {
	if err := routine.Guard(func() error { build(); return nil }); err != nil {
		routine.LogPanic(b.agent.options.Log, err)
		b.root.Fail(err)
	}
}

func (b *builder) env(keys config.Section) flume.Env {
	o := b.agent.options
	return flume.Env{
		Agent: b.plan.Agent, Name: keys.Name(), System: o.System,
		Log: o.Log, Metrics: metrics.NewSet(),
	}
}

func (b *builder) applyFilters(ctx context.Context) {
	var filters []string
	for _, keys := range b.root.Members("configfilters") {
		filters = append(filters, keys.Name())
		if filter, ok := buildPlain[config.Filter](b, keys, ""); ok {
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
		b.buildSink(wiring, sinks)
	}
	b.buildGroups(sinks)
}

func (b *builder) buildChannel(keys config.Section, sources []sourceWiring, sinks []sinkWiring) {
	name := keys.Name()
	channel := &channelPlan{
		factory: newComponent[queue.Channel](b, status.Channel, keys, b.env(keys)),
		drained: slices.ContainsFunc(sinks, func(s sinkWiring) bool { return s.channel == name }),
		fed: slices.ContainsFunc(sources, func(s sourceWiring) bool { return slices.Contains(s.channels, name) }) ||
			slices.ContainsFunc(sinks, func(s sinkWiring) bool { return s.deadLetter == name }),
	}
	if channel.factory == nil {
		return
	}
	if !channel.drained && !channel.checked.component.Stats().Shared {
		keys.Warnf("", "no sink drains this channel, so it will fill up")
	}
	b.plan.channels = append(b.plan.channels, channel)
}

func (b *builder) buildSource(wiring sourceWiring) {
	env := b.env(wiring.keys)
	env.Channels = wiring.channels
	source := &sourcePlan{
		factory: newComponent[flume.Source](b, status.Source, wiring.keys, env), channels: reservationOrder(wiring.channels, b.plan.depths),
	}
	// The parts of a source that does not build are checked all the same.
	shared := b.telemetry(status.ID{Kind: status.Source, Name: env.Name})
	if source.factory != nil {
		shared, env.Origins = source.telemetry, source.checked.env.Origins
	}
	b.buildParts(source, shared, wiring, env)
	if source.factory != nil {
		b.plan.sources = append(b.plan.sources, source)
	}
}

// buildParts gives a source its interceptors and its selector.
func (b *builder) buildParts(source *sourcePlan, shared *telemetry, wiring sourceWiring, env flume.Env) {
	interceptors := wiring.keys.Members("interceptors")
	env.Confidential = slices.ContainsFunc(interceptors, b.redacts)
	for _, keys := range interceptors {
		i := &interceptorPlan{
			factory:  newPart[flume.Interceptor](b, shared, keys, env, ""),
			failures: shared.Metrics.Counter("InterceptorFailCount", "Events that an interceptor failed on."),
		}
		if keys.Decode(&i.interceptorOptions) && i.factory != nil {
			i.OnError = cmp.Or(i.OnError, i.spec.OnError, "pass")
			if !slices.Contains([]string{"pass", "drop", "tag", "retry"}, i.OnError) {
				keys.Errorf("onError", "the type's default is %q, which is not one of pass, drop, tag, retry", i.OnError)
			}
			i.when = readWhen(keys, i.spec)
			source.interceptors, env.Origins = append(source.interceptors, i), i.checked.env.Origins
		}
	}
	env.Confidential = false
	source.selector = newPart[flume.Selector](b, shared, wiring.keys.Sub("selector"), env, "replicating")
	if source.selector != nil {
		source.routes = source.selector.checked.component.Routes()
		checkRoutes(source.routes, wiring)
	}
	for _, channel := range wiring.channels {
		b.origins[channel] = append(b.origins[channel], env.Origins...)
	}
}

func (b *builder) redacts(interceptor config.Section) bool {
	spec, err := registry.Find[flume.Interceptor](b.agent.options.Types, interceptor.Reporting(config.NewReport()).Sub("type").Value())
	return err == nil && spec.Redacts
}

func checkRoutes(routes []flume.Route, source sourceWiring) {
	if len(routes) == 0 {
		source.keys.Errorf("selector.type", "the selector has no routes")
	}
	for _, route := range routes {
		for _, name := range slices.Concat(route.Required, route.Optional) {
			if !slices.Contains(source.channels, name) {
				source.keys.Errorf("selector.type", "the selector has a route to %s, which is not one of this source's channels", name)
			}
		}
	}
}

func (b *builder) buildSink(wiring sinkWiring, all []sinkWiring) {
	env := b.env(wiring.keys)
	env.SharesChannel = slices.ContainsFunc(all, func(s sinkWiring) bool { return s.channel == wiring.channel && s.keys.Name() != env.Name })
	env.Origins = b.origins[wiring.channel]
	if channel := find(b.plan.channels, wiring.channel); channel != nil {
		env.Durable = channel.checked.component.Stats().Durable
	}
	if sink := newComponent[flume.Sink](b, status.Sink, wiring.keys, env); sink != nil {
		b.plan.sinks = append(b.plan.sinks, &sinkPlan{sink, wiring.channel, wiring.deadLetter, sink.checked.component.Batching(), readRates(wiring.keys, sink.spec)})
	}
}

// newComponent builds a source, channel or sink. It returns nil after reporting why it cannot.
func newComponent[T flume.Lifecycle](b *builder, kind status.Kind, keys config.Section, env flume.Env) *factory[T] {
	spec, ok := findSpec[T](b, keys, "")
	if !ok {
		return nil
	}
	shared := b.telemetry(status.ID{Kind: kind, Name: env.Name, Type: spec.Name})
	return (&factory[T]{telemetry: shared, spec: spec, keys: keys, env: env, types: b.agent.options.Types}).check()
}

// newPart is newComponent for a source's interceptor or selector.
func newPart[T flume.Lifecycle](b *builder, source *telemetry, keys config.Section, env flume.Env, defaultType string) *factory[T] {
	spec, ok := findSpec[T](b, keys, defaultType)
	if !ok {
		return nil
	}
	return (&factory[T]{telemetry: source, spec: spec, keys: keys, env: env, isPart: true}).check()
}

// buildPlain builds what is never opened: a config filter, or a group's policy.
func buildPlain[T any](b *builder, keys config.Section, defaultType string) (built T, ok bool) {
	spec, ok := findSpec[T](b, keys, defaultType)
	if !ok {
		return built, false
	}
	return registry.Build(spec, new(b.env(keys)), keys, nil)
}

// telemetry returns that of the running component with this id, so that its counters go on, or else a new one.
func (b *builder) telemetry(id status.ID) *telemetry {
	a := b.agent
	shared := &telemetry{log: logging.Throttle(a.options.Log.With(zap.String(strings.ToLower(string(id.Kind)), id.Name)))}
	running := a.Status().Components
	if i := slices.IndexFunc(running, func(c status.Component) bool { return c.ID == id }); i >= 0 {
		shared.Activity = running[i].Activity
	} else {
		shared.Activity = &status.Activity{ID: id, Metrics: a.metrics.Child(id.Owner())}
	}
	return shared
}

func findSpec[T any](b *builder, keys config.Section, defaultType string) (flume.Spec[T], bool) {
	name := cmp.Or(keys.Sub("type").Value(), defaultType)
	spec, err := registry.Find[T](b.agent.options.Types, name)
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
