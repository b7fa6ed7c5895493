package agent

import (
	"context"
	"slices"

	"flume-agent/flume"
)

// idleParts is the open interceptors and selectors of the pipelines that have been paused.
// Those that the next plan configures alike go on in it, and so keep their state.
type idleParts struct {
	interceptors parts[flume.Interceptor]
	selectors    parts[flume.Selector]
}

func (idle *idleParts) add(p *pipeline) {
	if p.crashed() {
		p.plan.Metrics.Recover()
	}
	for _, i := range p.interceptors {
		idle.interceptors = append(idle.interceptors, part[flume.Interceptor]{i.factory, i.current})
	}
	idle.selectors = append(idle.selectors, part[flume.Selector]{p.plan.selector, p.selector})
}

// closeUnwanted closes those that plan has no use for.
func (idle *idleParts) closeUnwanted(plan *Plan) {
	idle.interceptors.closeUnless(func(p part[flume.Interceptor]) bool {
		source := find(plan.sources, p.Name)
		return source != nil && slices.ContainsFunc(source.interceptors, func(i *interceptorPlan) bool { return p.servesAs(i.factory) })
	})
	idle.selectors.closeUnless(func(p part[flume.Selector]) bool {
		source := find(plan.sources, p.Name)
		return source != nil && p.servesAs(source.selector) && slices.Equal(p.env.Channels, source.selector.env.Channels)
	})
}

type part[T flume.Lifecycle] struct {
	*factory[T]
	current *instance[T]
}

func (p part[T]) servesAs(f *factory[T]) bool {
	return !p.current.crashed() && p.Activity == f.Activity && p.keys.Name() == f.keys.Name() && p.sameKeys(f) &&
		p.env.Confidential == f.env.Confidential
}

type parts[T flume.Lifecycle] []part[T]

func (all *parts[T]) closeUnless(wanted func(part[T]) bool) {
	for _, p := range extract((*[]part[T])(all), func(p part[T]) bool { return !wanted(p) }) {
		p.close(p.current)
	}
}

func (all *parts[T]) takeOrOpen(f *factory[T], onCrash func()) (*instance[T], error) {
	if i := slices.IndexFunc(*all, func(p part[T]) bool { return p.servesAs(f) }); i >= 0 {
		kept := (*all)[i].current
		*all = slices.Delete(*all, i, i+1)
		return kept, nil
	}
	opened, err := f.open(surroundings{})
	if err == nil {
		context.AfterFunc(opened.alive, onCrash)
	}
	return opened, err
}
