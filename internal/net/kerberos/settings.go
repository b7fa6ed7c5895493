package kerberos

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	krb5conf "github.com/jcmturner/gokrb5/v8/config"

	"flume-agent/flume"
)

// settings is what krb5.conf says about a client's login. The rest of the file is not looked at.
type settings struct {
	*krb5conf.Config
	paths   string
	skipped []error
	// cacheName is default_ccache_name.
	cacheName string
}

func loadSettings(system flume.System) (settings, error) {
	paths := cmp.Or(system["java.security.krb5.conf"], os.Getenv("KRB5_CONFIG"), "/etc/krb5.conf")
	p, err := readProfile(filepath.SplitList(paths))
	if err != nil {
		return settings{}, fmt.Errorf("%w; KRB5_CONFIG or -Djava.security.krb5.conf names another file", err)
	}
	s := settings{Config: krb5conf.New(), paths: paths}
	s.readRealms(p)
	err = s.readLibdefaults(p)
	s.skipped = p.skipped
	return s, err
}

// readProfile needs only one of the files to exist.
func readProfile(paths []string) (*profile, error) {
	var p profile
	var missing []error
	for _, path := range paths {
		switch err := p.readFile(path); {
		case errors.Is(err, fs.ErrNotExist):
			missing = append(missing, err)
		case err != nil:
			return nil, err
		}
	}
	if len(missing) == len(paths) {
		return nil, missing[0]
	}
	return &p, nil
}

func (s *settings) readRealms(p *profile) {
	for _, r := range p.relations {
		if realm, ok := strings.CutPrefix(r.section, "realms/"); ok && r.name == "kdc" && !strings.Contains(realm, "/") {
			s.addKDCs(realm, words(r.value))
		}
	}
	// The first mapping of a name wins. One for example.com covers .example.com too, unless that has its own.
	for _, prefix := range []string{"", "."} {
		for _, r := range p.relations {
			if r.section == "domain_realm" && s.DomainRealm[prefix+r.name] == "" {
				s.DomainRealm[prefix+r.name] = r.value
			}
		}
	}
}

func (s *settings) addKDCs(realm string, addresses []string) {
	i := slices.IndexFunc(s.Realms, func(r krb5conf.Realm) bool { return r.Realm == realm })
	if i < 0 {
		i, s.Realms = len(s.Realms), append(s.Realms, krb5conf.Realm{Realm: realm})
	}
	for _, address := range addresses {
		if _, _, err := net.SplitHostPort(address); err != nil && !strings.Contains(address, "/") {
			address = net.JoinHostPort(strings.Trim(address, "[]"), "88")
		}
		s.Realms[i].KDC = append(s.Realms[i].KDC, address)
	}
}

func (s *settings) readLibdefaults(p *profile) error {
	d := &s.LibDefaults
	d.DNSLookupKDC = true // The default of MIT and Java, and not of the library.
	d.DefaultTktEnctypeIDs, d.DefaultTGSEnctypeIDs = defaultEnctypes(), defaultEnctypes()
	text := func(value string) (string, error) { return value, nil }
	return errors.Join(
		set(p, &d.DefaultRealm, text, "default_realm"),
		set(p, &s.cacheName, text, "default_ccache_name"),
		set(p, &d.DNSLookupKDC, parseBoolean, "dns_lookup_kdc", "dns_fallback"),
		set(p, &d.Canonicalize, parseBoolean, "canonicalize"),
		set(p, &d.Forwardable, parseBoolean, "forwardable"),
		set(p, &d.Proxiable, parseBoolean, "proxiable"),
		set(p, &d.NoAddresses, parseBoolean, "noaddresses"),
		set(p, &d.ExtraAddresses, parseAddresses, "extra_addresses"),
		set(p, &d.Clockskew, parseDuration, "clockskew"),
		set(p, &d.TicketLifetime, parseDuration, "ticket_lifetime"),
		set(p, &d.RenewLifetime, parseDuration, "renew_lifetime"),
		set(p, &d.UDPPreferenceLimit, strconv.Atoi, "udp_preference_limit"),
		set(p, &d.KDCDefaultOptions.Bytes, parseOptions, "kdc_default_options"),
		set(p, &d.DefaultTktEnctypeIDs, parseEnctypes, "default_tkt_enctypes", "permitted_enctypes"),
		set(p, &d.DefaultTGSEnctypeIDs, parseEnctypes, "default_tgs_enctypes", "permitted_enctypes"),
	)
}

// set leaves the target alone if [libdefaults] has none of the names.
func set[T any](p *profile, target *T, parse func(string) (T, error), names ...string) error {
	r, ok := p.libdefault(names...)
	if !ok {
		return nil
	}
	value, err := parse(r.value)
	if err == nil {
		*target = value
		return nil
	}
	err = fmt.Errorf("%s: cannot use %s = %s: %w", r.source, r.name, r.value, err)
	// A name that only stands in for the first may be meant for other programs, and so may an included file.
	if !r.included && r.name == names[0] {
		return err
	}
	p.skipped = append(p.skipped, err)
	return nil
}

func words(list string) []string { return strings.Fields(strings.ReplaceAll(list, ",", " ")) }

func parseBoolean(text string) (bool, error) {
	switch strings.ToLower(text) {
	case "true", "t", "yes", "y", "on", "1":
		return true, nil
	case "false", "f", "nil", "no", "n", "off", "0":
		return false, nil
	}
	return false, errors.New("write true or false")
}

// parseDuration borrows the library's parser, which knows 86400, 24:00 and 1d 12h.
func parseDuration(text string) (time.Duration, error) {
	parsed, err := krb5conf.NewFromString("[libdefaults]\nticket_lifetime = " + text)
	if err != nil {
		return 0, errors.New("write a duration such as 24h, 7d or 300")
	}
	return parsed.LibDefaults.TicketLifetime, nil
}

func parseAddresses(list string) ([]net.IP, error) {
	var addresses []net.IP
	for _, word := range words(list) {
		if address := net.ParseIP(word); address != nil {
			addresses = append(addresses, address)
		}
	}
	return addresses, nil
}

func parseOptions(text string) ([]byte, error) {
	bits, err := strconv.ParseUint(text, 0, 32)
	return binary.BigEndian.AppendUint32(nil, uint32(bits)), err
}
