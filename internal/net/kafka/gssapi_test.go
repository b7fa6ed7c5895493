package kafka

import (
	"context"
	"errors"
	"net/netip"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/sasl"

	"flume-agent/internal/testing/expect"
)

// zone maps names to addresses, and addresses to names.
type zone map[string]string

func (z zone) LookupNetIP(_ context.Context, _, host string) ([]netip.Addr, error) {
	address, err := netip.ParseAddr(z[strings.TrimSuffix(strings.ToLower(host), ".")])
	if err != nil {
		return nil, err
	}
	return []netip.Addr{address}, nil
}

func (z zone) LookupAddr(_ context.Context, address string) ([]string, error) {
	return strings.Fields(z[address]), nil
}

// emptyKDC notes what it is asked for, and has no ticket.
type emptyKDC struct{ asked []string }

func (*emptyKDC) Name() string { return "GSSAPI" }

func (k *emptyKDC) Authenticate(_ context.Context, address string) (sasl.Session, []byte, error) {
	k.asked = append(k.asked, strings.TrimSuffix(address, ":9092"))
	return nil, nil, errors.New("unknown principal")
}

func TestTheBrokersPrincipalIsNamedAsInJavaAndThenAsGiven(t *testing.T) {
	names := zone{
		"192.0.2.1": "B1.example.com.", "b1.example.com": "192.0.2.1", "b1": "192.0.2.1", "alias.example.com": "192.0.2.1",
		"192.0.2.2": "b1.example.com.", "2001:db8::1": "b6.example.com.", "b6.example.com": "2001:db8::1",
	}
	for host, want := range map[string][]string{
		"192.0.2.1":         {"b1.example.com", "192.0.2.1"},
		"[2001:db8::1]":     {"b6.example.com", "[2001:db8::1]"},
		"192.0.2.2":         {"192.0.2.2"}, // Its name does not lead back to it.
		"192.0.2.3":         {"192.0.2.3"},
		"b1":                {"b1.example.com", "b1"},
		"B1.Example.com.":   {"b1.example.com", "B1.Example.com."},
		"b1.example.com":    {"b1.example.com"},
		"alias.example.com": {"alias.example.com"},
	} {
		kdc := new(emptyKDC)
		if _, _, err := (canonicalHost{kdc, names}).Authenticate(t.Context(), host+":9092"); err == nil {
			t.Errorf("%s got a ticket", host)
		}
		expect.Equal(t, kdc.asked, want...)
	}
}
