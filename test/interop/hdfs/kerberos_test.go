//go:build interop

package hdfs

import (
	"strings"
	"testing"
	"time"

	"flume-agent/test/interop/kdc"
	"flume-agent/test/rig"
)

func TestKerberos(t *testing.T) {
	t.Parallel()
	const ticketLife, principal = 4 * time.Second, "etl/agent.example"
	realm := kdc.Start(t)
	services, keytab := realm.Keytab("hdfs/localhost", "HTTP/localhost"), realm.Keytab(principal)
	realm.Admin("modprinc", "-maxlife", ticketLife.String(), principal)
	conf := "-Djava.security.krb5.conf=" + realm.Conf
	h := startCluster(t, 1, 1, map[string]string{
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
	}, conf)

	f := newFeed(t, "hdfs.path = /secure\nhdfs.rollCount = 100\nhdfs.kerberosPrincipal = "+principal+"\nhdfs.kerberosKeytab = "+keytab)
	f.add(150)
	f.start(h, conf)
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
