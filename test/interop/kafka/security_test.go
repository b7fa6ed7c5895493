//go:build interop

package kafka_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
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
}

func newSecurity(t *testing.T) *security {
	s := &security{authority: tlstest.NewAuthority(t), kdc: kdc.Start(t)}
	s.keytab = s.kdc.Keytab("kafka/127.0.0.1", "flume")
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
			gssapi.sasl.jaas.config = `+s.keytabLogin("kafka/127.0.0.1")+`
			sasl.kerberos.service.name = kafka
			ssl.keystore.type = PKCS12
			ssl.keystore.password = changeit
			ssl.keystore.location = `+s.authority.Issue("127.0.0.1").Keystore()),
	}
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

	for name, login := range map[string]string{
		"plain":        "sasl.mechanism = PLAIN\nsasl.jaas.config = " + plainModule + `username="flume" password="plain secret";`,
		"scram":        "sasl.mechanism = SCRAM-SHA-512\nsasl.jaas.config = " + scramModule + `username="flume" password="scram secret";`,
		"keytab":       "sasl.kerberos.service.name = kafka",
		"ticket-cache": "sasl.jaas.config = " + kerberosModule + `useTicketCache=true serviceName=kafka ticketCache="` + tickets + `";`,
	} {
		t.Run(name, func(t *testing.T) {
			c.CreateTopic(t, name, 2)
			login += "\nsecurity.protocol = SASL_SSL\nssl.truststore.password = changeit\nssl.truststore.location = " + s.authority.Truststore()
			secured := "type = kafka\nkafka.topic = " + name + "\nkafka.bootstrap.servers = " + s.address + "\n" +
				rig.Keys("kafka.producer", login) + rig.Keys("kafka.consumer", login)
			out := t.TempDir()
			agent := rig.Start(t, t.TempDir(), rig.Flow("type = seq\ntotalEvents = 3", secured, rig.FileRoll(out)),
				"-Djava.security.krb5.conf="+s.kdc.Conf, "-Djava.security.auth.login.config="+jaas)
			awaitWritten(t, agent, out, "0", "1", "2")
			agent.Stop()
		})
	}

	t.Run("wrong-password", func(t *testing.T) {
		agent := rig.Start(t, t.TempDir(), rig.Flow("type = seq\ntotalEvents = 1", memory, "type = kafka\nkafka.bootstrap.servers = "+s.address+"\n"+
			rig.Keys("kafka.producer", "security.protocol = SASL_SSL\nsasl.mechanism = PLAIN\nsasl.jaas.config = "+plainModule+`username="flume" password="x";`)),
			"-Djavax.net.ssl.trustStore="+tlstest.File(t, s.authority.CertificatePEM()))
		agent.AwaitLog("Invalid username or password")
	})
}
