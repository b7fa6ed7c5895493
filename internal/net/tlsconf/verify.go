package tlsconf

import (
	"crypto/tls"
	"crypto/x509"
	"slices"
	"sync"
	"time"

	"go.uber.org/zap"
)

// Trust says which peers to accept. It follows the JDK, which accepts more than
// crypto/tls: it heeds no dates of a certificate in the truststore, and finds a
// host's name in the common name too.
type Trust struct {
	// Certificates is a truststore's. With none, the system's authorities are trusted.
	Certificates []*x509.Certificate
	// AnyHost leaves out the check of a server's name.
	AnyHost bool
	Log     *zap.Logger
}

// VerifyServers has a client check servers. Connect with Handshake or SecureTransport.
func (t Trust) VerifyServers(c *tls.Config) {
	v := newVerifier(t, x509.ExtKeyUsageServerAuth)
	c.InsecureSkipVerify, c.VerifyConnection = true, v.verify
}

// verifyClients has a server require a certificate.
func (t Trust) verifyClients(c *tls.Config) {
	t.AnyHost = true
	v := newVerifier(t, x509.ExtKeyUsageClientAuth)
	c.ClientAuth, c.ClientCAs, c.VerifyConnection = tls.RequireAnyClientCert, v.roots, v.verify
}

// forHost returns a client's configuration for one host name or address.
func forHost(c *tls.Config, host string) *tls.Config {
	c = c.Clone()
	c.ServerName = host
	if verify := c.VerifyConnection; verify != nil {
		c.VerifyConnection = func(state tls.ConnectionState) error {
			state.ServerName = host // crypto/tls leaves an address out.
			return verify(state)
		}
	}
	return c
}

type verifier struct {
	Trust
	usage x509.ExtKeyUsage
	// roots is Certificates without their dates, or nil for the system's.
	roots *x509.CertPool
	// warned has a key for each warning given. Only trusted peers add to it.
	warned sync.Map
}

func newVerifier(t Trust, usage x509.ExtKeyUsage) *verifier {
	v := &verifier{Trust: t, usage: usage}
	if len(t.Certificates) > 0 {
		v.roots = x509.NewCertPool()
	}
	for _, certificate := range t.Certificates {
		undated := *certificate
		undated.NotBefore, undated.NotAfter = time.Time{}, time.Date(9999, 12, 31, 0, 0, 0, 0, time.UTC)
		v.roots.AddCert(&undated)
	}
	return v
}

func (v *verifier) verify(state tls.ConnectionState) error {
	chain := slices.Clone(state.PeerCertificates)
	byCommonName := !v.AnyHost && usesCommonName(chain[0], state.ServerName)
	if byCommonName {
		chain[0] = withCommonName(chain[0])
	}
	outdated, err := v.verifyChain(chain)
	if err == nil && !v.AnyHost {
		err = verifyHost(chain[0], state.ServerName)
	}
	if err != nil {
		return &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: err}
	}
	if outdated != nil {
		v.warnOnce("a certificate in the truststore has expired or is not yet valid; it is accepted, as Java does, but should be replaced", outdated)
	}
	if byCommonName {
		v.warnOnce("a server's certificate names its host only in the common name; it is accepted, as Java does, but should get a subject alternative name", chain[0])
	}
	return nil
}

// verifyChain returns the trusted certificate that a chain rests on, if that is outside its dates.
func (v *verifier) verifyChain(chain []*x509.Certificate) (outdated *x509.Certificate, err error) {
	anchors := chain[:1]
	if !slices.ContainsFunc(v.Certificates, chain[0].Equal) {
		anchors, err = v.anchorsOf(chain)
		if err != nil {
			return nil, err
		}
	}
	now := time.Now()
	for _, trusted := range v.Certificates {
		if !slices.ContainsFunc(anchors, trusted.Equal) {
			continue
		}
		if !now.Before(trusted.NotBefore) && !now.After(trusted.NotAfter) {
			return nil, nil
		}
		outdated = trusted
	}
	return outdated, nil
}

func (v *verifier) anchorsOf(chain []*x509.Certificate) (anchors []*x509.Certificate, err error) {
	options := x509.VerifyOptions{Roots: v.roots, Intermediates: x509.NewCertPool(), KeyUsages: []x509.ExtKeyUsage{v.usage}}
	for _, certificate := range chain[1:] {
		options.Intermediates.AddCert(certificate)
	}
	paths, err := chain[0].Verify(options)
	for _, path := range paths {
		anchors = append(anchors, path[len(path)-1])
	}
	return anchors, err
}

func (v *verifier) warnOnce(message string, about *x509.Certificate) {
	subject := about.Subject.String()
	if _, given := v.warned.LoadOrStore([2]string{message, subject}, true); !given {
		v.Log.Warn(message, zap.String("subject", subject), zap.Time("validFrom", about.NotBefore), zap.Time("validUntil", about.NotAfter))
	}
}
