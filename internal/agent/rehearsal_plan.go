package agent

import (
	"context"
	"slices"
	"strings"

	"flume-agent/flume"
	"flume-agent/internal/config"
	"flume-agent/internal/config/registry"
	"flume-agent/internal/observe/status"
)

// PlanRehearsal builds the framing, interceptors and selector of one source, whose name may be empty if it is
// the only one. Nothing else in documents has to be valid. The rehearsal is nil if the report has errors.
func (a *Agent) PlanRehearsal(ctx context.Context, documents []config.Document, source string) (*Rehearsal, *config.Report) {
	report := config.NewReport()
	root, ok := config.Load(documents, a.options.Name, a.options.System, report)
	if !ok {
		return nil, report
	}
	keys, ok := chooseSource(root, source)
	if !ok {
		return nil, report
	}
	// Asked now, since the references are gone once the filters are applied.
	filters := slices.DeleteFunc(root.Names("configfilters"), func(name string) bool { return !keys.UsesFilter(name) })
	b := newBuilder(a, root)
	var r *Rehearsal
	b.guard(func() {
		b.applyFiltersTo(ctx, keys, report)
		r = b.buildRehearsal(keys)
	})
	report.Drop(func(d config.Diagnostic) bool { return isElsewhere(d.Key, root.Name(), keys.Name(), filters) })
	if report.Count(config.Error) > 0 {
		return nil, report
	}
	return r, report
}

func chooseSource(root config.Section, name string) (config.Section, bool) {
	switch names := root.Names("sources"); {
	case slices.Contains(names, name):
		return root.Sub("sources").Sub(name), true
	case len(names) == 0:
		root.Errorf("sources", "the agent has no source")
	case name == "" && len(names) == 1:
		return root.Sub("sources").Sub(names[0]), true
	case name == "":
		root.Errorf("sources", "there are several sources (%s); choose one with --source", strings.Join(names, ", "))
	default:
		root.Errorf("sources", "there is no source %q among %s%s", name, strings.Join(names, ", "), config.NameHint(name, names))
	}
	return config.Section{}, false
}

// isElsewhere reports whether key is that of a component which one source's events do not depend on.
func isElsewhere(key, agent, source string, filters []string) bool {
	owner, rest, _ := strings.Cut(key, ".")
	list, rest, _ := strings.Cut(rest, ".")
	name, _, _ := strings.Cut(rest, ".")
	switch list {
	case "sources":
		return owner != agent || name != "" && name != source
	case "channels":
		return owner != agent || name != ""
	case "configfilters":
		return owner != agent || !slices.Contains(filters, name)
	default:
		return list == "sinks" || list == "sinkgroups"
	}
}

// applyFiltersTo fetches the secrets of one source. Only its interceptors and its
// selector must get theirs: its own are mostly passwords, which a sample does not need.
func (b *builder) applyFiltersTo(ctx context.Context, source config.Section, report *config.Report) {
	apply := func(filterKeys, keys config.Section) {
		if !keys.UsesFilter(filterKeys.Name()) {
			return
		}
		if filter, ok := buildPlain[config.Filter](b, filterKeys, ""); ok {
			keys.ApplyFilter(ctx, filterKeys.Name(), filter)
		}
	}
	var filters []string
	lenient := config.NewReport()
	for _, keys := range b.root.Members("configfilters") {
		filters = append(filters, keys.Name())
		apply(keys, source.Sub("interceptors"))
		apply(keys, source.Sub("selector"))
		apply(keys.Reporting(lenient), source.Reporting(lenient))
	}
	for _, d := range lenient.Diagnostics() {
		d.Severity = min(d.Severity, config.Warning)
		report.Add(d)
	}
	b.root.WarnUnfiltered(filters)
}

func (b *builder) buildRehearsal(keys config.Section) *Rehearsal {
	for _, channel := range b.root.Reporting(config.NewReport()).Members("channels") {
		b.channels = append(b.channels, channel.Name())
	}
	wiring, runs := b.wireSource(keys)
	if !runs {
		keys.Errorf("", "a source that does not run cannot be tested")
		return nil
	}
	shared := b.telemetry(status.ID{Kind: status.Source, Name: keys.Name()})
	env := b.env(keys)
	env.Channels, env.Log, env.Metrics = wiring.channels, shared.log, shared.Metrics
	r := &Rehearsal{Secrets: b.root.Secrets(), source: shared, plan: &sourcePlan{channels: reservationOrder(wiring.channels, nil)}}
	if spec, ok := findSpec[flume.Source](b, keys, ""); ok && spec.Framing != nil {
		r.Framer, _ = registry.Build(*spec.Framing, new(env), keys, nil)
	}
	b.buildParts(r.plan, shared, wiring, env)
	if r.Framer != nil {
		keys.WarnUnknown()
	} else {
		// The source's own keys have not been read.
		keys.Sub("interceptors").WarnUnknown()
		keys.Sub("selector").WarnUnknown()
	}
	return r
}
