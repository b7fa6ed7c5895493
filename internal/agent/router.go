package agent

import (
	"context"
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

// divide appends the shares of batch to dst, in the order of the targets. It takes over
// the reference to batch, unless it fails, which says that the selector is unavailable.
func (r *router) divide(ctx context.Context, dst []share, batch *flume.Batch, size queue.Size) (shares []share, unrouted int, err error) {
	if len(r.routes) > 1 || len(r.targets) == 0 {
		return r.divideBySelector(ctx, batch)
	}
	batch = queue.Compact(batch, size)
	for _, l := range r.targets {
		dst = append(dst, share{l, batch.Retain(), size})
	}
	batch.Release()
	return dst, 0, nil
}

func (r *router) divideBySelector(ctx context.Context, batch *flume.Batch) (shares []share, unrouted int, err error) {
	d := division{routes: r.routes, batch: batch, shares: make([]share, len(r.targets)), lastRouted: -1}
	for i, l := range r.targets {
		d.shares[i].target = l
	}
	if len(r.targets) > 0 {
		err = r.selector.Select(ctx, batch.Events, d.choose)
	}
	shares = slices.DeleteFunc(d.shares, func(s share) bool { return s.batch == nil })
	if err != nil {
		release(shares)
		return nil, 0, err
	}
	defer batch.Release()
	for i, s := range shares {
		shares[i].batch = queue.Compact(s.batch, s.size)
	}
	return shares, len(batch.Events) - d.routed, nil
}

// division is a batch that a selector is going through. It has a share for each target.
type division struct {
	routes             [][]int
	batch              *flume.Batch
	shares             []share
	routed, lastRouted int
}

func (d *division) choose(event, route int) {
	e := &d.batch.Events[event]
	for _, l := range d.routes[route] {
		s := &d.shares[l]
		if s.batch == nil {
			s.batch = d.batch.View(len(d.batch.Events) - event)
		}
		s.batch.Events = append(s.batch.Events, *e)
		s.size = s.size.Plus(queue.Size{Events: 1, Bytes: queue.Cost(e)})
		if event != d.lastRouted {
			d.routed, d.lastRouted = d.routed+1, event
		}
	}
}

func release(shares []share) {
	for _, s := range shares {
		s.batch.Release()
	}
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
