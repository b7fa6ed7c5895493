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
	// Call makes the calls in order, and returns nil once hosts have accepted them all.
	Call(ctx context.Context, calls Calls) error
	// Reset closes the idle connections. The next call starts afresh, resolving names again.
	Reset()
}

// errUnreachable marks a failure before anything was sent.
var errUnreachable = errors.New("cannot connect")

// Host is the client of one address, with a pool of connections that each serve one caller at a time.
type Host struct {
	address string
	dialer  *Dialer
	// callers holds a token for each Call under way.
	callers chan struct{}

	mu   sync.Mutex
	idle []*clientConn
}

// NewHost returns a client that opens up to maxConnections to a host:port.
func NewHost(address string, dialer *Dialer, maxConnections int) *Host {
	return &Host{address: address, dialer: dialer, callers: make(chan struct{}, maxConnections)}
}

// Send makes one call, of events that have no identities.
func (h *Host) Send(ctx context.Context, events []flume.Event) error {
	return h.Call(ctx, One(events, once.Stamp{}))
}

// Call implements Client.
func (h *Host) Call(ctx context.Context, calls Calls) error {
	select {
	case h.callers <- struct{}{}:
		defer func() { <-h.callers }()
	case <-ctx.Done():
		return ctx.Err()
	}
	if err := h.send(ctx, calls); err != nil {
		return fmt.Errorf("%s: %w", h.address, err)
	}
	return nil
}

func (h *Host) send(ctx context.Context, calls Calls) error {
	if conn := h.takeIdle(); conn != nil {
		// A peer that restarted, or a firewall, may have dropped the idle connection. That is no reason to back off.
		if err := h.use(ctx, conn, calls); !isHangUp(err) {
			return err
		}
	}
	conn, err := h.dialer.dial(ctx, h.address)
	if err != nil {
		return fmt.Errorf("%w: %w", errUnreachable, explainHangUp(err))
	}
	return explainHangUp(h.use(ctx, conn, calls))
}

// use makes the calls on conn, then pools or closes it.
func (h *Host) use(ctx context.Context, conn *clientConn, calls Calls) error {
	err := conn.send(ctx, calls)
	if err != nil {
		calls.Trim() // The next try may go to a peer that takes one call at a time.
	}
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
