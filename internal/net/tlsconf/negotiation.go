package tlsconf

import (
	"crypto/tls"
	"slices"
	"strings"

	"flume-agent/flume"
)

// filter is a pair of include and exclude lists. An empty include list allows all.
type filter struct{ include, exclude []string }

func (f filter) allows(name string) bool {
	return (len(f.include) == 0 || slices.Contains(f.include, name)) && !slices.Contains(f.exclude, name)
}

// Config returns a configuration with the versions and suites that the lists allow, and nothing else set.
func (o Negotiation) Config(keys flume.Config, system flume.System) (*tls.Config, error) {
	protocols := filter{names(o.IncludeProtocols, system, "flume.ssl.include.protocols"), names(o.ExcludeProtocols, system, "flume.ssl.exclude.protocols")}
	suites := filter{names(o.IncludeCipherSuites, system, "flume.ssl.include.cipherSuites"), names(o.ExcludeCipherSuites, system, "flume.ssl.exclude.cipherSuites")}
	use12, use13 := protocols.allows("TLSv1.2"), protocols.allows("TLSv1.3")
	if !use12 && !use13 {
		return nil, flume.Invalidf(keyOf(protocols, "protocols"), "the protocol lists leave neither TLSv1.2 nor TLSv1.3")
	}
	allowed12, allowed13, all13 := suites.split()
	use12 = use12 && len(allowed12) > 0
	// crypto/tls offers all of TLS 1.3's suites or none.
	partial13 := use13 && len(allowed13) > 0 && len(allowed13) < len(all13)
	use13 = use13 && len(allowed13) == len(all13)
	switch key := keyOf(suites, "cipher-suites"); {
	case !use12 && !use13:
		return nil, flume.Invalidf(key, "the lists leave no usable cipher suite; allow one for TLSv1.2, or all of %s", strings.Join(all13, " "))
	case partial13:
		keys.Warnf(key, "TLSv1.3 is off, because it needs all of %s", strings.Join(all13, " "))
	}
	c := &tls.Config{MinVersion: tls.VersionTLS12, MaxVersion: tls.VersionTLS13, CipherSuites: allowed12}
	if !use12 {
		c.MinVersion = tls.VersionTLS13
	}
	if !use13 {
		c.MaxVersion = tls.VersionTLS12
	}
	return c, nil
}

// split sorts the allowed suites by protocol. The dated AES suites that Java still enables are used only when named.
func (f filter) split() (allowed12 []uint16, allowed13, all13 []string) {
	dated := slices.DeleteFunc(tls.InsecureCipherSuites(), func(s *tls.CipherSuite) bool {
		return !strings.Contains(s.Name, "_AES_") || !slices.Contains(f.include, s.Name)
	})
	for _, suite := range append(tls.CipherSuites(), dated...) {
		is13 := slices.Contains(suite.SupportedVersions, tls.VersionTLS13)
		if is13 {
			all13 = append(all13, suite.Name)
		}
		switch {
		case !f.allows(suite.Name):
		case is13:
			allowed13 = append(allowed13, suite.Name)
		default:
			allowed12 = append(allowed12, suite.ID)
		}
	}
	return allowed12, allowed13, all13
}

func keyOf(f filter, what string) string {
	if len(f.include) > 0 {
		return "include-" + what
	}
	return "exclude-" + what
}
