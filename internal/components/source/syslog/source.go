package syslog

import (
	"bytes"
	"context"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strconv"
	"unicode/utf8"

	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/format/framing"
	"flume-agent/internal/java/charset"
	"flume-agent/internal/net/receiver"
	"flume-agent/internal/net/tcpserver"
	"flume-agent/internal/observe/metrics"
)

const minEventSize = 10

func newUDP(o udpOptions, env *flume.Env) (flume.Source, error) {
	env.Guarantee = flume.Unacknowledged()
	custom, err := o.Format.compile()
	p, peers := parser{dialect: singlePort, keep: o.Keep, custom: custom, report: reporter(env)}, newPeers(o.peerOptions)
	return &receiver.Datagrams{Host: o.Host, Port: o.Port, Env: env, Build: func(batch *flume.Batch, datagram []byte, from netip.AddrPort) {
		p.setPeer(peers.headers(from.Addr()))
		p.add(batch, framing.Frame{Data: datagram})
	}}, err
}

func newTCP(o tcpOptions, env *flume.Env) (flume.Source, error) {
	env.Guarantee = flume.Unacknowledged()
	custom, err := o.Format.compile()
	if err != nil {
		return nil, err
	}
	listener, err := o.listen(env, o.commonOptions, []int{o.Port}, func(int) parser { return parser{dialect: singlePort, custom: custom} })
	listener.Singly = true
	return listener, err
}

func newMultiport(o multiportOptions, env *flume.Env) (flume.Source, error) {
	env.Guarantee = flume.Unacknowledged()
	for _, port := range slices.Sorted(maps.Keys(o.PortCharsets)) {
		if number, err := strconv.Atoi(port); err != nil || !slices.Contains(o.Ports, number) {
			env.Config.Warnf("charset.port."+port, "is not used: %s is not one of the ports", port)
		}
	}
	ports := slices.Compact(slices.Sorted(slices.Values(o.Ports)))
	return o.listen(env, o.commonOptions, ports, func(port int) parser {
		set, ok := o.PortCharsets[strconv.Itoa(port)]
		if !ok {
			set = o.Charset
		}
		p := parser{dialect: multiport, isText: validIn(set)}
		if o.PortHeader != "" {
			p.peer = flume.Headers{{Key: o.PortHeader, Value: strconv.Itoa(port)}}
		}
		return p
	})
}

// listen returns a TCP source. forPort starts each connection's parser.
func (o streamOptions) listen(env *flume.Env, common commonOptions, ports []int, forPort func(int) parser) (*receiver.Listener, error) {
	secure, err := o.Config(env)
	peers, report := newPeers(common.peerOptions), reporter(env)
	return &receiver.Listener{
		Settings: tcpserver.Settings{Options: o.Options, Host: common.Host, Ports: ports, Log: env.Log, Metrics: env.Metrics},
		TLS:      secure,
		Handle: func(ctx context.Context, conn *net.TCPConn, stream *receiver.Stream, feed *receiver.Feed) error {
			p := forPort(conn.LocalAddr().(*net.TCPAddr).Port)
			p.keep, p.report = common.Keep, report
			p.peer = overlay(nil, p.peer, peers.headers(conn.RemoteAddr().(*net.TCPAddr).AddrPort().Addr().Unmap()))
			stream.Splitter = framing.Splitter{Limit: max(o.EventSize, minEventSize), OctetCounts: true, NULs: true}
			stream.Build = func(batch *flume.Batch, frame framing.Frame) error {
				p.add(batch, frame)
				return nil
			}
			stream.OnPut = func(int, flume.Receipt) error {
				p.forget()
				return nil
			}
			return stream.Run(ctx, feed)
		},
	}, err
}

func validIn(set charset.Charset) func([]byte) bool {
	if set.IsUTF8() {
		return utf8.Valid
	}
	return func(message []byte) bool { return !bytes.ContainsRune(set.Decode(message), utf8.RuneError) }
}

// reporter counts each faulty message. It logs the 1st, 2nd, 4th, 8th and so on, since some senders send nothing else.
func reporter(env *flume.Env) func(status string) {
	faults := metrics.SourceOf(env.Metrics).EventReadFail
	return func(status string) {
		switch count := faults.Add(1); {
		case count&(count-1) != 0:
		case status == incomplete:
			env.Log.Warn("a message was cut short, by eventSize or by its sender; the event is marked "+statusHeader+" = "+incomplete, zap.Int64("faults", count))
		default:
			env.Log.Warn("a message is not syslog; the event is marked "+statusHeader+" = "+invalid, zap.Int64("faults", count))
		}
	}
}
