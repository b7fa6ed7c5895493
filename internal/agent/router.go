package agent

import (
	"slices"
	"sync/atomic"

	"flume-agent/flume"
	"flume-agent/internal/store/queue"
)

// target is a channel in one role. A selector may require a channel for some events and not for others.
type target struct {
	channel  *channelUnit
	optional bool
	// dropping says that an optional channel has had its one wait, and is still full.
	dropping atomic.Bool
}

// share is the events of one batch that go into one target. It owns a reference to batch.
type share struct {
	*target
	batch *flume.Batch
	size  queue.Size
}

// router divides batches among targets as a selector says.
type router struct {
	selector flume.Selector
	// targets is in the order in which room is reserved.
	targets []*target
	// routes holds, for each of the selector's routes, indexes into targets.
	routes [][]int
}

func newRouter(selector flume.Selector, routes []flume.Route, channels []*channelUnit) router {
	r := router{selector: selector, routes: make([][]int, len(routes))}
	for _, channel := range channels {
		for _, optional := range []bool{false, true} {
			used := false
			for i, route := range routes {
				required := slices.Contains(route.Required, channel.Name)
				if !optional && required || optional && !required && slices.Contains(route.Optional, channel.Name) {
					r.routes[i], used = append(r.routes[i], len(r.targets)), true
				}
			}
			if used {
				r.targets = append(r.targets, &target{channel: channel, optional: optional})
			}
		}
	}
	return r
}

// divide takes over the reference to batch, and appends its shares to dst in the order of the targets.
func (r *router) divide(dst []share, batch *flume.Batch, size queue.Size) (shares []share, unrouted int) {
	if len(r.routes) == 1 && len(r.targets) > 0 {
		batch = queue.Compact(batch, size)
		for _, l := range r.targets {
			dst = append(dst, share{l, batch.Retain(), size})
		}
		batch.Release()
		return dst, 0
	}
	defer batch.Release()
	for _, l := range r.targets {
		dst = append(dst, share{target: l})
	}
	for i := range batch.Events {
		e := &batch.Events[i]
		route := r.routes[r.selector.Select(e)]
		if len(route) == 0 {
			unrouted++
		}
		for _, l := range route {
			s := &dst[l]
			if s.batch == nil {
				s.batch = batch.View(len(batch.Events) - i)
			}
			s.batch.Events = append(s.batch.Events, *e)
			s.size = s.size.Plus(queue.Size{Events: 1, Bytes: queue.Cost(e)})
		}
	}
	shares = slices.DeleteFunc(dst, func(s share) bool { return s.batch == nil })
	for i, s := range shares {
		shares[i].batch = queue.Compact(s.batch, s.size)
	}
	return shares, unrouted
}

// capacity returns the largest batch that fits into every required channel.
func (r *router) capacity() queue.Size {
	limit := unlimited
	for _, l := range r.targets {
		if !l.optional {
			limit = limit.Min(l.channel.queue.Stats().Capacity)
		}
	}
	return limit
}
