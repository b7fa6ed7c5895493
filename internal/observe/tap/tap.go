// Package tap lets an observer sample the events that pass a point, without holding them up.
package tap

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"flume-agent/flume"
)

// Point is a place where events pass. Unobserved, it costs one atomic load a batch. The zero value is ready.
type Point struct {
	observed atomic.Bool

	mu        sync.Mutex
	observers []*observer
}

// Sample is a copy of an event.
type Sample struct {
	Headers flume.Headers
	Body    []byte
	// Cut counts the bytes left out at the end of a body over maxBody.
	Cut int
}

// maxBody bounds what a tap copies, and so what it costs.
const maxBody = 16 << 10

type observer struct {
	samples chan Sample
	gap     time.Duration
	// due trails the clock by at most a second, which allows a second's worth of samples at once.
	due time.Time
}

// Observe returns copies of up to perSecond events a second, until stop is
// called. Events that the reader is too slow for are passed over.
func (p *Point) Observe(perSecond int) (samples <-chan Sample, stop func()) {
	o := &observer{samples: make(chan Sample, perSecond), gap: time.Second / time.Duration(perSecond)}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.observers = append(p.observers, o)
	p.observed.Store(true)
	return o.samples, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.observers = slices.DeleteFunc(p.observers, func(other *observer) bool { return other == o })
		p.observed.Store(len(p.observers) > 0)
	}
}

// Pass shows events to the observers.
func (p *Point) Pass(events []flume.Event) {
	if !p.observed.Load() {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	now := time.Now()
	for _, o := range p.observers {
		if oldest := now.Add(-time.Second); o.due.Before(oldest) {
			o.due = oldest
		}
		for _, e := range events {
			if !o.due.Before(now) || len(o.samples) == cap(o.samples) {
				break
			}
			o.due = o.due.Add(o.gap)
			kept := min(len(e.Body), maxBody)
			o.samples <- Sample{slices.Clone(e.Headers), slices.Clone(e.Body[:kept]), len(e.Body) - kept}
		}
	}
}
