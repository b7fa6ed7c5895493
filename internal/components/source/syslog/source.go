package syslog

import (
	"context"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strconv"

	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/format/framing"
	"flume-agent/internal/net/receiver"
	"flume-agent/internal/net/tcpserver"
	"flume-agent/internal/observe/metrics"
)

const minEventSize = 10

func newUDP(o udpOptions, env *flume.Env) (flume.Source, error) {
	env.Guarantee = flume.Unacknowledged()
	build, err := o.builder(newPeers(o.peerOptions), env)
	return &receiver.Datagrams{Host: o.Host, Port: o.Port, Env: env, Build: build}, err
}

func (o udpOptions) builder(peers *peers, env *flume.Env) (receiver.DatagramBuilder, error) {
	custom, err := o.Format.compile()
	p := parser{dialect: singlePort, keep: o.Keep, custom: custom, report: reporter(env)}
	return func(batch *flume.Batch, datagram []byte, from netip.AddrPort) {
		p.setPeer(peers.headers(from.Addr()))
		p.add(batch, framing.Frame{Data: datagram})
	}, err
}

// streams is what the TCP sources do with their connections.
type streams struct {
	streamOptions
	commonOptions
	ports  []int
	singly bool
	// forPort starts each connection's parser.
	forPort func(int) parser
}

func newTCP(o tcpOptions, env *flume.Env) (flume.Source, error) {
	s, err := o.streams()
	if err != nil {
		return nil, err
	}
	return s.listen(env)
}

func (o tcpOptions) streams() (streams, error) {
	custom, err := o.Format.compile()
	return streams{
		streamOptions: o.streamOptions, commonOptions: o.commonOptions, ports: []int{o.Port}, singly: true,
		forPort: func(int) parser { return parser{dialect: singlePort, custom: custom} },
	}, err
}

func newMultiport(o multiportOptions, env *flume.Env) (flume.Source, error) {
	for _, port := range slices.Sorted(maps.Keys(o.PortCharsets)) {
		if number, err := strconv.Atoi(port); err != nil || !slices.Contains(o.Ports, number) {
			env.Config.Warnf("charset.port."+port, "is not used: %s is not one of the ports", port)
		}
	}
	return o.streams().listen(env)
}

func (o multiportOptions) streams() streams {
	ports := slices.Compact(slices.Sorted(slices.Values(o.Ports)))
	return streams{streamOptions: o.streamOptions, commonOptions: o.commonOptions, ports: ports, forPort: func(port int) parser {
		set, ok := o.PortCharsets[strconv.Itoa(port)]
		if !ok {
			set = o.Charset
		}
		p := parser{dialect: multiport, text: textCheck{set: &set}}
		if o.PortHeader != "" {
			p.peer = flume.Headers{{Key: o.PortHeader, Value: strconv.Itoa(port)}}
		}
		return p
	}}
}

func (s streams) listen(env *flume.Env) (flume.Source, error) {
	env.Guarantee = flume.Unacknowledged()
	secure, err := s.Config(env)
	peers, report := newPeers(s.peerOptions), reporter(env)
	return &receiver.Listener{
		Settings: tcpserver.Settings{Options: s.Options, Host: s.Host, Ports: s.ports, Log: env.Log, Metrics: env.Metrics},
		TLS:      secure,
		Handle: func(ctx context.Context, conn *net.TCPConn, stream *receiver.Stream, feed *receiver.Feed) error {
			peer := peers.headers(conn.RemoteAddr().(*net.TCPAddr).AddrPort().Addr().Unmap())
			s.frame(stream, conn.LocalAddr().(*net.TCPAddr).Port, peer, report)
			return stream.Run(ctx, feed)
		},
	}, err
}

// frame has stream make an event of each message that a peer with those headers sends to port.
func (s streams) frame(stream *receiver.Stream, port int, peer flume.Headers, report func(status string)) {
	p := s.forPort(port)
	p.keep, p.report, p.peer = s.Keep, report, overlay(nil, p.peer, peer)
	stream.Splitter = framing.Splitter{Limit: max(s.EventSize, minEventSize), OctetCounts: true, NULs: true}
	stream.Singly, stream.OnRead = s.singly, p.text.preview
	stream.Build = func(batch *flume.Batch, frame framing.Frame) error {
		p.add(batch, frame)
		return nil
	}
	stream.OnPut = func(int, flume.Receipt) error {
		p.forget()
		return nil
	}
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
