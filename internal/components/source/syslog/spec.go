// Package syslog is the sources that take RFC 3164 and RFC 5424 messages over TCP, TLS and UDP.
package syslog

import (
	"flume-agent/flume"
	"flume-agent/internal/java/charset"
	"flume-agent/internal/net/tcpserver"
	"flume-agent/internal/net/tlsconf"
)

// TCPSpec is the syslogtcp source.
var TCPSpec = flume.Define(flume.Info{
	Name:    "syslogtcp",
	Aliases: []string{"org.apache.flume.source.SyslogTcpSource"},
	Help: "Takes syslog messages on a TCP port, each ended by a line feed or a NUL, or preceded by its length. " +
		"The headers are Facility, Severity, priority, version, timestamp and host. When a channel is full the sender waits.",
	Framing: flume.Framing(newTCPFramer),
}, newTCP)

// MultiportSpec is the multiport_syslogtcp source.
var MultiportSpec = flume.Define(flume.Info{
	Name:    "multiport_syslogtcp",
	Aliases: []string{"org.apache.flume.source.MultiportSyslogTCPSource"},
	Help: "Like syslogtcp, on several ports. As in Flume, it spells two headers Priority and Version, " +
		"and takes a timestamp without a zone for UTC.",
	Framing: flume.Framing(newMultiportFramer),
}, newMultiport)

// UDPSpec is the syslogudp source.
var UDPSpec = flume.Define(flume.Info{
	Name:    "syslogudp",
	Aliases: []string{"org.apache.flume.source.SyslogUDPSource"},
	Help: "Takes each UDP datagram as one syslog message, with the headers of syslogtcp. " +
		"Datagrams that the kernel has no room for are counted in EventDropCount.",
	Framing: flume.Framing(newUDPFramer),
}, newUDP)

type commonOptions struct {
	Host string     `key:"host" help:"The address to listen on. Unset, all of them."`
	Keep keptFields `key:"keepFields" default:"none" help:"What stays in the body besides the text: all, none, or some of priority, version, timestamp, hostname."`
	peerOptions
}

type streamOptions struct {
	EventSize int `key:"eventSize" default:"2500" unit:"bytes" help:"The longest message, at least 10. A longer one is cut into several events, marked by the header flume.syslog.status."`
	tcpserver.Options
	tlsconf.Server
}

type singlePortOptions struct {
	Port   int           `key:"port" required:"true" max:"65535" help:"The port to listen on."`
	Format formatOptions `key:"format"`
}

type udpOptions struct {
	singlePortOptions
	commonOptions
}

type tcpOptions struct {
	singlePortOptions
	commonOptions
	streamOptions
}

type multiportOptions struct {
	Ports        []int                      `key:"ports" required:"true" max:"65535" help:"The ports to listen on."`
	PortHeader   string                     `key:"portHeader" help:"A header for the port that a message came to."`
	Charset      charset.Charset            `key:"charset.default" default:"UTF-8" help:"The messages' charset. Bodies stay in it; one that is not valid in it is marked Invalid."`
	PortCharsets map[string]charset.Charset `key:"charset.port.*" help:"The charset of one port."`
	commonOptions
	streamOptions
	BatchSize       flume.NoEffect `key:"batchSize" help:"A batch is whatever has arrived."`
	ReadBufferBytes flume.NoEffect `key:"readBufferBytes" help:"Connections share a few large buffers."`
	NumProcessors   flume.NoEffect `key:"numProcessors" help:"Every core is used."`
}
