package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"flume-agent/test/rig"
)

// loopbackIdentity writes a PEM file with a key and a certificate for 127.0.0.1.
func loopbackIdentity(t *testing.T) (path string, trust *x509.CertPool) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	rig.Must(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	certificate, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	rig.Must(t, err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	rig.Must(t, err)
	text := slices.Concat(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certificate}), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: private}))
	path, trust = filepath.Join(t.TempDir(), "identity.pem"), x509.NewCertPool()
	rig.Must(t, os.WriteFile(path, text, 0o600))
	trust.AppendCertsFromPEM(text)
	return path, trust
}

func TestSyslogOverTLSLosesNothingAtAStop(t *testing.T) {
	t.Parallel()
	identity, trust := loopbackIdentity(t)
	port, out := rig.FreePort(t), t.TempDir()
	source := fmt.Sprintf("type = syslogtcp\nhost = 127.0.0.1\nport = %d\nkeepFields = all\nssl = true\nkeystore = %s", port, identity)
	agent := rig.Start(t, t.TempDir(), rig.Flow(source, "type = memory", rig.FileRoll(out)))
	var sent strings.Builder
	for i := range 20_000 {
		fmt.Fprintf(&sent, "<13>Mar  4 05:06:07 web%d app: line %d\n", i%3, i)
	}
	conn, err := tls.Dial("tcp", rig.Address(port), &tls.Config{RootCAs: trust})
	rig.Must(t, err)
	defer conn.Close()
	_, err = io.WriteString(conn, sent.String())
	rig.Must(t, err)
	agent.Await("the burst", func() bool { return len(rig.Written(out)) == sent.Len() })
	_, err = io.WriteString(io.MultiWriter(conn, &sent), "<13>Mar  4 05:06:07 web1 app: just before the stop\n")
	rig.Must(t, err)
	if code := agent.Stop(); code != 0 || rig.Written(out) != sent.String() {
		t.Fatalf("exit code %d, with %d of %d bytes written", code, len(rig.Written(out)), sent.Len())
	}
}

func TestHTTPSinkPostsOverTLSAndSetsAsideWhatIsRefused(t *testing.T) {
	t.Parallel()
	identity, _ := loopbackIdentity(t)
	port, home, out, refused := rig.FreePort(t), t.TempDir(), t.TempDir(), t.TempDir()
	receiver := rig.Start(t, t.TempDir(), rig.Flow(rig.Listen("http", port)+"enableSSL = true\nkeystore = "+identity, "type = memory", rig.FileRoll(out)))

	rig.Must(t, os.WriteFile(filepath.Join(home, "input"), []byte("[{body: one}]\nnot JSON\n[{body: two}]\n"), 0o600))
	sender := rig.Start(t, home, "a1.sources = r1\na1.channels = c1 c2\na1.sinks = k1 k2\na1.channels.c1.type = memory\na1.channels.c2.type = memory\n"+
		rig.Keys("a1.sources.r1", "type = exec\ncommand = cat input\nchannels = c1")+
		rig.Keys("a1.sinks.k1", "type = http\nchannel = c1\ndeadLetterChannel = c2\nendpoint = https://"+rig.Address(port))+
		rig.Keys("a1.sinks.k2", rig.FileRoll(refused)+"channel = c2"), "-Djavax.net.ssl.trustStore="+identity)
	receiver.Await("both events", func() bool { return rig.Written(out) == "one\ntwo\n" })
	sender.Await("the dead letter", func() bool { return rig.Written(refused) == "not JSON\n" })
}

func TestExecCommandsDieWithAKilledAgent(t *testing.T) {
	t.Parallel()
	out := t.TempDir()
	source := "type = exec\nshell = /bin/sh -c\ncommand = sh -c 'echo $$; exec sleep 600' | cat"
	agent := rig.Start(t, t.TempDir(), rig.Flow(source, "type = memory", rig.FileRoll(out)))
	agent.Await("the grandchild's id", func() bool { return strings.HasSuffix(rig.Written(out), "\n") })
	running := func() bool {
		command, _ := os.ReadFile("/proc/" + strings.TrimSpace(rig.Written(out)) + "/cmdline")
		return strings.HasPrefix(string(command), "sleep")
	}
	agent.Await("the grandchild", running)
	agent.Kill()
	rig.Eventually(t, "the grandchild's end", func() bool { return !running() })
}
