package netcat

import (
	"bytes"
	"net/netip"

	"flume-agent/flume"
	"flume-agent/internal/net/receiver"
)

// UDPSpec is the netcatudp source.
var UDPSpec = flume.Define(flume.Info{
	Name:    "netcatudp",
	Aliases: []string{"org.apache.flume.source.NetcatUdpSource"},
	Help:    "Listens on a UDP port, and makes an event of each line of each datagram.",
	Framing: flume.Framing(func(o udpOptions, _ *flume.Env) (flume.Framer, error) {
		return receiver.DatagramFramer(o.addLines), nil
	}),
}, func(o udpOptions, env *flume.Env) (flume.Source, error) {
	env.Guarantee = flume.Unacknowledged()
	return &receiver.Datagrams{Host: o.Bind, Port: o.Port, Env: env, Build: o.addLines}, nil
})

type udpOptions struct {
	Bind          string `key:"bind" help:"The address to listen on. Unset, all of them."`
	Port          int    `key:"port" required:"true" max:"65535" help:"The port to listen on."`
	RemoteAddress string `key:"remoteAddress" alias:"remoteAddressHeader" help:"A header for the sender, written as /192.0.2.1:5140."`
}

func (o udpOptions) addLines(batch *flume.Batch, datagram []byte, from netip.AddrPort) {
	var headers flume.Headers
	if o.RemoteAddress != "" {
		var address [64]byte
		value := batch.Text(from.AppendTo(append(address[:0], '/')))
		headers = append(batch.NewHeaders(1), flume.Header{Key: o.RemoteAddress, Value: value})
	}
	newline := []byte{'\n'}
	for line := range bytes.SplitSeq(bytes.TrimSuffix(datagram, newline), newline) {
		batch.Add(headers, line)
	}
}
