package tlsconf_test

import (
	"crypto/tls"
	"crypto/x509"
	"slices"
	"testing"

	"flume-agent/flume/flumetest"
	"flume-agent/internal/net/tlsconf"
	"flume-agent/internal/net/tlsconf/tlstest"
	"flume-agent/internal/testing/expect"
)

func TestServersAreJudgedAsJavaDoes(t *testing.T) {
	for name, peer := range tlstest.Peers(t) {
		t.Run(name, func(t *testing.T) {
			rig := flumetest.NewRig(t, "ssl = true\nverify-hostname = true\n"+peer.Trusted.TruststoreKeys())
			server, client := build(t, serverSpec, peer.KeystoreKeys()), flumetest.Build(t, rig, clientSpec)
			for range 2 {
				if _, err := connectTo(t, peer.Host, server, client()); (err == nil) != peer.AsServer {
					t.Fatalf("got %v", err)
				}
			}
			want := min(len(peer.Warning), 1)
			expect.Equal(t, []int{rig.Logs.Len(), rig.Logs.FilterMessageSnippet(peer.Warning).Len()}, want, want)
		})
	}
}

func TestClientsAreJudgedAsJavaDoes(t *testing.T) {
	identity := tlstest.NewAuthority(t).KeystoreKeys()
	for name, peer := range tlstest.Peers(t) {
		t.Run(name, func(t *testing.T) {
			server := build(t, serverSpec, identity+peer.Trusted.TruststoreKeys()+"require-client-cert = true")
			_, err := connect(t, server, &tls.Config{
				InsecureSkipVerify:   true,
				GetClientCertificate: func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return new(peer.TLS()), nil },
			})
			if (err == nil) != peer.AsClient {
				t.Fatalf("got %v", err)
			}
		})
	}
}

func TestAKeystoresCertificatesMayBeInAnyOrder(t *testing.T) {
	root := tlstest.NewAuthority(t)
	branch := root.Sign(&x509.Certificate{IsCA: true, BasicConstraintsValid: true, RawSubject: tlstest.NewAuthority(t).Certificate.RawSubject})
	leaf := branch.Issue("collector")
	for _, order := range [][]tlstest.Identity{{root, branch, leaf}, {branch, leaf, root}, {leaf, root, branch}} {
		text := slices.Concat(order[0].CertificatePEM(), order[1].CertificatePEM(), leaf.KeyPEM(), order[2].CertificatePEM())
		for _, path := range []string{leaf.KeystoreOf(order[0].Certificate, order[1].Certificate, order[2].Certificate), tlstest.File(t, text)} {
			identity, err := tlsconf.Store{Path: path, Password: tlstest.Password}.Identity()
			expect.NoError(t, err)
			if !slices.EqualFunc(identity.Certificate, leaf.TLS().Certificate, slices.Equal) {
				t.Error("the chain is out of order")
			}
		}
	}
}
