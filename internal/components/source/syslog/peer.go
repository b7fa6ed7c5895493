package syslog

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"strings"
	"sync"
	"time"

	"flume-agent/flume"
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

type resolver interface {
	LookupAddr(ctx context.Context, address string) ([]string, error)
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// peers remembers the headers for each sender, so that a datagram costs no lookup.
type peers struct {
	peerOptions
	resolver resolver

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
		headers = append(headers, flume.Header{Key: p.HostnameHeader, Value: p.name(address)})
	}
	return slices.Clip(headers)
}

// name believes only a name that leads back to the address, since whoever owns an address can give it any.
func (p *peers) name(address netip.Addr) string {
	ctx, cancel := context.WithTimeout(context.Background(), lookupTimeout)
	defer cancel()
	names, _ := p.resolver.LookupAddr(ctx, address.String()) // On an error there are none.
	for _, name := range names {
		addresses, _ := p.resolver.LookupNetIP(ctx, "ip", name)
		if slices.ContainsFunc(addresses, func(a netip.Addr) bool { return a.Unmap() == address }) {
			return strings.TrimSuffix(name, ".")
		}
	}
	return address.String()
}
