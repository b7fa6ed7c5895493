package kerberos

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	krb5conf "github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/iana/etypeID"
	"github.com/jcmturner/gokrb5/v8/keytab"

	"flume-agent/flume"
)

// write takes names and texts, in which DIR is their folder. It returns a system that names krb5.conf there.
func write(t *testing.T, files ...string) flume.System {
	dir := t.TempDir()
	for file := range slices.Chunk(files, 2) {
		path := filepath.Join(dir, file[0])
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(strings.ReplaceAll(file[1], "DIR", dir)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	return flume.System{"java.security.krb5.conf": filepath.Join(dir, "krb5.conf")}
}

func load(t *testing.T, system flume.System) settings {
	t.Helper()
	s, err := loadSettings(system)
	if err != nil {
		t.Fatal(err)
	}
	return s
}

func same(t *testing.T, want string, got ...any) {
	t.Helper()
	if text := strings.TrimSpace(fmt.Sprintln(got...)); text != want {
		t.Errorf("got %s, want %s", text, want)
	}
}

func (s *settings) kdcs() (all []string) {
	for _, realm := range s.Realms {
		all = append(all, realm.Realm+"="+strings.Join(realm.KDC, ","))
	}
	return all
}

// redHat has the shape of the stock file, after ipa-client-install has added to its folder.
var redHat = []string{
	"krb5.conf", `# The folder comes first, so what it sets wins.
includedir DIR/krb5.conf.d/

[logging]
    default = FILE:/var/log/krb5libs.log

[libdefaults]
    dns_lookup_realm = false
    ticket_lifetime = 24h
    renew_lifetime = 7d
    forwardable = true
    rdns = false
    pkinit_anchors = FILE:/etc/pki/tls/certs/ca-bundle.crt
    spake_preauth_groups = edwards25519
    dns_canonicalize_hostname = fallback
    qualify_shortname = ""
    default_realm = EXAMPLE.COM
    default_ccache_name = KEYRING:persistent:%{uid}

[realms]
# EXAMPLE.COM = {
#     kdc = kerberos.example.com
# }

[domain_realm]
# .example.com = EXAMPLE.COM
`,
	"krb5.conf.d/crypto-policies", "[libdefaults]\npermitted_enctypes = aes256-cts-hmac-sha384-192 aes256-cts-hmac-sha1-96 camellia256-cts-cmac\n",
	"krb5.conf.d/ipa.conf", `[libdefaults]
  default_realm = IPA.TEST
  udp_preference_limit = 0
[realms]
  IPA.TEST = {
    kdc = ipa.test:88
  }
[plugins]
  localauth = {
    module = sssd:/usr/lib64/sssd/modules/sssd_krb5_localauth_plugin.so
  }
`,
	"krb5.conf.d/a.conf.rpmnew", "[libdefaults]\ndefault_realm = WRONG",
	"krb5.conf.d/.a.conf", "[libdefaults]\ndefault_realm = WRONG",
}

func TestRedHatFiles(t *testing.T) {
	for name, spoil := range map[string]func(string) string{
		"as written":      func(text string) string { return text },
		"from Windows":    func(text string) string { return "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n") },
		"trailing blanks": func(text string) string { return strings.ReplaceAll(text, "\n", " \t\n") },
	} {
		t.Run(name, func(t *testing.T) {
			files := slices.Clone(redHat)
			for i := 1; i < len(files); i += 2 {
				files[i] = spoil(files[i])
			}
			s := load(t, write(t, files...))
			d := s.LibDefaults
			same(t, "IPA.TEST [IPA.TEST=ipa.test:88] [20 18] [20 18] 168h0m0s true 0 []",
				d.DefaultRealm, s.kdcs(), d.DefaultTktEnctypeIDs, d.DefaultTGSEnctypeIDs, d.RenewLifetime, d.Forwardable, d.UDPPreferenceLimit, s.skipped)
			same(t, fmt.Sprint("/tmp/krb5cc_", os.Getuid()), s.defaultCache())
		})
	}
}

func TestDebianFileFindsKDCsByDNS(t *testing.T) {
	s := load(t, write(t, "krb5.conf", "[libdefaults]\n\tdefault_realm = A.TEST\n\tkdc_timesync = 1\n\tccache_type = 4\n\tfcc-mit-ticketflags = true\n"+
		"[realms]\n\tA.TEST = {\n\t\tadmin_server = a.test\n\t}\n\tb.test = {\n\t\tkdc = one\n\t\tkdc = two:750\n\t}\n"))
	same(t, "true [b.test=one:88,two:750] [18 17 20 19 16 23]", s.LibDefaults.DNSLookupKDC, s.kdcs(), s.LibDefaults.DefaultTktEnctypeIDs)
}

func TestTheRestOfMITsSyntax(t *testing.T) {
	system := write(t, "krb5.conf", `
[libdefaults]*
  A.TEST = {
    default_realm = WRONG
  }
  forwardable = on
  dns_fallback = nil ; a remark
  default_realm* = "A.TEST"
  default_tkt_enctypes = DEFAULT -des3, -RC4 -aes128-sha2
  default_tgs_enctypes = aes256-cts,rc4-hmac
  preferred_preauth_types = 17, 16
  kdc_default_options = 0x10
  default_ccache_name = FILE:/run/tickets_%{euid}
include DIR/realms
  ticket_lifetime = 1d 12h
[realms]
  A.TEST =
  {
    auth_to_local = RULE:[2:$1@$0](.{3}@A.TEST)s/@.*//
    auth_to_local_names = {
      kdc = wrong
    }
    kdc = [::1], second
  }*
[domain_realm]
  A.test = A.TEST
  b.test = A.TEST
  .b.test = B.TEST
`, "realms", "[realms]\nA.TEST = {\nkdc = first\n}", "later", "[libdefaults]\ndefault_realm = WRONG\nclockskew = 60")
	first := system["java.security.krb5.conf"]
	system["java.security.krb5.conf"] = first + ".absent:" + first + ":" + filepath.Dir(first) + "/later"
	s := load(t, system)
	d := s.LibDefaults
	same(t, "A.TEST true false 36h0m0s 1m0s [0 0 0 16]", d.DefaultRealm, d.Forwardable, d.DNSLookupKDC, d.TicketLifetime, d.Clockskew, d.KDCDefaultOptions.Bytes)
	same(t, "[18 17 20] [18 23] [A.TEST=first:88,[::1]:88,second:88]", d.DefaultTktEnctypeIDs, d.DefaultTGSEnctypeIDs, s.kdcs())
	same(t, "A.TEST B.TEST A.TEST", s.ResolveRealm("nn.a.test"), s.ResolveRealm("nn.b.test"), s.ResolveRealm("b.test"))
	same(t, fmt.Sprint("/run/tickets_", os.Geteuid()), s.defaultCache())
}

func TestWhatCannotBeIncludedIsSkippedAndNamed(t *testing.T) {
	s := load(t, write(t, "krb5.conf", "includedir DIR/absent\ninclude DIR/krb5.conf\ninclude DIR/odd\n[libdefaults]\ndefault_realm = A",
		"odd", "[libdefaults]\nforwardable = maybe"))
	for i, want := range []string{"absent: no such file", "krb5.conf includes itself", "odd:2: cannot use forwardable = maybe"} {
		if len(s.skipped) != 3 || !strings.Contains(s.skipped[i].Error(), want) {
			t.Fatalf("got %v, want %s", s.skipped, want)
		}
	}
}

func TestSlipsThatALoginDoesNotNeedAreNoError(t *testing.T) {
	s := load(t, write(t, "krb5.conf", "[libdefaults]\npermitted_enctypes = des-cbc-crc\ndns_fallback = auto\n"+
		"[realms]\nA = {\nkdc = a }\nB = {\nkdc = b\n}"))
	same(t, "[A=a:88 B=b:88] [18 17 20 19 16 23] 3", s.kdcs(), s.LibDefaults.DefaultTktEnctypeIDs, len(s.skipped))
}

func TestMistakesAreNamed(t *testing.T) {
	for want, files := range map[string][]string{
		"KRB5_CONFIG or -Djava.security.krb5.conf names another file": nil,
		"krb5.conf:2: cannot use ticket_lifetime = long":              {"krb5.conf", "[libdefaults]\nticket_lifetime = long"},
		"has only the aes, des3 and rc4 types":                        {"krb5.conf", "[libdefaults]\ndefault_tkt_enctypes = des-cbc-crc"},
	} {
		if _, err := loadSettings(write(t, files...)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestLoginAsksFirstForTheKeysInTheKeytab(t *testing.T) {
	keys := keytab.New()
	if err := keys.AddEntry("flume", "IPA.TEST", "secret", time.Now(), 1, etypeID.AES256_CTS_HMAC_SHA1_96); err != nil {
		t.Fatal(err)
	}
	data, err := keys.Marshal()
	path := filepath.Join(t.TempDir(), "keytab")
	if err != nil || os.WriteFile(path, data, 0o600) != nil {
		t.Fatal(err)
	}
	login, err := Account{Principal: "flume", Keytab: path, System: write(t, redHat...)}.Client()
	if err != nil {
		t.Fatal(err)
	}
	same(t, "[18 20]", login.Config.LibDefaults.DefaultTktEnctypeIDs)
}

func FuzzProfile(f *testing.F) {
	f.Add(redHat[5])
	f.Add("[libdefaults]\nclockskew = 1:2:3\n}\n[realms]\nA =\n{\nkdc = [")
	f.Fuzz(func(t *testing.T, text string) {
		if strings.Contains(text, "include") {
			return // It would read this machine's files.
		}
		var p profile
		p.parse(text, "krb5.conf")
		s := settings{Config: krb5conf.New()}
		s.readRealms(&p)
		if err := s.readLibdefaults(&p); err != nil && !strings.HasPrefix(err.Error(), "krb5.conf:") {
			t.Errorf("%v names no line", err)
		}
	})
}
