package object

import (
	"encoding/base64"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/observe/secret"
)

// Settings is how to reach a store.
type Settings struct {
	// Site reads Hadoop's site files. It is called again after the store has refused the credentials.
	Site func() (map[string]string, error)
	// System overrides the site files.
	System flume.System
	Log    *zap.Logger
	// Timeout is how long a request may make no progress; 0 for no limit.
	Timeout time.Duration
}

// properties is Hadoop's settings, as one bucket reads them. It collects their problems and their secrets.
type properties struct {
	Settings
	values   map[string]string
	problems []string
	secrets  secret.List
}

func readProperties(settings Settings) (*properties, error) {
	site, err := settings.Site()
	p := &properties{Settings: settings, values: map[string]string{}}
	maps.Copy(p.values, site)
	maps.Copy(p.values, settings.System)
	return p, err
}

func newService(at address, settings Settings) (s service, err error) {
	p, err := readProperties(settings)
	if err != nil {
		return nil, err
	}
	p.refuse(p.get("hadoop.security.credential.provider.path"), noCredentialStores)
	if at.cloud == azure {
		s = newAzure(readAzure(at, p), p)
	} else {
		s = newS3(readS3(at, p), p)
	}
	if p.problems != nil {
		return nil, errors.New(strings.Join(p.problems, "; "))
	}
	return s, nil
}

const noCredentialStores = "credential stores are not read, so give the secrets in core-site.xml, where ${env.NAME} works"

// setting is a value, and the name under which it was found. The value of one that is not set is empty.
type setting struct{ name, value string }

func (s setting) isSet() bool { return s.value != "" }

// is reports whether the value is one of these, in any case.
func (s setting) is(values ...string) bool {
	return slices.ContainsFunc(values, func(value string) bool { return strings.EqualFold(value, s.value) })
}

// get returns the first of the names that has a value, or else the last of them.
func (p *properties) get(names ...string) setting {
	for _, name := range names {
		if value := strings.TrimSpace(p.values[name]); value != "" {
			return setting{name, value}
		}
	}
	return setting{name: names[len(names)-1]}
}

// under returns the settings whose names have a prefix.
func (p *properties) under(prefix string) (found []setting) {
	for _, name := range slices.Sorted(maps.Keys(p.values)) {
		if s := p.get(name); s.isSet() && strings.HasPrefix(name, prefix) {
			found = append(found, s)
		}
	}
	return found
}

// problemf must not be given a secret.
func (p *properties) problemf(format string, args ...any) {
	if problem := fmt.Sprintf(format, args...); !slices.Contains(p.problems, problem) {
		p.problems = append(p.problems, problem)
	}
}

// refuse is for a setting that asks for what is not built. A switch that is off asks for nothing.
func (p *properties) refuse(s setting, why string) {
	if s.isSet() && !s.is("false") {
		p.problemf("%s is not supported: %s (if it is meant for other programs, -D%[1]s= hides it)", s.name, why)
	}
}

// require is for a setting without which another is of no use.
func (p *properties) require(s, by setting) string {
	if !s.isSet() {
		p.problemf("%s needs %s", by.name, s.name)
	}
	return s.value
}

// secret keeps a setting's value out of all messages.
func (p *properties) secret(s setting) setting {
	if strings.HasPrefix(s.value, "${") && strings.HasSuffix(s.value, "}") {
		p.problemf("%s refers to a variable that is not set", s.name)
	}
	p.hide(s.value)
	return s
}

// hide passes over what is too short to be a secret, since hiding it would garble every message.
func (p *properties) hide(secret string) {
	const shortest = 5
	if len(secret) >= shortest {
		p.secrets = append(p.secrets, secret, url.QueryEscape(secret))
	}
}

func (p *properties) flag(s setting, usual bool) bool {
	if s.isSet() && !s.is("true", "false") {
		p.problemf("%s is %q, which is neither true nor false", s.name, s.value)
	}
	return s.is("true") || usual && !s.is("false")
}

// aesKey reads a key that the store is to encrypt with.
func (p *properties) aesKey(s setting) []byte {
	const size = 32
	key, err := base64.StdEncoding.DecodeString(s.value)
	if s.isSet() && (err != nil || len(key) != size || strings.ContainsAny(s.value, "\r\n")) {
		p.problemf("%s is not a key of 256 bits in base64", s.name)
	}
	return key
}

// endpoint reads a URL, or a host that secure gives its scheme. It is nil if the setting is not set or is malformed.
func (p *properties) endpoint(s setting, secure bool) *url.URL {
	if !s.isSet() {
		return nil
	}
	text := s.value
	if !strings.Contains(text, "://") {
		text = webScheme(secure) + "://" + text
	}
	parsed, err := url.Parse(strings.TrimRight(text, "/"))
	if err != nil || parsed.Hostname() == "" || parsed.User != nil || parsed.RawQuery != "" || parsed.Fragment != "" ||
		parsed.Scheme != "http" && parsed.Scheme != "https" {
		p.problemf("%s is not of the form host:port or https://host:port, with no user and no query", s.name)
		return nil
	}
	return parsed
}

func webScheme(secure bool) string {
	if secure {
		return "https"
	}
	return "http"
}

// className returns a Java class's name without its package, which differs between the versions of Hadoop and of the SDKs.
// It is empty for a class that is not theirs.
func className(class string) string {
	for _, known := range []string{"org.apache.hadoop.", "com.amazonaws.", "software.amazon.awssdk."} {
		if strings.HasPrefix(class, known) {
			return class[strings.LastIndexByte(class, '.')+1:]
		}
	}
	return ""
}
