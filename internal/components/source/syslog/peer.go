package syslog

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/java/localhost"
)

type peerOptions struct {
	IPHeader       string `key:"clientIPHeader" help:"A header for the sender's address."`
	HostnameHeader string `key:"clientHostnameHeader" help:"A header for the sender's name in DNS, or its address if it has none."`
}

const (
	lookupTimeout = 2 * time.Second
	// The peers are all forgotten after peerLifetime, or when there are maxPeers.
	peerLifetime = 5 * time.Minute
	maxPeers     = 1 << 16
)

// peers remembers the headers for each sender, so that a datagram costs no lookup.
type peers struct {
	peerOptions
	resolver localhost.Resolver

	mu      sync.Mutex
	known   map[netip.Addr]func() flume.Headers
	expires time.Time
}

func newPeers(o peerOptions) *peers { return &peers{peerOptions: o, resolver: net.DefaultResolver} }

func (p *peers) headers(address netip.Addr) flume.Headers {
	if p.peerOptions == (peerOptions{}) {
		return nil
	}
	p.mu.Lock()
	if now := time.Now(); now.After(p.expires) || len(p.known) >= maxPeers {
		p.known, p.expires = map[netip.Addr]func() flume.Headers{}, now.Add(peerLifetime)
	}
	headers, ok := p.known[address]
	if !ok {
		headers = sync.OnceValue(func() flume.Headers { return p.describe(address) })
		p.known[address] = headers
	}
	p.mu.Unlock()
	return headers()
}

func (p *peers) describe(address netip.Addr) (headers flume.Headers) {
	if p.IPHeader != "" && p.IPHeader != p.HostnameHeader {
		headers = append(headers, flume.Header{Key: p.IPHeader, Value: address.String()})
	}
	if p.HostnameHeader != "" {
		name := localhost.PeerName(context.Background(), p.resolver, address, lookupTimeout)
		headers = append(headers, flume.Header{Key: p.HostnameHeader, Value: name})
	}
	return slices.Clip(headers)
}
