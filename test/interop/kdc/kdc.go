//go:build interop

// Package kdc runs MIT's Kerberos KDC for a test. It needs Debian's krb5-kdc and krb5-admin-server.
package kdc

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"flume-agent/test/rig"
)

// Realm is the realm of every principal.
const Realm = "FLUME.TEST"

// KDC is a server on loopback, which runs until the test ends.
type KDC struct {
	*rig.Process
	// Conf is the path of the krb5.conf that clients need.
	Conf string
	t    testing.TB
	dir  string
}

// mainSettings and policy follow Red Hat's files, which leave the realm to one of its own in the included folder.
const mainSettings = `includedir %s/
[logging]
  kdc = STDERR
[libdefaults]
  dns_lookup_realm = false
  ticket_lifetime = 24h
  forwardable = true
  rdns = false
  dns_canonicalize_hostname = fallback
  qualify_shortname = ""
[realms]
[domain_realm]
`

const policy = `[libdefaults]
permitted_enctypes = aes256-cts-hmac-sha384-192 aes128-cts-hmac-sha256-128 aes256-cts-hmac-sha1-96 aes128-cts-hmac-sha1-96
`

const realmSettings = `[libdefaults]
  default_realm = %[1]s
  dns_lookup_kdc = false
  udp_preference_limit = 1
[realms]
  %[1]s = {
    kdc = %[2]s
    kdc_listen = %[2]s
    kdc_tcp_listen = %[2]s
    supported_enctypes = aes256-sha2:normal aes256-sha1:normal aes128-sha1:normal
    database_name = %[3]s/principals
    key_stash_file = %[3]s/stash
  }
`

// Start makes an empty realm, and returns once it is served.
func Start(t testing.TB) *KDC {
	t.Helper()
	dir, port := t.TempDir(), rig.FreePort(t)
	k := &KDC{Conf: filepath.Join(dir, "krb5.conf"), t: t, dir: dir}
	included := t.TempDir()
	rig.Must(t, os.WriteFile(k.Conf, fmt.Appendf(nil, mainSettings, included), 0o600))
	rig.Must(t, os.WriteFile(filepath.Join(included, "crypto-policies"), []byte(policy), 0o600))
	rig.Must(t, os.WriteFile(filepath.Join(included, "realm.conf"), fmt.Appendf(nil, realmSettings, Realm, rig.Address(port), dir), 0o600))
	k.run("kdb5_util", "create", "-s", "-P", "master")
	k.Process = rig.Spawn(t, k.command("krb5kdc", "-n"))
	k.AwaitPort(port)
	return k
}

func (k *KDC) command(name string, args ...string) *exec.Cmd {
	if _, err := exec.LookPath(name); err != nil {
		name = "/usr/sbin/" + name // It is not on an ordinary user's PATH.
	}
	cmd := exec.Command(name, args...)
	cmd.Env = append(os.Environ(), "KRB5_CONFIG="+k.Conf, "KRB5_KDC_PROFILE="+k.Conf)
	return cmd
}

func (k *KDC) run(name string, args ...string) {
	k.t.Helper()
	if output, err := k.command(name, args...).CombinedOutput(); err != nil {
		k.t.Fatalf("%s: %v\n%s", name, err, output)
	}
}

// Admin runs one kadmin command.
func (k *KDC) Admin(args ...string) {
	k.t.Helper()
	k.run("kadmin.local", args...)
}

// Keytab adds principals, and returns the path of a keytab with their keys.
func (k *KDC) Keytab(principals ...string) string {
	k.t.Helper()
	path := filepath.Join(k.t.TempDir(), "keytab")
	for _, principal := range principals {
		k.Admin("addprinc", "-randkey", "+requires_preauth", principal)
		k.Admin("ktadd", "-k", path, principal)
	}
	return path
}
