package kafka

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/sasl"

	"flume-agent/internal/java/localhost"
)

const nameLookupTimeout = 5 * time.Second

// canonicalHost is a Kerberos mechanism that asks for a ticket under the broker's name as Java finds
// it. Failing that it uses the host as given, since a principal may also hold an address or a short name.
type canonicalHost struct {
	sasl.Mechanism
	resolver localhost.Resolver
}

func (m canonicalHost) Authenticate(ctx context.Context, address string) (session sasl.Session, first []byte, err error) {
	host, port, _ := net.SplitHostPort(address) // It has just been dialled.
	var failures []error
	for _, name := range slices.Compact([]string{m.nameOf(ctx, host), host}) {
		session, first, err = m.Mechanism.Authenticate(ctx, net.JoinHostPort(name, port))
		if err == nil {
			return session, first, nil
		}
		failures = append(failures, err)
	}
	return nil, nil, errors.Join(failures...)
}

// nameOf looks up the name of an address, and completes a short name. It leaves an alias as it is.
func (m canonicalHost) nameOf(ctx context.Context, host string) string {
	ctx, cancel := context.WithTimeout(ctx, nameLookupTimeout)
	defer cancel()
	reverse := func(address netip.Addr) string {
		return strings.ToLower(localhost.PeerName(ctx, m.resolver, address.Unmap(), nameLookupTimeout))
	}
	if address, err := netip.ParseAddr(host); err == nil {
		return reverse(address)
	}
	name := strings.TrimSuffix(strings.ToLower(host), ".")
	addresses, _ := m.resolver.LookupNetIP(ctx, "ip", host) // On an error there are none.
	for _, address := range addresses {
		if full := reverse(address); strings.HasPrefix(full, name+".") {
			return full
		}
	}
	return name
}
