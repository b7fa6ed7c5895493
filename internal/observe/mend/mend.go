// Package mend is the contract between an agent and the commands that read and replay its channels.
package mend

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/routine"
)

// Agent is a running agent's channels. Its methods may be called at any time.
type Agent interface {
	Channels() []Channel
	Inspect(channel string) (Summary, error)
	// Dump passes to send what the channel holds now, and takes none of it. Nothing waits for send.
	Dump(ctx context.Context, channel string, send func(Page) error) error
	// Replay is a Replayer.
	Replay(ctx context.Context, order Order, report func(Progress)) (Progress, error)
}

// InKafka is the error for a Kafka channel.
func InKafka(channel string) error {
	return fmt.Errorf("the events of %s are in a Kafka topic, not in the agent; use Kafka's own tools, such as kafka-console-consumer or kcat", channel)
}

// Channel is an open channel.
type Channel struct {
	Name string
	// Dir is a file channel's checkpoint folder.
	Dir string
}

// Summary is what a channel holds.
type Summary struct {
	Type             string
	Queued, Capacity int
	// Rejected counts the queued events that a sink has refused.
	Rejected int
	// Oldest is when the oldest event was put. It is zero if there is none.
	Oldest time.Time
	Files  []File
}

// File is one of a file channel's data files.
type File struct {
	Path           string
	Bytes          int64
	Events, Queued int
}

// Page is a channel's next events, which must not be kept.
type Page struct {
	Events []flume.Event
	// Unreadable counts the events that were passed over, since their file is damaged or gone.
	Unreadable int
}

// Order says which events a replay moves.
type Order struct {
	From, To string
	// Filter is a condition, or empty for all events.
	Filter string
	// Limit is the most events, or 0 for all.
	Limit int
	// Wait is for how long the target of a running agent may have no room.
	Wait time.Duration
}

// Progress is how far a replay has come.
type Progress struct {
	// Queued is what the origin held at the start.
	Queued int
	// Moved counts the events that the target has accepted. The origin keeps the Unsafe ones, until they are delivered.
	Moved, Unsafe int
	// Unmatched counts the events that the filter left. It failed on FilterFailed of them, first with FilterError.
	Unmatched, FilterFailed int
	FilterError             string
	// Taken counts the events that something else had in hand.
	Taken      int
	Unreadable int
	// Waiting says that the target has no room.
	Waiting bool
	// Incomplete says, in the end, why events are left that should have been moved.
	Incomplete string
}

// Replayer carries out an order, and returns its last progress. An error means that it did not begin. report must not block.
type Replayer func(ctx context.Context, order Order, report func(Progress)) (Progress, error)

// Follow runs a replay, and calls show with its progress once a second. The replay does not wait for show.
func Follow(ctx context.Context, replay Replayer, order Order, show func(Progress)) (last Progress, err error) {
	var latest atomic.Pointer[Progress]
	done := make(chan struct{})
	new(routine.Group).Go(func() {
		defer close(done)
		err = routine.Guard(func() (err error) {
			last, err = replay(ctx, order, func(p Progress) { latest.Store(&p) })
			return err
		})
	})
	for tick := time.Tick(time.Second); ; {
		select {
		case <-done:
			return last, err
		case <-tick:
			if p := latest.Load(); p != nil {
				show(*p)
			}
		}
	}
}
