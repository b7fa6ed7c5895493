package agent

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"flume-agent/internal/observe/mend"
	"flume-agent/internal/observe/status"
	"flume-agent/internal/store/queue"
)

// mending lets commands at the channels, from other goroutines than the one that reloads.
type mending struct {
	topology func() *status.Topology

	mu       sync.Mutex
	channels []*channelUnit
	// closing is those that no replay may use any more.
	closing []*channelUnit
	replays []*replay
}

// Mending returns the agent's channels, to read and to replay. It may be called at any time.
func (a *Agent) Mending() mend.Agent { return &a.mending }

// offer follows the start of a plan.
func (m *mending) offer(channels []*channelUnit) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.channels, m.closing = slices.Clone(channels), nil
}

// withdraw ends the replays that use channels which are about to close.
func (m *mending) withdraw(closing []*channelUnit) {
	m.mu.Lock()
	m.closing = append(m.closing, closing...)
	ending := selectFrom(m.replays, func(r *replay) bool { return slices.Contains(closing, r.from) || slices.Contains(closing, r.to) })
	m.mu.Unlock()
	for _, r := range ending {
		r.cancel(errClosing)
		<-r.done
	}
}

var errClosing = errors.New("a stop or reload of the agent closes the channel")

func (m *mending) Channels() (channels []mend.Channel) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, c := range m.channels {
		channel := mend.Channel{Name: c.Name}
		if log := c.queue.Log(); log != nil {
			channel.Dir = log.Dir()
		}
		channels = append(channels, channel)
	}
	return channels
}

func (m *mending) channel(name string) (*channelUnit, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return findChannel(m.channels, name)
}

func findChannel[T named](channels []T, name string) (T, error) {
	if all := names(channels); !slices.Contains(all, name) {
		return *new(T), fmt.Errorf("the agent has no channel %q; it has %s", name, strings.Join(all, ", "))
	}
	return find(channels, name), nil
}

func (m *mending) view(name string) (*channelUnit, queue.View, error) {
	c, err := m.channel(name)
	if err == nil {
		err = canBeViewed(name, c.queue)
	}
	if err != nil {
		return nil, nil, err
	}
	return c, c.queue.View(), nil
}

func canBeViewed(name string, channel queue.Channel) error {
	if channel.Stats().Shared {
		return mend.InKafka(name)
	}
	return nil
}

func (m *mending) Inspect(name string) (mend.Summary, error) {
	c, view, err := m.view(name)
	if err != nil {
		return mend.Summary{}, err
	}
	defer view.Close()
	stats := c.queue.Stats()
	summary := mend.Summary{Type: c.Type, Queued: stats.Held, Capacity: stats.Capacity.Events, Rejected: c.setAside().Events}
	if oldest := c.queue.Backlog().Oldest; oldest != 0 {
		summary.Oldest = time.UnixMilli(int64(oldest))
	}
	for _, f := range view.Files() {
		summary.Files = append(summary.Files, mend.File(f))
	}
	return summary, nil
}

func (m *mending) Dump(ctx context.Context, name string, send func(mend.Page) error) error {
	_, view, err := m.view(name)
	if err != nil {
		return err
	}
	defer view.Close()
	for ctx.Err() == nil {
		page, err := view.Next()
		switch {
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, queue.ErrClosed):
			return errClosing
		case err == nil:
			err = send(mend.Page(page))
		}
		if err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (m *mending) Replay(ctx context.Context, order mend.Order, report func(mend.Progress)) (mend.Progress, error) {
	r, err := newReplay(order, report)
	if err != nil {
		return mend.Progress{}, err
	}
	ctx, r.cancel = context.WithCancelCause(ctx)
	defer r.cancel(nil)
	if err := m.admit(r); err != nil {
		return mend.Progress{}, err
	}
	defer m.dismiss(r)
	r.deadLetters = m.anySink(func(s status.Component) bool { return s.DeadLetter == order.From })
	r.lostBefore = r.lostOnDisk()
	progress := r.run(ctx)
	stuck := m.anySink(func(s status.Component) bool { return s.Channels[0] == order.From && s.Metrics.Failing() })
	if progress.Incomplete == "" && progress.Taken > 0 && stuck {
		progress.Incomplete = "a failing sink of " + order.From + " holds events to try them again; take it out with a reload, and replay once more"
	}
	return progress, nil
}

func (m *mending) anySink(matches func(status.Component) bool) bool {
	return slices.ContainsFunc(m.topology().Components, func(c status.Component) bool { return c.Kind == status.Sink && matches(c) })
}

// admit gives r its channels, which then stay open until it is dismissed.
func (m *mending) admit(r *replay) (err error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if r.from, err = findChannel(m.channels, r.order.From); err != nil {
		return err
	}
	if r.to, err = findChannel(m.channels, r.order.To); err != nil {
		return err
	}
	switch err := canBeViewed(r.from.Name, r.from.queue); {
	case err != nil:
		return err
	case slices.Contains(m.closing, r.from), slices.Contains(m.closing, r.to):
		return errClosing
	case slices.ContainsFunc(m.replays, func(other *replay) bool { return other.from == r.from }):
		return fmt.Errorf("another replay of %s is under way", r.from.Name)
	}
	m.replays = append(m.replays, r)
	return nil
}

func (m *mending) dismiss(r *replay) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.replays = slices.DeleteFunc(m.replays, func(other *replay) bool { return other == r })
	close(r.done)
}
