package syslog

import (
	"context"
	"net/netip"
	"testing"
	"testing/synctest"
	"time"

	"flume-agent/internal/testing/expect"
)

// fakeDNS gives every address the name web1.example, which belongs to 192.0.2.1.
type fakeDNS struct{ lookups int }

func (d *fakeDNS) LookupAddr(context.Context, string) ([]string, error) {
	d.lookups++
	return []string{"web1.example."}, nil
}

func (*fakeDNS) LookupNetIP(context.Context, string, string) ([]netip.Addr, error) {
	return []netip.Addr{netip.MustParseAddr("::ffff:192.0.2.1")}, nil
}

func TestPeerNamesAreConfirmedAndRemembered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		dns := &fakeDNS{}
		p := &peers{peerOptions: peerOptions{IPHeader: "ip", HostnameHeader: "name"}, resolver: dns}
		describe := func(address string) string { return string(p.headers(netip.MustParseAddr(address)).AppendText(nil)) }
		expect.Equal(t, []string{describe("192.0.2.1"), describe("192.0.2.2"), describe("192.0.2.1")},
			"{ip=192.0.2.1, name=web1.example}", "{ip=192.0.2.2, name=192.0.2.2}", "{ip=192.0.2.1, name=web1.example}")
		before := dns.lookups
		time.Sleep(peerLifetime + time.Second)
		describe("192.0.2.1")
		expect.Equal(t, []int{before, dns.lookups}, 2, 3)
	})
}
