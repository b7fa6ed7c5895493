// Package localhost finds this machine's address and name, and the names of its peers, as Java's InetAddress does.
package localhost

import (
	"context"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"
)

// Resolver is the part of net.Resolver that is needed.
type Resolver interface {
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
	LookupAddr(ctx context.Context, address string) ([]string, error)
}

// Address returns the address that the host name resolves to, IPv4 if it has one.
func Address(ctx context.Context, resolver Resolver) (string, error) {
	name, err := os.Hostname()
	if err != nil {
		return "", err
	}
	addresses, err := resolver.LookupNetIP(ctx, "ip", name)
	if err != nil {
		return "", err
	}
	first4 := slices.IndexFunc(addresses, func(a netip.Addr) bool { return a.Unmap().Is4() })
	return addresses[max(first4, 0)].Unmap().String(), nil
}

// CanonicalName returns the name that Address resolves back to, or failing that the address.
func CanonicalName(ctx context.Context, resolver Resolver) (string, error) {
	address, err := Address(ctx, resolver)
	if err != nil {
		return "", err
	}
	if names, _ := resolver.LookupAddr(ctx, address); len(names) > 0 {
		return strings.TrimSuffix(names[0], "."), nil
	}
	return address, nil
}

// PeerName returns a name of address that resolves back to it, since whoever holds
// an address can have it claim any name. If it finds none in time, it returns the address.
func PeerName(ctx context.Context, resolver Resolver, address netip.Addr, timeout time.Duration) string {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	names, _ := resolver.LookupAddr(ctx, address.String()) // On an error there are none.
	for _, name := range names {
		addresses, _ := resolver.LookupNetIP(ctx, "ip", name)
		if slices.ContainsFunc(addresses, func(a netip.Addr) bool { return a.Unmap() == address }) {
			return strings.TrimSuffix(name, ".")
		}
	}
	return address.String()
}
