package rpc

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"
	"time"
)

// clientConn is one connection of a client.
type clientConn struct {
	dialer *Dialer
	// stream is socket under its layers.
	socket, stream net.Conn
	caller         Caller
	in             *MessageReader
	out, stamp     []byte
	window         window
	// asked says that a call has asked whether the peer keeps the order of calls.
	asked bool
}

// send makes calls until none is left, or one fails. After ErrRefused the connection is still good.
func (c *clientConn) send(ctx context.Context, calls Calls) (err error) {
	defer context.AfterFunc(ctx, func() { _ = c.socket.Close() })()
	for first, more := calls.Peek(0); more && err == nil; first, more = calls.Peek(0) {
		if c.caller.PeerKeepsOrder() && c.window.extra > 0 {
			err = c.sendRun(calls)
		} else if err = c.sendAlone(first); err == nil {
			calls.Accepted()
		}
	}
	switch {
	case err != nil && ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, os.ErrDeadlineExceeded):
		return fmt.Errorf("no answer within the request-timeout of %v", c.dialer.RequestTimeout)
	case errors.Is(err, errTooLarge):
		return fmt.Errorf("the peer's answer is in another protocol: %w", err)
	}
	return err
}

// sendAlone makes one call, and makes it again if the peer asks for that.
func (c *clientConn) sendAlone(call Call) error {
	order := Alone
	if !c.asked {
		order, c.asked = Asks, true
	}
	exchange := func() error {
		if err := c.write(call, order); err != nil {
			return err
		}
		return c.read()
	}
	err := exchange()
	if errors.Is(err, ErrRepeat) {
		err = exchange()
	}
	if errors.Is(err, ErrUnknown) && call.Stamp.Len() > 0 {
		call.Stamp = call.Stamp.Confirmed()
		err = exchange()
	}
	return err
}

// sendRun sends calls without waiting for their answers, until all are answered or one is not accepted. The peer
// passes over those after that one. It is left to be sent alone, unless it led the run and so has had its full try.
func (c *clientConn) sendRun(calls Calls) error {
	order := Alone
	for leads := true; ; leads = false {
		for ; c.window.hasRoom(); order = Follows {
			call, more := calls.Peek(len(c.window.inFlight))
			if !more {
				break
			}
			if err := c.write(call, order); err != nil {
				c.readLastAnswers(calls)
				return err
			}
		}
		if len(c.window.inFlight) == 0 {
			return nil
		}
		err := c.readWithin(c.dialer.RequestTimeout)
		switch {
		case err == nil:
			calls.Accepted()
		case errors.Is(err, ErrRefused) && leads:
			return cmp.Or(c.skipAnswers(), err)
		case errors.Is(err, ErrRefused), errors.Is(err, ErrUnknown):
			calls.Trim()
			return c.skipAnswers()
		default:
			return err
		}
	}
}

// readLastAnswers counts the answers that came before the connection broke, so that their events are not repeated.
func (c *clientConn) readLastAnswers(calls Calls) {
	const grace = 100 * time.Millisecond
	for len(c.window.inFlight) > 0 && c.readWithin(grace) == nil {
		calls.Accepted()
	}
}

// skipAnswers reads the answers to the calls that the peer has passed over.
func (c *clientConn) skipAnswers() error {
	for len(c.window.inFlight) > 0 {
		if err := c.readWithin(c.dialer.RequestTimeout); !errors.Is(err, ErrRefused) {
			return cmp.Or(err, errors.New("the peer took a call out of order"))
		}
	}
	return nil
}

func (c *clientConn) write(call Call, order Order) error {
	now := time.Now()
	if err := c.socket.SetDeadline(now.Add(c.dialer.RequestTimeout)); err != nil {
		return err
	}
	c.stamp = call.Stamp.Append(c.stamp[:0])
	c.out = c.caller.AppendCall(c.out[:0], call.Events, Extras{c.stamp, order})
	if _, err := c.stream.Write(c.out); err != nil {
		return err
	}
	c.window.sent(sentCall{now, len(c.out)})
	return nil
}

func (c *clientConn) readWithin(timeout time.Duration) error {
	if err := c.socket.SetReadDeadline(time.Now().Add(timeout)); err != nil {
		return err
	}
	return c.read()
}

// read returns the answer to the oldest call.
func (c *clientConn) read() error {
	if err := c.in.Await(); err != nil {
		return err
	}
	defer c.in.Discard()
	err := c.caller.ReadReply(c.in)
	c.window.answered(err == nil)
	return err
}

// close drops the socket without the closing messages of TLS and zlib, which could block on a hung peer.
func (c *clientConn) close() {
	_ = c.socket.Close()
	c.dialer.Counters.ConnectionClosed.Add(1)
}

func isHangUp(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
}

// explainHangUp is for a new connection, which a server closes at once when the settings differ.
func explainHangUp(err error) error {
	if !isHangUp(err) {
		return err
	}
	return fmt.Errorf("the peer closed the connection without an answer (%w); see its log, and check that both sides agree on the protocol, ssl and compression-type", err)
}
