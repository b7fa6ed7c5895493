package tlsconf

import (
	"crypto/tls"
	"crypto/x509"
	"os"
	"sync"

	"go.uber.org/zap"

	"flume-agent/flume"
)

// storeFiles is the stores of one component. Either may have no Path.
type storeFiles struct{ identity, trust Store }

// credentials is what the stores hold.
type credentials struct {
	identity    []tls.Certificate
	authorities []*x509.Certificate
}

func (f storeFiles) load() (m credentials, err error) {
	if f.identity.Path != "" {
		identity, err := f.identity.Identity()
		if err != nil {
			return m, &flume.KeyError{Key: "keystore", Err: err}
		}
		m.identity = []tls.Certificate{identity}
	}
	if f.trust.Path != "" {
		m.authorities, err = f.trust.Authorities()
		if err != nil {
			return m, &flume.KeyError{Key: "truststore", Err: err}
		}
	}
	return m, nil
}

// versions changes when one of the files does.
func (f storeFiles) versions() (versions [3]struct{ modified, size int64 }) {
	for i, path := range []string{f.identity.Path, f.identity.KeyPath, f.trust.Path} {
		if info, err := os.Stat(path); err == nil {
			versions[i].modified, versions[i].size = info.ModTime().UnixNano(), info.Size()
		}
	}
	return versions
}

// follow builds a configuration from the stores, and returns a function that
// gives it, built anew if they have changed. Flume reads them for each
// connection, so people renew certificates without a restart.
func (f storeFiles) follow(log *zap.Logger, build func(credentials) *tls.Config) (func() *tls.Config, error) {
	seen := f.versions()
	m, err := f.load()
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	current := build(m)
	return func() *tls.Config {
		mu.Lock()
		defer mu.Unlock()
		if now := f.versions(); now != seen {
			seen = now
			if m, err := f.load(); err != nil {
				log.Warn("a changed TLS store cannot be read; keeping the old one", zap.Error(err))
			} else {
				log.Info("TLS stores read again")
				current = build(m)
			}
		}
		return current
	}, nil
}
