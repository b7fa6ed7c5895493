// Package agent builds a topology from a configuration and runs it. It knows
// the components only by their contracts.
package agent

import (
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"flume-agent/internal/components"
	"flume-agent/internal/config"
)

// Options is what an agent takes from its command line.
type Options struct {
	// Name picks the agent in the config. It may be empty if there is only one.
	Name    string
	System  config.System
	Catalog *components.Catalog
	Log     *zap.Logger
	// DrainTimeout bounds how long a stop or reload waits for events to be delivered.
	DrainTimeout time.Duration
}

// Agent is a running topology. Status may be called at any time; its other methods one at a time.
type Agent struct {
	options Options
	plan    *Plan
	status  atomic.Pointer[Status]

	channels []*channelUnit
	sinks    []*sinkUnit
	runners  []*runner
	sources  []*sourceUnit
	// predecessors holds closed sources by name, until their successors have taken over.
	predecessors map[string]components.Source
	// background waits for leases that end when another channel has their events safe.
	background sync.WaitGroup
}

// New returns an agent that runs nothing yet.
func New(options Options) *Agent {
	a := &Agent{options: options, predecessors: map[string]components.Source{}}
	a.status.Store(new(Status))
	return a
}

// ErrCannotRestore says that a plan did not start and the one before it did not either. The agent must be stopped.
var ErrCannotRestore = errors.New("the previous configuration cannot be restored")

// Apply makes plan the running topology, restarting only what differs. If plan
// cannot start, the topology that ran before is put back.
func (a *Agent) Apply(plan *Plan) error {
	err := a.converge(plan, false)
	if err != nil && a.plan != nil {
		if again := a.converge(a.plan, true); again != nil {
			return fmt.Errorf("%w; %w: %w", err, ErrCannotRestore, again)
		}
	}
	return err
}

// Stop stops the sources, drains the channels, reports what is left and closes everything.
func (a *Agent) Stop() {
	_ = a.converge(new(Plan), false) // Only opening can fail, and an empty plan opens nothing.
	a.background.Wait()
}

// converge leads from whatever runs now to plan. If it fails, what differed is
// stopped and nothing new runs, but every channel still has its events. When
// restoring, sources and sinks that cannot open are left to keep trying.
func (a *Agent) converge(plan *Plan, restoring bool) error {
	leaving := a.retire(plan)
	next, err := a.open(plan, leaving, restoring)
	if err != nil {
		return err
	}
	a.launch(plan, next, leaving)
	return nil
}
