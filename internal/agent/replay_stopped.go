package agent

import (
	"context"
	"fmt"

	"flume-agent/internal/config"
	"flume-agent/internal/observe/mend"
	"flume-agent/internal/observe/status"
	"flume-agent/internal/store/queue"
	"flume-agent/internal/store/rolling"
)

// ReplayStopped replays a channel of the agent in documents, which does not run. It opens only the two channels, and
// settles nothing that a start needs sources or sinks for: cursors stay, and events that a crash left in doubt are not moved.
func (a *Agent) ReplayStopped(ctx context.Context, documents []config.Document, order mend.Order, report func(mend.Progress)) (mend.Progress, error) {
	order.Wait = 0 // Nothing could make room.
	r, err := newReplay(order, report)
	if err != nil {
		return mend.Progress{}, err
	}
	from, to, err := a.planReplay(ctx, documents, order)
	if err != nil {
		return mend.Progress{}, err
	}
	defer a.background.Wait()
	if r.from, err = openChannel(from, &a.background); err != nil {
		return mend.Progress{}, err
	}
	defer r.from.close()
	if r.to, err = openChannel(to, &a.background); err != nil {
		return mend.Progress{}, err
	}
	defer r.to.handOver(nil, false)
	defer r.to.close()

	log := r.from.queue.Log()
	delivered, inDoubt := rolling.Unsettled(log.Dir())
	log.Commit(delivered)
	log.Withhold(inDoubt)
	progress := r.run(ctx)
	if progress.Incomplete == "" && progress.Taken > 0 {
		progress.Incomplete = "a crash interrupted a put or a write, whose events only the agent can settle; start it, and replay once more"
	}
	return progress, nil
}

// planReplay builds the two channels. Mistakes in other components do not matter.
func (a *Agent) planReplay(ctx context.Context, documents []config.Document, order mend.Order) (from, to *channelPlan, err error) {
	report := config.NewReport()
	root, ok := config.Load(documents, a.options.Name, a.options.System, report)
	if !ok {
		return nil, nil, report.Err()
	}
	b := builder{agent: a, root: root, plan: &Plan{Agent: root.Name()}}
	b.applyFilters(ctx)
	if from, err = b.durableChannel(order.From, report, "has no events while the agent is stopped"); err != nil {
		return nil, nil, err
	}
	if err := canBeViewed(order.From, from.checked.component); err != nil {
		return nil, nil, err
	}
	to, err = b.durableChannel(order.To, report, "would lose the events while the agent is stopped; start the agent, and replay then")
	return from, to, err
}

func (b *builder) durableChannel(name string, report *config.Report, otherwise string) (*channelPlan, error) {
	var all []channelKeys
	for _, keys := range b.root.Members("channels") {
		all = append(all, channelKeys{keys})
	}
	keys, err := findChannel(all, name)
	if err != nil {
		return nil, err
	}
	built := newComponent[queue.Channel](b, status.Channel, keys.Section, b.env(keys.Section))
	switch {
	case built == nil:
		return nil, report.Err()
	case !built.checked.component.Stats().Durable:
		return nil, fmt.Errorf("%s is a memory channel, which %s", name, otherwise)
	}
	return &channelPlan{factory: built}, nil
}

type channelKeys struct{ config.Section }

func (k channelKeys) name() string { return k.Name() }
