// Package netcat is the sources that make an event of each line sent to a port.
package netcat

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/format/framing"
	"flume-agent/internal/java/charset"
	"flume-agent/internal/net/receiver"
	"flume-agent/internal/net/tcpserver"
)

// Spec is the netcat source.
var Spec = flume.Define(flume.Info{
	Name:    "netcat",
	Aliases: []string{"org.apache.flume.source.NetcatSource"},
	Help:    "Listens on a TCP port, and makes an event of each line. When a channel is full the sender waits.",
	Framing: flume.Framing(func(o options, _ *flume.Env) (flume.Framer, error) {
		return receiver.StreamFramer(o.frame), nil
	}),
}, func(o options, env *flume.Env) (flume.Source, error) {
	if !o.Acknowledge {
		env.Guarantee = flume.Unacknowledged()
	}
	s := source{o, env}
	return &receiver.Listener{
		Settings: tcpserver.Settings{Options: o.Options, Host: o.Bind, Ports: []int{o.Port}, Log: env.Log, Metrics: env.Metrics},
		Handle:   s.converse,
	}, nil
})

type options struct {
	Bind          string          `key:"bind" required:"true" help:"The address to listen on."`
	Port          int             `key:"port" required:"true" max:"65535" help:"The port to listen on."`
	Acknowledge   bool            `key:"ack-every-event" default:"true" help:"Answer OK to each line, once the channels have accepted it."`
	MaxLineLength int             `key:"max-line-length" default:"512" min:"2" unit:"characters" help:"The longest line, with its line feed. A longer one is answered FAILED, and ends the connection."`
	Encoding      charset.Charset `key:"encoding" default:"UTF-8" help:"The charset of the lines and the answers. Bodies are UTF-8."`
	tcpserver.Options
}

var errTooLong = errors.New("a line is longer than max-line-length")

type source struct {
	options
	env *flume.Env
}

func (s source) converse(ctx context.Context, conn *net.TCPConn, stream *receiver.Stream, feed *receiver.Feed) error {
	answers := answerer{ctx: ctx, conn: conn, to: conn}
	if !s.Encoding.IsUTF8() {
		answers.to = s.Encoding.Encoding().NewEncoder().Writer(conn)
	}
	s.frame(stream)
	if s.Acknowledge {
		stream.OnPut = answers.acknowledge
	}
	err := stream.Run(ctx, feed)
	if errors.Is(err, errTooLong) {
		s.env.Lose(flume.Loss{Reason: flume.TooLarge, Events: 1}, "refused a line that is longer than max-line-length", zap.Stringer("peer", conn.RemoteAddr()))
		answers.send(fmt.Appendf(nil, "FAILED: Event exceeds the maximum length (%d chars, including newline)\n", s.MaxLineLength))
		tcpserver.Linger(conn)
	}
	return err
}

// frame has stream make an event of each line.
func (o options) frame(stream *receiver.Stream) {
	if !o.Encoding.IsUTF8() {
		stream.Decoder = o.Encoding.Encoding().NewDecoder()
	}
	stream.Splitter = framing.Splitter{Limit: o.MaxLineLength - len("\n"), Runes: true}
	stream.Build, stream.Singly = addLine, true
}

func addLine(batch *flume.Batch, line framing.Frame) error {
	if line.Incomplete {
		return errTooLong
	}
	batch.Add(nil, line.Data)
	return nil
}

// answerer writes to a sender for as long as it listens. One that has stopped listening may still have lines on their way.
type answerer struct {
	ctx  context.Context
	conn net.Conn
	to   io.Writer
}

func (a *answerer) acknowledge(lines int, receipt flume.Receipt) error {
	if a.to == io.Discard {
		return nil
	}
	gaveUp := make(chan struct{})
	defer receiver.AfterStop(a.ctx, func() { close(gaveUp) })()
	settled := receipt.Accepted()
	if a.ctx.Err() != nil {
		// In a stop the lines went in whether or not there was room, and memory is about to be given up.
		settled = receipt.Safe()
	}
	select {
	case <-settled:
	case <-gaveUp:
		// The lines get no answer, but their channel goes on trying to store or deliver them.
		a.to = io.Discard
		return nil
	}
	if err := receipt.Err(); err != nil {
		return err
	}
	a.send(bytes.Repeat([]byte("OK\n"), lines))
	return nil
}

func (a *answerer) send(text []byte) {
	defer receiver.AfterStop(a.ctx, func() { _ = a.conn.SetWriteDeadline(time.Now()) })()
	if _, err := a.to.Write(text); err != nil {
		a.to = io.Discard
	}
}
