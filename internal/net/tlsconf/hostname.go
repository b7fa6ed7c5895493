package tlsconf

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"net/netip"
	"path"
	"slices"
	"strings"
)

var subjectAltName = asn1.ObjectIdentifier{2, 5, 29, 17}

// usesCommonName reports whether Java would look for host in the common name.
func usesCommonName(c *x509.Certificate, host string) bool {
	return len(c.DNSNames) == 0 && isDomain(host) && isDomain(strings.ReplaceAll(c.Subject.CommonName, "*", "x"))
}

// withCommonName returns a copy whose common name counts as a DNS name, also for its authorities' name constraints.
func withCommonName(c *x509.Certificate) *x509.Certificate {
	named := *c
	named.DNSNames = []string{c.Subject.CommonName}
	named.Extensions = append(slices.Clip(c.Extensions), pkix.Extension{Id: subjectAltName})
	return &named
}

func verifyHost(c *x509.Certificate, host string) error {
	if isDomain(host) && slices.ContainsFunc(c.DNSNames, func(pattern string) bool { return matchesWildcard(pattern, host) }) {
		return nil
	}
	return c.VerifyHostname(host)
}

// matchesWildcard covers such names as web*.example.com, which Java accepts and crypto/x509 does not.
func matchesWildcard(pattern, host string) bool {
	wanted, domain, _ := strings.Cut(strings.ToLower(pattern), ".")
	first, rest, _ := strings.Cut(strings.TrimSuffix(strings.ToLower(host), "."), ".")
	matches, _ := path.Match(wanted, first) // A bad pattern matches nothing.
	return matches && domain != "" && domain == rest && isDomain(strings.ReplaceAll(pattern, "*", "x"))
}

// isDomain reports whether name is made of letters, digits, hyphens and dots, and is not an address.
func isDomain(name string) bool {
	const allowed = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789-."
	_, notAddress := netip.ParseAddr(name)
	return name != "" && strings.Trim(name, allowed) == "" && notAddress != nil
}
