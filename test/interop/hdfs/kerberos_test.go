//go:build interop

package hdfs

import (
	"maps"
	"strings"
	"testing"
	"time"

	"flume-agent/test/interop/kdc"
	"flume-agent/test/rig"
)

// secureCluster is a cluster with Kerberos.
type secureCluster struct {
	*hadoop
	realm *kdc.KDC
}

func startSecureCluster(t *testing.T, realm *kdc.KDC, services string, extra map[string]string) secureCluster {
	site := map[string]string{
		"hadoop.security.authentication":            "kerberos",
		"dfs.block.access.token.enable":             "true",
		"dfs.data.transfer.protection":              "privacy",
		"dfs.encrypt.data.transfer.cipher.suites":   "AES/CTR/NoPadding",
		"ignore.secure.ports.for.testing":           "true",
		"dfs.namenode.kerberos.principal":           "hdfs/localhost@" + kdc.Realm,
		"dfs.namenode.keytab.file":                  services,
		"dfs.datanode.kerberos.principal":           "hdfs/localhost@" + kdc.Realm,
		"dfs.datanode.keytab.file":                  services,
		"dfs.web.authentication.kerberos.principal": "HTTP/localhost@" + kdc.Realm,
		"dfs.web.authentication.kerberos.keytab":    services,
	}
	maps.Copy(site, extra)
	return secureCluster{startCluster(t, 1, 1, site, krb5Flag(realm)), realm}
}

func krb5Flag(realm *kdc.KDC) string { return "-Djava.security.krb5.conf=" + realm.Conf }

// loginKeys returns the sink's keys for a new principal.
func (c secureCluster) loginKeys(principal string) string {
	return "\nhdfs.kerberosPrincipal = " + principal + "\nhdfs.kerberosKeytab = " + c.realm.Keytab(principal)
}

func TestKerberos(t *testing.T) {
	t.Parallel()
	realm := kdc.Start(t)
	services := realm.Keytab("hdfs/localhost", "HTTP/localhost")
	keyServer := startKMS(t, realm, services)
	c := startSecureCluster(t, realm, services, map[string]string{
		"hadoop.rpc.protection": "privacy", "hadoop.security.key.provider.path": keyServer.uri(),
	})
	t.Run("Privacy", c.testPrivacy)
	t.Run("EncryptionZones", func(t *testing.T) { c.testEncryptionZones(t, keyServer) })
	t.Run("Renewal", c.testRenewal)
}

func (c secureCluster) testRenewal(t *testing.T) {
	const ticketLife, principal = 4 * time.Second, "etl/agent.example"
	h, realm, keytab := c.hadoop, c.realm, c.realm.Keytab(principal)
	realm.Admin("modprinc", "-maxlife", ticketLife.String(), principal)
	f := newFeed(t, "hdfs.path = /secure\nhdfs.rollCount = 100\nhdfs.kerberosPrincipal = "+principal+"\nhdfs.kerberosKeytab = "+keytab)
	f.add(150)
	f.start(h, krb5Flag(realm))
	f.awaitCommit()

	logins := func() int { return strings.Count(realm.Log(), principal+"@"+kdc.Realm+" for krbtgt") }
	first := logins()
	time.Sleep(ticketLife)
	rig.Eventually(t, "the ticket to be renewed", func() bool { return logins() > first })

	// The restart also shows that a block is kept whose lease is recovered before its datanode has reported.
	// A new connection needs a new ticket, and by now that takes a new key.
	realm.Admin("ktadd", "-k", keytab, principal)
	h.do(t, "stop-namenode 0")
	f.add(100)
	h.do(t, "start-namenode 0")
	f.awaitCommit()
	f.stop()
	f.expect("records", h.readFinished(t, "/secure"))
	if owner := h.read(t, "/secure")[0].owner; owner != "etl" {
		t.Errorf("the owner is %s", owner)
	}
}
