package rpc

import (
	"context"
	"net"
	"time"

	"flume-agent/internal/net/tcpserver"
)

// progressStep is how much of a request earns it a new deadline. A slow link
// gets a large request through, and a trickle cannot hold memory for ever.
const progressStep = 16 << 10

// requestMeter holds a connection's requests to the source's budget and read timeout.
type requestMeter struct {
	ctx      context.Context
	conn     net.Conn
	claim    *tcpserver.Claim
	timeout  time.Duration
	progress int
}

// awaitRequest waits, for as long as it takes, until a request starts.
func (m *requestMeter) awaitRequest(in *MessageReader) error {
	if err := m.conn.SetDeadline(time.Time{}); err != nil {
		return err
	}
	if err := in.Await(); err != nil {
		return err
	}
	return m.renew()
}

func (m *requestMeter) Expect(n int) { m.claim.Expect(n) }

func (m *requestMeter) Reserve(n int) error {
	if err := m.claim.Grow(m.ctx, n); err != nil {
		return err
	}
	return m.renew() // The wait was not the peer's doing.
}

func (m *requestMeter) Received(n int) error {
	m.claim.Received(n)
	m.progress += n
	if m.progress < progressStep {
		return nil
	}
	return m.renew()
}

func (m *requestMeter) renew() error {
	m.progress = 0
	return m.conn.SetReadDeadline(time.Now().Add(m.timeout))
}
