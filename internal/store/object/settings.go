package object

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/net/tlsconf"
	"flume-agent/internal/observe/redact"
)

// Settings is how to reach a store.
type Settings struct {
	// Site reads Hadoop's site files. It is called again after the store has refused the credentials.
	Site func() (Site, error)
	// System overrides the site files.
	System flume.System
	Log    *zap.Logger
	// Timeout is how long a request may make no progress; 0 for no limit.
	Timeout time.Duration
}

// Site is what Hadoop's site files say.
type Site struct {
	Values map[string]string
	// Truststore has the authorities to trust besides the system's. Its Path may be empty.
	Truststore tlsconf.Store
}

func newService(at address, settings Settings) (service, error) {
	site, err := settings.Site()
	if err != nil {
		return nil, err
	}
	k := &keys{Settings: settings, site: site}
	var s service
	switch at.cloud {
	case amazon:
		s = newS3(readS3(at, k), k)
	default:
		k.problemf("the scheme %s is not supported", at.scheme)
	}
	if k.problems != nil {
		return nil, errors.New(k.secrets.Redact(strings.Join(k.problems, "; ")))
	}
	return s, nil
}

// keys reads Hadoop's settings, and collects their problems and their secrets.
type keys struct {
	Settings
	site     Site
	problems []string
	secrets  redact.Secrets
}

// setting is a value, and the name under which it was found. The value of one that is not set is empty.
type setting struct{ name, value string }

func (s setting) isSet() bool { return s.value != "" }

// get returns the first of the names that has a value. For each, -D wins, even if it sets nothing.
func (k *keys) get(names ...string) setting {
	for _, name := range names {
		value, ok := k.System[name]
		if !ok {
			value = k.site.Values[name]
		}
		if value = strings.TrimSpace(value); value != "" {
			return setting{name, value}
		}
	}
	return setting{name: names[len(names)-1]}
}

func (k *keys) problemf(format string, args ...any) {
	k.problems = append(k.problems, fmt.Sprintf(format, args...))
}

// secret keeps a setting's value out of all messages.
func (k *keys) secret(s setting) setting {
	if s.isSet() {
		k.secrets = append(k.secrets, s.value)
	}
	return s
}

func (k *keys) flag(s setting, usual bool) bool {
	switch strings.ToLower(s.value) {
	case "true":
		return true
	case "false":
		return false
	case "":
	default:
		k.problemf("%s is %q, which is neither true nor false", s.name, s.value)
	}
	return usual
}
