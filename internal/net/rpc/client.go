package rpc

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"flume-agent/flume"
	"flume-agent/internal/net/rpc/once"
)

// Client sends events to one host, or to one of several. It connects when it
// needs to, and is safe for concurrent use.
type Client interface {
	// Call makes one appendBatch call, and returns nil once a host has answered OK. The stamp may be zero.
	Call(ctx context.Context, events []flume.Event, stamp once.Stamp) error
	// Reset closes the idle connections. The next call starts afresh, resolving names again.
	Reset()
}

// errUnreachable marks a failure before anything was sent.
var errUnreachable = errors.New("cannot connect")

// Host is the client of one address, with a pool of connections that each carry one call at a time.
type Host struct {
	address string
	dialer  *Dialer
	// calls holds a token for each call under way.
	calls chan struct{}

	mu   sync.Mutex
	idle []*clientConn
}

// NewHost returns a client that opens up to maxConnections to a host:port.
func NewHost(address string, dialer *Dialer, maxConnections int) *Host {
	return &Host{address: address, dialer: dialer, calls: make(chan struct{}, maxConnections)}
}

// Send is Call for events that have no identities.
func (h *Host) Send(ctx context.Context, events []flume.Event) error {
	return h.Call(ctx, events, once.Stamp{})
}

// Call implements Client.
func (h *Host) Call(ctx context.Context, events []flume.Event, stamp once.Stamp) error {
	select {
	case h.calls <- struct{}{}:
		defer func() { <-h.calls }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if err := h.send(ctx, events, stamp); err != nil {
		return fmt.Errorf("%s: %w", h.address, err)
	}
	return nil
}

func (h *Host) send(ctx context.Context, events []flume.Event, stamp once.Stamp) error {
	if conn := h.takeIdle(); conn != nil {
		// A peer that restarted, or a firewall, may have dropped the idle connection. That is no reason to back off.
		if err := h.use(ctx, conn, events, stamp); !isHangUp(err) {
			return err
		}
	}
	conn, err := h.dialer.dial(ctx, h.address)
	if err != nil {
		return fmt.Errorf("%w: %w", errUnreachable, explainHangUp(err))
	}
	return explainHangUp(h.use(ctx, conn, events, stamp))
}

// use makes the call on conn, then pools or closes it.
func (h *Host) use(ctx context.Context, conn *clientConn, events []flume.Event, stamp once.Stamp) error {
	err := conn.call(ctx, events, stamp)
	if ctx.Err() != nil || err != nil && !errors.Is(err, ErrRefused) {
		conn.close()
		return err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	h.idle = append(h.idle, conn)
	return err
}

func (h *Host) takeIdle() *clientConn {
	h.mu.Lock()
	defer h.mu.Unlock()
	last := len(h.idle) - 1
	if last < 0 {
		return nil
	}
	conn := h.idle[last]
	h.idle[last], h.idle = nil, h.idle[:last]
	return conn
}

// Reset implements Client.
func (h *Host) Reset() {
	for conn := h.takeIdle(); conn != nil; conn = h.takeIdle() {
		conn.close()
	}
}
