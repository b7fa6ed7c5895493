package tlsconf_test

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/pavlo-v-chernykh/keystore-go/v4"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/net/tlsconf"
	"flume-agent/internal/net/tlsconf/tlstest"
	"flume-agent/internal/testing/expect"
)

var (
	serverSpec = flume.Define(flume.Info{Name: "server"}, tlsconf.Server.Config)
	clientSpec = flume.Define(flume.Info{Name: "client"}, tlsconf.Client.Config)
)

func build[T any](t *testing.T, spec flume.Spec[T], keys string) T {
	t.Helper()
	return flumetest.Build(t, flumetest.NewRig(t, "ssl = true\n"+keys), spec)
}

// connect shakes hands with the host "collector", and returns the errors of both sides.
func connect(t *testing.T, server, client *tls.Config) (tls.ConnectionState, error) {
	return connectTo(t, "collector", server, client)
}

func connectTo(t *testing.T, host string, server, client *tls.Config) (tls.ConnectionState, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	expect.NoError(t, err)
	defer listener.Close()
	done := make(chan error)
	go func() {
		conn, err := listener.Accept()
		if err == nil {
			err = errors.Join(tls.Server(conn, server).Handshake(), conn.Close())
		}
		done <- err
	}()
	socket, err := net.Dial("tcp", listener.Addr().String())
	expect.NoError(t, err)
	defer socket.Close()
	conn, err := tlsconf.Handshake(t.Context(), socket, client, net.JoinHostPort(host, "1"))
	if err != nil {
		return tls.ConnectionState{}, errors.Join(err, <-done)
	}
	_, err = io.Copy(io.Discard, conn)
	return conn.(*tls.Conn).ConnectionState(), errors.Join(err, <-done)
}

func jks(t *testing.T, id tlstest.Identity) string {
	store := keystore.New()
	certificate := keystore.Certificate{Type: "X.509", Content: id.Certificate.Raw}
	expect.NoError(t, store.SetPrivateKeyEntry("key", keystore.PrivateKeyEntry{PrivateKey: id.KeyDER(), CertificateChain: []keystore.Certificate{certificate}}, []byte(tlstest.Password)))
	var data bytes.Buffer
	expect.NoError(t, store.Store(&data, []byte(tlstest.Password)))
	return tlstest.File(t, data.Bytes())
}

func TestWhoIsAccepted(t *testing.T) {
	const password = "\nkeystore-password = changeit\n"
	ca, otherCA := tlstest.NewAuthority(t), tlstest.NewAuthority(t)
	right, misnamed := ca.Issue("collector"), ca.Issue("elsewhere")
	trustPEM := "truststore = " + tlstest.File(t, ca.CertificatePEM()) + "\n"
	savedOnWindows := append([]byte("\ufeff"), bytes.ReplaceAll(append(right.CertificatePEM(), right.KeyPEM()...), []byte("\n"), []byte("\r\n"))...)
	mutual := right.KeystoreKeys() + ca.TruststoreKeys() + "require-client-cert = true"
	for name, c := range map[string]struct{ server, client, refusal string }{
		"PKCS12 called JKS":           {right.KeystoreKeys() + "keystore-type = jks", ca.TruststoreKeys(), ""},
		"JKS, trusted without a seal": {"keystore = " + jks(t, right) + password, "truststore = " + jks(t, right), ""},
		"a keystore as truststore":    {right.KeystoreKeys(), "truststore-password = changeit\ntruststore = " + right.Keystore(), ""},
		"PEM in two files":            {"keystore = " + tlstest.File(t, right.CertificatePEM()) + "\nkeystore-key = " + tlstest.File(t, right.KeyPEM()), trustPEM, ""},
		"PEM with BOM and CRLF":       {"keystore = " + tlstest.File(t, savedOnWindows), trustPEM, ""},
		"another authority":           {otherCA.Issue("collector").KeystoreKeys(), ca.TruststoreKeys(), "unknown authority"},
		"the system's authorities":    {right.KeystoreKeys(), "", "unknown authority"},
		"trust-all-certs":             {otherCA.KeystoreKeys(), "trust-all-certs = true", ""},
		"another name, as in Flume":   {misnamed.KeystoreKeys(), ca.TruststoreKeys(), ""},
		"another name, verified":      {misnamed.KeystoreKeys(), ca.TruststoreKeys() + "verify-hostname = true", "not collector"},
		"another name, with PEM":      {misnamed.KeystoreKeys(), trustPEM, "not collector"},
		"another name, PEM, unheeded": {misnamed.KeystoreKeys(), trustPEM + "verify-hostname = false", ""},
		"a client certificate":        {mutual, trustPEM + ca.Issue("web1").KeystoreKeys(), ""},
		"no client certificate":       {mutual, trustPEM, "didn't provide a certificate"},
		"an untrusted certificate":    {mutual, trustPEM + otherCA.Issue("web1").KeystoreKeys(), "certificate"},
		"no protocol in common":       {right.KeystoreKeys() + "exclude-protocols = SSLv3 TLSv1.2", trustPEM + "include-protocols = TLSv1.2", "unsupported versions"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := connect(t, build(t, serverSpec, c.server), build(t, clientSpec, c.client)())
			if (err == nil) != (c.refusal == "") || err != nil && !strings.Contains(err.Error(), c.refusal) {
				t.Fatalf("got %v, want %q", err, c.refusal)
			}
		})
	}
}

func TestGlobalFallbacks(t *testing.T) {
	const suite = "TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384"
	ca := tlstest.NewAuthority(t)
	t.Setenv("FLUME_SSL_KEYSTORE_PATH", "/overridden/by/the/property")
	t.Setenv("FLUME_SSL_KEYSTORE_PASSWORD", tlstest.Password)
	t.Setenv("FLUME_SSL_TRUSTSTORE_PATH", ca.Truststore())
	t.Setenv("FLUME_SSL_TRUSTSTORE_PASSWORD", tlstest.Password)
	t.Setenv("FLUME_SSL_INCLUDE_CIPHERSUITES", "TLS_UNKNOWN,"+suite)
	rig := flumetest.NewRig(t, "ssl = true")
	rig.System["javax.net.ssl.keyStore"] = ca.Issue("collector").Keystore()
	state, err := connect(t, flumetest.Build(t, rig, serverSpec), build(t, clientSpec, "")())
	if got := tls.CipherSuiteName(state.CipherSuite); err != nil || got != suite {
		t.Fatalf("agreed on %s, with error %v", got, err)
	}
}

func TestARenewedStoreIsTakenUp(t *testing.T) {
	ca := tlstest.NewAuthority(t)
	path := ca.Issue("old").Keystore()
	server, client := build(t, serverSpec, "keystore-password = changeit\nkeystore = "+path), build(t, clientSpec, ca.TruststoreKeys())()
	for i, step := range []struct{ store, want string }{{tlstest.File(t, []byte("half written")), "old"}, {ca.Issue("new").Keystore(), "new"}} {
		expect.NoError(t, errors.Join(os.Rename(step.store, path), os.Chtimes(path, time.Time{}, time.Unix(int64(i), 0))))
		state, err := connect(t, server, client)
		expect.NoError(t, err)
		expect.Equal(t, state.PeerCertificates[0].DNSNames, step.want)
	}
}

func TestDiagnostics(t *testing.T) {
	id := tlstest.NewAuthority(t)
	on, store := "ssl = true\n", "ssl = true\n"+id.KeystoreKeys()
	for keys, want := range map[string]string{
		on:                                  "error: x.keystore: is required",
		id.KeystoreKeys():                   "warning: x.keystore: is not used",
		"require-client-cert = true":        "error: x.require-client-cert: needs ssl",
		store + id.TruststoreKeys():         "warning: x.truststore: is not used",
		on + "keystore = /no/such":          "no such file",
		on + "keystore = " + id.Keystore():  "its password is wrong or not set",
		on + "keystore = " + jks(t, id):     "its password is wrong or not set",
		store + "keystore-type = JCEKS":     "error: x.keystore-type",
		store + "include-protocols = TLSv1": "error: x.include-protocols",

		store + "require-client-cert = true":                                                     "error: x.truststore: is required",
		store + "include-cipher-suites = TLS_AES_256_GCM_SHA384":                                 "error: x.include-cipher-suites",
		store + "exclude-cipher-suites = TLS_AES_128_GCM_SHA256":                                 "warning: x.exclude-cipher-suites: TLSv1.3 is off",
		on + "keystore = " + tlstest.File(t, id.CertificatePEM()):                                "holds no private key",
		on + "keystore-password = changeit\nkeystore = " + id.Truststore():                       "holds no private key",
		on + "keystore = " + tlstest.File(t, []byte("text")):                                     "not a JKS, PKCS12 or PEM file",
		on + "keystore = testdata/encrypted.crt\nkeystore-key = testdata/keys/pbe-sha1-3des.pem": "is encrypted, and its password is wrong or not set",
	} {
		if got := flumetest.Diagnose(flumetest.NewRig(t, keys), serverSpec); !strings.Contains(got, want) {
			t.Errorf("%q gave %q, want %q", keys, got, want)
		}
	}
	for keys, want := range map[string]string{
		on:                  "warning: x.ssl: any certificate from a public authority",
		id.TruststoreKeys(): "warning: x.truststore: is not used",
		on + "trust-all-certs = true\nverify-hostname = true": "error: x.verify-hostname",
	} {
		if got := flumetest.Diagnose(flumetest.NewRig(t, keys), clientSpec); !strings.Contains(got, want) {
			t.Errorf("%q gave %q, want %q", keys, got, want)
		}
	}
}

// The store is from: openssl pkcs12 -export -nokeys -in openssl-nokeys.pem -passout pass:changeit
func TestATruststoreFromOpenSSL(t *testing.T) {
	got, err := tlsconf.Store{Path: "testdata/openssl-nokeys.p12", Password: "changeit"}.Authorities()
	expect.NoError(t, err)
	want, err := tlsconf.Store{Path: "testdata/openssl-nokeys.pem"}.Authorities()
	expect.NoError(t, err)
	if !slices.EqualFunc(got, want, (*x509.Certificate).Equal) {
		t.Fatal("the certificates differ")
	}
}
