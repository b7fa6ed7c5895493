package kafka_test

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/components/sink/kafka"
	"flume-agent/internal/net/tlsconf/tlstest"
	"flume-agent/internal/testing/expect"
)

// attempt writes one event to a broker with these options, and returns the error's text or "delivered".
func attempt(t *testing.T, properties string, system flume.System, broker ...kfake.Opt) string {
	t.Helper()
	cluster := kfake.MustCluster(append(broker, kfake.NumBrokers(1), kfake.SeedTopics(1, "logs"))...)
	defer cluster.Close()
	keys := []string{"kafka.topic = logs", "kafka.bootstrap.servers = " + cluster.ListenAddrs()[0]}
	for line := range strings.Lines(properties) {
		keys = append(keys, "kafka.producer."+line)
	}
	rig := flumetest.NewRig(t, strings.Join(keys, "\n"))
	rig.System = system
	if err := flumetest.Open(t, rig, kafka.Spec).Write(t.Context(), []flume.Event{flumetest.Event("one")}); err != nil {
		return err.Error()
	}
	return "delivered"
}

func TestTLS(t *testing.T) {
	t.Parallel()
	ca := tlstest.NewAuthority(t)
	broker := func(host string, clients tls.ClientAuthType) kfake.Opt {
		id, pool := ca.Issue(host), x509.NewCertPool()
		pool.AddCert(ca.Certificate)
		return kfake.TLS(&tls.Config{
			Certificates: []tls.Certificate{{Certificate: [][]byte{id.Certificate.Raw}, PrivateKey: id.Key}},
			ClientAuth:   clients, ClientCAs: pool,
		})
	}
	trust := func(id tlstest.Identity) string {
		return "security.protocol = SSL\nssl.truststore.password = changeit\nssl.truststore.location = " + id.Truststore() + "\n"
	}
	const anyName = "ssl.disableTLSHostnameVerification = true"
	identity := "ssl.keystore.password = changeit\nssl.keystore.location = " + ca.Issue("agent").Keystore()
	global := flume.System{"javax.net.ssl.trustStore": tlstest.File(t, ca.CertificatePEM())}
	for name, c := range map[string]struct {
		properties string
		system     flume.System
		broker     kfake.Opt
		want       string
	}{
		"trusted":           {trust(ca), nil, broker("127.0.0.1", tls.NoClientCert), "delivered"},
		"global truststore": {"security.protocol = SSL", global, broker("127.0.0.1", tls.NoClientCert), "delivered"},
		"mutual":            {trust(ca) + identity, nil, broker("127.0.0.1", tls.RequireAndVerifyClientCert), "delivered"},
		"other name":        {trust(ca), nil, broker("other", tls.NoClientCert), "cannot validate certificate for 127.0.0.1"},
		"any name":          {trust(ca) + anyName, nil, broker("other", tls.NoClientCert), "delivered"},
		"other authority":   {trust(tlstest.NewAuthority(t)) + anyName, nil, broker("other", tls.NoClientCert), "unknown authority"},
	} {
		if got := attempt(t, c.properties, c.system, c.broker); !strings.Contains(got, c.want) {
			t.Errorf("%s: got %q, want %q", name, got, c.want)
		}
	}
}

func TestSASL(t *testing.T) {
	t.Parallel()
	const module = `org.apache.kafka.common.security.%s required username="flume" password="%s";`
	for mechanism, class := range map[string]string{
		"PLAIN": "plain.PlainLoginModule", "SCRAM-SHA-256": "scram.ScramLoginModule", "SCRAM-SHA-512": "scram.ScramLoginModule",
	} {
		broker := []kfake.Opt{kfake.EnableSASL(), kfake.Superuser(mechanism, "flume", "s3 cret;")}
		properties := "security.protocol = SASL_PLAINTEXT\nsasl.mechanism = " + mechanism
		inline := properties + "\nsasl.jaas.config = "
		file := tlstest.File(t, fmt.Appendf(nil, "KafkaClient {\n"+module+"\n};", class, "s3 cret;"))
		expect.Equal(t, []string{
			attempt(t, inline+fmt.Sprintf(module, class, "s3 cret;"), nil, broker...),
			attempt(t, properties, flume.System{"java.security.auth.login.config": file}, broker...),
		}, "delivered", "delivered")
		if got := attempt(t, inline+fmt.Sprintf(module, class, "mistaken"), nil, broker...); got == "delivered" || strings.Contains(got, "mistaken") {
			t.Errorf("%s with a wrong password: %s", mechanism, got)
		}
	}
}
