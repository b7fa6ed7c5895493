//go:build interop

package kafka_test

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"flume-agent/internal/net/tlsconf/tlstest"
	"flume-agent/test/interop/kafka"
	"flume-agent/test/interop/kdc"
	"flume-agent/test/rig"
)

// security is what the brokers' SASL_SSL listeners and their clients share.
type security struct {
	authority tlstest.Identity
	kdc       *kdc.KDC
	keytab    string
	address   string
	// principal is the brokers'. It holds the name of the address that they listen on.
	principal string
}

func newSecurity(t *testing.T) *security {
	s := &security{authority: tlstest.NewAuthority(t), kdc: kdc.Start(t)}
	names, err := net.LookupAddr("127.0.0.1")
	rig.Must(t, err)
	s.principal = "kafka/" + strings.TrimSuffix(names[0], ".")
	s.keytab = s.kdc.Keytab(s.principal, "flume")
	return s
}

const (
	plainModule    = `org.apache.kafka.common.security.plain.PlainLoginModule required `
	scramModule    = `org.apache.kafka.common.security.scram.ScramLoginModule required `
	kerberosModule = `com.sun.security.auth.module.Krb5LoginModule required `
)

func (s *security) keytabLogin(principal string) string {
	return fmt.Sprintf(`%suseKeyTab=true storeKey=true keyTab="%s" principal="%s@%s";`, kerberosModule, s.keytab, principal, kdc.Realm)
}

func (s *security) broker(t *testing.T) kafka.Setup {
	s.address = rig.Address(rig.FreePort(t))
	return kafka.Setup{
		Listeners: []string{"SASL_SSL://" + s.address},
		JavaFlags: []string{"-Djava.security.krb5.conf=" + s.kdc.Conf},
		Settings: rig.Keys("listener.name.sasl_ssl", `sasl.enabled.mechanisms = PLAIN,SCRAM-SHA-512,GSSAPI
			plain.sasl.jaas.config = `+plainModule+`user_flume="plain secret";
			scram-sha-512.sasl.jaas.config = `+scramModule+`;
			gssapi.sasl.jaas.config = `+s.keytabLogin(s.principal)+`
			sasl.kerberos.service.name = kafka
			ssl.client.auth = required
			ssl.truststore.type = PEM
			ssl.truststore.location = `+tlstest.File(t, s.authority.CertificatePEM())+`
			ssl.keystore.type = PKCS12
			ssl.keystore.password = changeit
			ssl.keystore.location = `+s.authority.Issue("127.0.0.1").Keystore()),
	}
}

// clientTLS returns the properties of a client whose key is encrypted in one of OpenSSL's ways.
func (s *security) clientTLS(t *testing.T, scheme ...string) string {
	id := s.authority.Issue("agent")
	encrypt := exec.Command("openssl", append([]string{"pkcs8", "-topk8", "-passout", "pass:key secret", "-in", tlstest.File(t, id.KeyPEM())}, scheme...)...)
	key, err := encrypt.Output()
	rig.Must(t, err)
	return "security.protocol = SASL_SSL\nssl.truststore.password = changeit\nssl.truststore.location = " + s.authority.Truststore() +
		"\nssl.keystore.type = PEM\nssl.key.password = key secret\nssl.keystore.location = " + tlstest.File(t, slices.Concat(key, id.CertificatePEM())) + "\n"
}

// test passes events through a Kafka channel, whose two halves log in over TLS, by each mechanism.
func (s *security) test(t *testing.T, c *kafka.Cluster) {
	altered, err := c.Admin.AlterUserSCRAMs(t.Context(), nil,
		[]kadm.UpsertSCRAM{{User: "flume", Mechanism: kadm.ScramSha512, Iterations: 4096, Password: "scram secret"}})
	rig.Must(t, err)
	rig.Must(t, altered.Error())
	jaas := tlstest.File(t, []byte("KafkaClient {\n"+s.keytabLogin("flume")+"\n};"))
	tickets := filepath.Join(t.TempDir(), "tickets")
	kinit := exec.Command("kinit", "-k", "-t", s.keytab, "-c", tickets, "flume")
	kinit.Env = append(os.Environ(), "KRB5_CONFIG="+s.kdc.Conf)
	rig.Succeed(t, kinit)

	// Java takes this scheme in every release. The producers have it, and the consumers have OpenSSL's default.
	tripleDES := s.clientTLS(t, "-v1", "PBE-SHA1-3DES")
	t.Run("javas-client", func(t *testing.T) {
		rig.Succeed(t, rig.Java(kafka.Classpath(t), "-Djava.security.krb5.conf="+s.kdc.Conf, "-Djava.security.auth.login.config="+jaas,
			"kafka.admin.ConfigCommand", "--describe", "--entity-type", "users", "--bootstrap-server", s.address,
			"--command-config", tlstest.File(t, []byte(tripleDES+"sasl.kerberos.service.name = kafka"))))
	})
	for name, login := range map[string]string{
		"plain":        "sasl.mechanism = PLAIN\nsasl.jaas.config = " + plainModule + `username="flume" password="plain secret";`,
		"scram":        "sasl.mechanism = SCRAM-SHA-512\nsasl.jaas.config = " + scramModule + `username="flume" password="scram secret";`,
		"keytab":       "sasl.kerberos.service.name = kafka",
		"ticket-cache": "sasl.jaas.config = " + kerberosModule + `useTicketCache=true serviceName=kafka ticketCache="` + tickets + `";`,
	} {
		t.Run(name, func(t *testing.T) {
			c.CreateTopic(t, name, 2)
			secured := "type = kafka\nkafka.topic = " + name + "\nkafka.bootstrap.servers = " + s.address + "\n" +
				rig.Keys("kafka.producer", tripleDES+login) + rig.Keys("kafka.consumer", s.clientTLS(t)+login)
			out := t.TempDir()
			agent := rig.Start(t, t.TempDir(), rig.Flow("type = seq\ntotalEvents = 3", secured, rig.FileRoll(out)),
				"-Djava.security.krb5.conf="+s.kdc.Conf, "-Djava.security.auth.login.config="+jaas)
			awaitWritten(t, agent, out, "0", "1", "2")
			agent.Stop()
		})
	}

	t.Run("wrong-password", func(t *testing.T) {
		agent := rig.Start(t, t.TempDir(), rig.Flow("type = seq\ntotalEvents = 1", memory, "type = kafka\nkafka.bootstrap.servers = "+s.address+"\n"+
			rig.Keys("kafka.producer", tripleDES+"sasl.mechanism = PLAIN\nsasl.jaas.config = "+plainModule+`username="flume" password="x";`)))
		agent.AwaitLog("Invalid username or password")
	})
}
