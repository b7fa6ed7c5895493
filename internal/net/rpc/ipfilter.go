package rpc

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"flume-agent/internal/java/localhost"
)

const lookupTimeout = 5 * time.Second

// IPFilter is a list of rules such as allow:ip:10.1.*,deny:name:*.example.com.
// The first that matches decides, and a peer that matches none is let in.
type IPFilter struct {
	rules    []ipRule
	resolver localhost.Resolver
}

type ipRule struct {
	text    string
	allow   bool
	matches func(peer) bool
}

type peer struct {
	address netip.Addr
	isLocal bool
	// name is looked up when a rule first needs it.
	name func() string
}

// UnmarshalText reads the value of ipFilterRules.
func (f *IPFilter) UnmarshalText(text []byte) error {
	*f = IPFilter{resolver: net.DefaultResolver}
	for item := range strings.SplitSeq(string(text), ",") {
		item = strings.TrimSpace(item)
		if item == "" {
			continue
		}
		rule, err := parseIPRule(item)
		if err != nil {
			return fmt.Errorf("rule %q: %w", item, err)
		}
		f.rules = append(f.rules, rule)
	}
	if len(f.rules) == 0 {
		return errors.New("holds no rule")
	}
	return nil
}

func parseIPRule(text string) (ipRule, error) {
	action, rest, _ := strings.Cut(text, ":")
	kind, pattern, _ := strings.Cut(rest, ":")
	if action != "allow" && action != "deny" || kind != "ip" && kind != "name" || pattern == "" || strings.ContainsAny(pattern, " \t") {
		return ipRule{}, errors.New("write allow or deny, then :ip: or :name:, then a pattern without spaces")
	}
	// Flume makes the pattern a regex in this way, so classes such as [1-3] work too.
	glob, err := regexp.Compile("(?i)^(?:" + strings.NewReplacer(".", `\.`, "*", ".*", "?", ".").Replace(pattern) + ")$")
	rule := ipRule{text: text, allow: action == "allow"}
	switch {
	case kind == "name" && pattern == "localhost":
		rule.matches = func(p peer) bool { return p.isLocal }
	case kind == "name":
		rule.matches = func(p peer) bool { return glob.MatchString(p.name()) }
	case strings.Contains(pattern, "/"):
		var network netip.Prefix
		network, err = netip.ParsePrefix(pattern)
		rule.matches = func(p peer) bool { return network.Contains(p.address) }
	default:
		rule.matches = func(p peer) bool {
			return glob.MatchString(p.address.String()) || glob.MatchString(javaText(p.address))
		}
	}
	return rule, err
}

var leadingZeroes = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\b0{1,3}(\w)`) })

// javaText writes an address as Java does, with all eight groups of IPv6.
func javaText(address netip.Addr) string {
	return leadingZeroes().ReplaceAllString(address.StringExpanded(), "$1")
}

func (f *IPFilter) admit(ctx context.Context, conn net.Conn) error {
	return f.check(ctx, addressOf(conn.RemoteAddr()), addressOf(conn.LocalAddr()))
}

func addressOf(a net.Addr) netip.Addr { return a.(*net.TCPAddr).AddrPort().Addr().Unmap().WithZone("") }

func (f *IPFilter) check(ctx context.Context, remote, local netip.Addr) error {
	p := peer{
		address: remote,
		isLocal: remote == local || remote == netip.AddrFrom4([4]byte{127, 0, 0, 1}),
		name:    sync.OnceValue(func() string { return localhost.PeerName(ctx, f.resolver, remote, lookupTimeout) }),
	}
	if i := slices.IndexFunc(f.rules, func(r ipRule) bool { return r.matches(p) }); i >= 0 && !f.rules[i].allow {
		return fmt.Errorf("the peer is refused by %s in ipFilterRules", f.rules[i].text)
	}
	// A lookup that a stop cut short must not let a peer in.
	return ctx.Err()
}
