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

const settings = `[libdefaults]
  default_realm = %[1]s
  dns_lookup_kdc = false
  dns_lookup_realm = false
  udp_preference_limit = 1
[realms]
  %[1]s = {
    kdc = %[2]s
    kdc_listen = %[2]s
    kdc_tcp_listen = %[2]s
    database_name = %[3]s/principals
    key_stash_file = %[3]s/stash
  }
[logging]
  kdc = STDERR
`

// Start makes an empty realm, and returns once it is served.
func Start(t testing.TB) *KDC {
	t.Helper()
	dir, port := t.TempDir(), rig.FreePort(t)
	k := &KDC{Conf: filepath.Join(dir, "krb5.conf"), t: t, dir: dir}
	rig.Must(t, os.WriteFile(k.Conf, fmt.Appendf(nil, settings, Realm, rig.Address(port), dir), 0o600))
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
