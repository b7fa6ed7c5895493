package tlstest

import (
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"testing"
	"time"
)

// Peer is a certificate to judge, with the JDK's verdict. The interop tests hold the verdicts against the JDK.
type Peer struct {
	Identity
	Trusted Identity
	// Host is the name that a client expects.
	Host string
	// AsServer says that it is accepted as Host, and AsClient that it is accepted as a client.
	AsServer, AsClient bool
	// Warning is a part of what a client that accepts it logs.
	Warning string
}

// Peers returns the cases in which crypto/tls and the JDK could differ.
func Peers(t testing.TB) map[string]Peer {
	const host, noName, outdated = "web1.example.com", "only in the common name", "has expired"
	past, future := time.Now().Add(-48*time.Hour), time.Now().Add(48*time.Hour)
	ca, self := NewAuthority(t), Identity{t: t}
	issue := func(issuer Identity, c x509.Certificate) Identity {
		c.Subject.CommonName, c.DNSNames = "web", []string{host}
		return issuer.Sign(&c)
	}
	named := func(issuer Identity, commonName string, c x509.Certificate) Identity {
		c.Subject.CommonName = commonName
		return issuer.Sign(&c)
	}
	authority := func(issuer Identity, name string, c x509.Certificate) Identity {
		c.IsCA, c.BasicConstraintsValid, c.KeyUsage = true, true, x509.KeyUsageCertSign
		return named(issuer, name, c)
	}
	var plain x509.Certificate
	loopback := x509.Certificate{IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	forServers := x509.Certificate{ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth}}
	expired, early := x509.Certificate{NotBefore: past}, x509.Certificate{NotBefore: future}
	pinned, pinnedEarly, pinnedIssued := issue(self, expired), issue(self, early), issue(ca, expired)
	pinnedOtherUse := issue(self, x509.Certificate{ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageCodeSigning}})
	oldRoot, oldBranch := authority(self, "old root", expired), authority(ca, "old branch", expired)
	confined := authority(ca, "confined", x509.Certificate{PermittedDNSDomains: []string{"example.org"}})
	commonName := []int{2, 5, 4, 3}
	twoNames := named(ca, "", x509.Certificate{Subject: pkix.Name{ExtraNames: []pkix.AttributeTypeAndValue{
		{Type: commonName, Value: "first.example.com"}, {Type: commonName, Value: host},
	}}})
	return map[string]Peer{
		"an alternative name":           {issue(ca, plain), ca, host, true, true, ""},
		"an address":                    {ca.Issue("127.0.0.1"), ca, "127.0.0.1", true, true, ""},
		"another address":               {ca.Issue("127.0.0.2"), ca, "127.0.0.1", false, true, ""},
		"a partial wildcard":            {ca.Issue("web*.example.com"), ca, host, true, true, ""},
		"another partial wildcard":      {ca.Issue("db*.example.com"), ca, host, false, true, ""},
		"a common name":                 {named(ca, "WEB1.example.com", plain), ca, host, true, true, noName},
		"a common name and an address":  {named(ca, host, loopback), ca, host, true, true, noName},
		"a wildcard as common name":     {named(ca, "*.example.com", plain), ca, host, true, true, noName},
		"a wildcard for two labels":     {named(ca, "*.com", plain), ca, host, false, true, ""},
		"a bare wildcard":               {named(ca, "*", plain), ca, "web1", false, true, ""},
		"another common name":           {named(ca, "web2.example.com", plain), ca, host, false, true, ""},
		"a common name and another":     {named(ca, host, x509.Certificate{DNSNames: []string{"web2"}}), ca, host, false, true, ""},
		"an address as common name":     {named(ca, "127.0.0.1", plain), ca, "127.0.0.1", false, true, ""},
		"an underscore":                 {named(ca, "web_1", plain), ca, "web_1", false, true, ""},
		"the last of two common names":  {twoNames, ca, host, true, true, noName},
		"the first of two common names": {twoNames, ca, "first.example.com", false, true, ""},
		"a common name, untrusted":      {named(self, host, plain), ca, host, false, false, ""},
		"pinned and expired":            {pinned, pinned, host, true, true, outdated},
		"pinned and not yet valid":      {pinnedEarly, pinnedEarly, host, true, true, outdated},
		"pinned, issued and expired":    {pinnedIssued, pinnedIssued, host, true, true, outdated},
		"pinned, for another use":       {pinnedOtherUse, pinnedOtherUse, host, true, true, ""},
		"pinned, for another host":      {pinned, pinned, "web2.example.com", false, true, ""},
		"the name of a pinned one":      {issue(self, plain), pinned, host, false, false, ""},
		"expired":                       {pinnedIssued, ca, host, false, false, ""},
		"an expired root":               {issue(oldRoot, plain), oldRoot, host, true, true, outdated},
		"an expired intermediate":       {issue(oldBranch, plain), ca, host, false, false, ""},
		"a trusted, expired one":        {issue(oldBranch, plain), oldBranch, host, true, true, outdated},
		"for servers only":              {issue(ca, forServers), ca, host, true, false, ""},
		"for clients only":              {issue(ca, x509.Certificate{ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth}}), ca, host, false, true, ""},
		"within name constraints":       {named(confined, "web.example.org", plain), ca, "web.example.org", true, true, noName},
		"outside name constraints":      {issue(confined, plain), ca, host, false, false, ""},
		"a common name outside them":    {named(confined, host, forServers), ca, host, false, false, ""},
	}
}
