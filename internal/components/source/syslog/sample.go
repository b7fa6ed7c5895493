package syslog

import (
	"context"
	"net/netip"

	"flume-agent/flume"
	"flume-agent/internal/net/receiver"
)

func newUDPFramer(o udpOptions, env *flume.Env) (flume.Framer, error) {
	build, err := o.builder(samplePeers(o.peerOptions), env)
	return receiver.DatagramFramer(build), err
}

func newTCPFramer(o tcpOptions, env *flume.Env) (flume.Framer, error) {
	s, err := o.streams()
	return s.framer(env), err
}

func newMultiportFramer(o multiportOptions, env *flume.Env) (flume.Framer, error) {
	return o.streams().framer(env), nil
}

// framer takes a sample for one connection to the lowest port.
func (s streams) framer(env *flume.Env) flume.Framer {
	return receiver.StreamFramer(func(stream *receiver.Stream) {
		s.frame(stream, s.ports[0], samplePeers(s.peerOptions).headers(receiver.SamplePeer.Addr()), reporter(env))
	})
}

// samplePeers asks no name server, so that a sample's headers are the same on every machine.
func samplePeers(o peerOptions) *peers { return &peers{peerOptions: o, resolver: noNames{}} }

type noNames struct{}

func (noNames) LookupAddr(context.Context, string) ([]string, error) { return nil, nil }

func (noNames) LookupNetIP(context.Context, string, string) ([]netip.Addr, error) { return nil, nil }
