// Package agent builds a topology from a configuration and runs it. It knows
// the components only by their contracts.
package agent

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/config"
	"flume-agent/internal/observe/metrics"
	"flume-agent/internal/observe/status"
	"flume-agent/internal/routine"
	"flume-agent/internal/store/stream"
)

// Options is what an agent takes from its command line.
type Options struct {
	// Name picks the agent in the config. It may be empty if there is only one.
	Name   string
	System flume.System
	// Types is every type that a config may name, SinkProcessors included.
	Types []flume.Type
	Log   *zap.Logger
	// DrainTimeout bounds how long a stop or reload waits for events to be delivered.
	DrainTimeout time.Duration
	// Advise, if set, adds to each plan's report what takes knowledge of the concrete types.
	Advise func(flume.System, Outline, *config.Report)
	// Sweep, if set, runs in the background beside each plan.
	Sweep Sweep
}

// Agent is a running topology. Status, Metrics and BeginStop may be called at any time; its other methods one at a time.
type Agent struct {
	options Options
	// plan is the last one that started.
	plan    *Plan
	status  atomic.Pointer[status.Topology]
	metrics *metrics.Set

	channels []*channelUnit
	sinks    []*sinkUnit
	runners  []*runner
	sources  []*sourceUnit
	// closedChannels and closedSources wait for a plan to start, to hand over to their successors in it.
	closedChannels []*channelUnit
	closedSources  []*sourceUnit
	idle           idleParts
	mending        mending
	// background waits for leases that end when another channel has their events safe.
	background routine.Group
	crashed    routine.Signal
	stopSweep  func()

	stopping context.Context
	// beginStop ends stopping, and returns when it first did.
	beginStop func() time.Time
}

// New returns an agent that runs nothing yet.
func New(options Options) *Agent {
	stopping, stop := context.WithCancel(context.Background())
	a := &Agent{options: options, plan: new(Plan), metrics: metrics.NewSet(), crashed: routine.NewSignal(), stopping: stopping, stopSweep: func() {}}
	a.beginStop = sync.OnceValue(func() time.Time {
		stop()
		return time.Now()
	})
	a.background.OnPanic = func(err error) { routine.LogPanic(options.Log, err) }
	a.mending.topology = a.Status
	a.status.Store(new(status.Topology))
	return a
}

// Metrics returns the metrics of the agent as a whole. They count the losses of every component that it has had.
func (a *Agent) Metrics() *metrics.Set { return a.metrics }

// ErrCannotRestore says that the plan that ran before does not start again. The agent must be stopped.
var ErrCannotRestore = errors.New("the previous configuration cannot be restored")

// Apply makes plan the running topology, restarting only what differs. If plan
// cannot start, the topology that ran before is put back.
func (a *Agent) Apply(plan *Plan) error {
	err := a.converge(plan, false)
	if err == nil {
		a.startSweep()
		return nil
	}
	if again := a.Restore(); again != nil {
		return fmt.Errorf("%w; %w", err, again)
	}
	return err
}

// Crashed is signalled when a channel, interceptor or selector has panicked in the
// background, or the latter could not be opened again. Restore replaces it.
func (a *Agent) Crashed() <-chan struct{} { return a.crashed }

// Restore starts whatever is missing or broken of the plan that last started.
func (a *Agent) Restore() error {
	if err := a.converge(a.plan, true); err != nil {
		return fmt.Errorf("%w: %w", ErrCannotRestore, err)
	}
	a.startSweep()
	return nil
}

// BeginStop stops the sources and starts the drain time, without waiting for a reload that is under way.
func (a *Agent) BeginStop() { a.beginStop() }

// Stop stops the sources, drains the channels, closes everything and reports what was lost.
func (a *Agent) Stop() {
	// A reload may have used up the drain time, while sources waited with events in hand.
	left := max(a.options.DrainTimeout-time.Since(a.beginStop()), min(a.options.DrainTimeout, stopGrace))
	deadline, cancel := context.WithTimeout(context.Background(), left)
	defer cancel()
	closeFeeds(a.sinks, left)
	nothing := change{plan: new(Plan)}
	a.stopSweep()
	a.stopChanged(deadline, deadline, nothing)
	a.start(nothing, opened{recovery: new(stream.Recovery)})
	a.background.Wait()
	for _, loss := range a.metrics.Losses() {
		a.options.Log.Error("lost since the start", metrics.LossFields(loss)...)
	}
}

// stopGrace is the least time that a stop gives to what a reload left unfinished.
const stopGrace = time.Second

// converge leads from whatever runs now to plan. If it fails, what differed is
// stopped and nothing new runs, but no event is lost. When restoring, sources
// and sinks that cannot open are left to keep trying.
func (a *Agent) converge(plan *Plan, restoring bool) error {
	a.stopSweep() // It may have the folder of a sink that plan puts back.
	deadline, cancel := context.WithTimeout(context.Background(), a.options.DrainTimeout)
	defer cancel()
	// In a stop, the rest of the time is better spent on the new sinks than on a write that hangs in an old one.
	writeDeadline, hurry := context.WithCancel(deadline)
	defer hurry()
	defer context.AfterFunc(a.stopping, func() {
		routine.Sleep(writeDeadline, stopGrace)
		hurry()
	})()

	step := func(next change, restoring bool) error {
		a.stopChanged(deadline, writeDeadline, next)
		added, err := a.open(plan, restoring)
		if err == nil {
			a.start(next, added)
		}
		return err
	}
	next := change{plan: plan, successors: findSuccessors(a.plan, plan)}
	next.later = selectFrom(a.channels, func(c *channelUnit) bool { return a.canDrainLater(c, next) })
	err := step(next, restoring)
	if err != nil || len(next.later) == 0 {
		return err
	}
	rest := change{plan: plan, successors: findSuccessors(plan, plan)}
	for _, c := range next.later {
		rest.successors[c.Name] = next.successors[c.Name]
	}
	return step(rest, true)
}

// change is a plan, and how it follows from the one that runs.
type change struct {
	plan *Plan
	// successors is by the name of a running channel.
	successors map[string]successor
	// later is the channels that plan lacks, and that drain, with their sinks, once it runs.
	later []*channelUnit
}
