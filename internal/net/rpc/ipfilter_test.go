package rpc

import (
	"context"
	"net/netip"
	"testing"
)

// directory has 192.0.2.1 and 192.0.2.66 both claim a name that is only the first's.
type directory struct{}

func (directory) LookupAddr(_ context.Context, address string) ([]string, error) {
	return map[string][]string{"192.0.2.1": {"Web1.example.com."}, "192.0.2.66": {"web1.example.com."}}[address], nil
}

func (directory) LookupNetIP(context.Context, string, string) ([]netip.Addr, error) {
	return []netip.Addr{netip.MustParseAddr("::ffff:192.0.2.1")}, nil
}

func TestIPFilter(t *testing.T) {
	for _, c := range []struct {
		rules, peer string
		admitted    bool
	}{
		{"deny:ip:10.*", "192.0.2.1", true},
		{"allow:ip:192.0.2.?, deny:ip:*", "192.0.2.1", true},
		{"allow:ip:192.0.2.?, deny:ip:*", "192.0.2.66", false},
		{"deny:ip:*,allow:ip:192.0.2.1", "192.0.2.1", false},
		{"deny:ip:192.0.2.[1-3]", "192.0.2.2", false},
		{"deny:ip:92.0.2.1", "192.0.2.1", true},
		{"deny:ip:192.0.2.64/26", "192.0.2.66", false},
		{"deny:ip:192.0.2.64/26", "192.0.2.1", true},
		{"deny:ip:2001:db8:0:0:0:0:0:100", "2001:db8::100", false},
		{"deny:ip:2001:db8::100", "2001:db8::100", false},
		{"allow:name:*.example.com,deny:ip:*", "192.0.2.1", true},
		{"allow:name:*.example.com,deny:ip:*", "192.0.2.66", false},
		{"deny:name:*", "192.0.2.7", false},
		{"allow:name:localhost,deny:ip:*", "127.0.0.1", true},
		{"allow:name:localhost,deny:ip:*", "192.0.2.200", true},
		{"allow:name:localhost,deny:ip:*", "192.0.2.1", false},
	} {
		var filter IPFilter
		if err := filter.UnmarshalText([]byte(c.rules)); err != nil {
			t.Fatal(err)
		}
		filter.resolver = directory{}
		if err := filter.check(t.Context(), netip.MustParseAddr(c.peer), netip.MustParseAddr("192.0.2.200")); (err == nil) != c.admitted {
			t.Errorf("%s on %s gave %v", c.rules, c.peer, err)
		}
	}
}

func TestBadIPRules(t *testing.T) {
	for _, rules := range []string{",", "allow", "permit:ip:*", "allow:host:*", "deny:ip:", "deny:ip:* # all", "deny:ip:[", "deny:ip:10.0.0.0/33"} {
		if new(IPFilter).UnmarshalText([]byte(rules)) == nil {
			t.Errorf("%q was accepted", rules)
		}
	}
}
