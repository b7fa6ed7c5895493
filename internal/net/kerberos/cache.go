package kerberos

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/jcmturner/gokrb5/v8/client"
	krb5conf "github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/credentials"

	"flume-agent/flume"
	"flume-agent/internal/routine"
)

// TicketCache is the tickets that kinit left in a file.
type TicketCache struct {
	// Path defaults to $KRB5CCNAME, then to the user's file in /tmp.
	Path   string
	System flume.System
}

// Client reads the cache and krb5.conf afresh, and opens no socket. It cannot outlive its ticket.
func (c TicketCache) Client() (*client.Client, error) {
	settings, _, err := loadSettings(c.System)
	if err != nil {
		return nil, err
	}
	path := cmp.Or(c.Path, os.Getenv("KRB5CCNAME"), fmt.Sprintf("/tmp/krb5cc_%d", os.Getuid()))
	cache, err := readCache(strings.TrimPrefix(path, "FILE:"))
	if err != nil {
		return nil, fmt.Errorf("reading the ticket cache, which must be a file: %w", err)
	}
	return client.NewFromCCache(cache, settings, client.DisablePAFXFAST(true))
}

func loadSettings(system flume.System) (settings *krb5conf.Config, path string, err error) {
	path = cmp.Or(system["java.security.krb5.conf"], os.Getenv("KRB5_CONFIG"), "/etc/krb5.conf")
	settings, err = krb5conf.Load(path)
	if _, harmless := errors.AsType[krb5conf.UnsupportedDirective](err); err != nil && !harmless {
		return nil, path, fmt.Errorf("%w; KRB5_CONFIG or -Djava.security.krb5.conf names another file", err)
	}
	return settings, path, nil
}

// readCache survives a file that is cut short, as it is while kinit writes it, on which the library panics.
func readCache(path string) (cache *credentials.CCache, err error) {
	err = routine.Guard(func() (err error) {
		cache, err = credentials.LoadCCache(path)
		return err
	})
	if _, panicked := errors.AsType[*routine.Panic](err); panicked {
		return nil, fmt.Errorf("%s is damaged", path)
	}
	return cache, err
}
