package kerberos

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/user"
	"strconv"
	"strings"

	"github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/credentials"

	"flume-agent/flume"
	"flume-agent/internal/routine"
)

// TicketCache is the tickets that kinit left in a file.
type TicketCache struct {
	// Path defaults to $KRB5CCNAME, then to default_ccache_name, then to the user's file in /tmp.
	Path   string
	System flume.System
}

// Client reads the cache and krb5.conf afresh, and opens no socket. It cannot outlive its ticket.
func (c TicketCache) Client() (*client.Client, error) {
	settings, err := loadSettings(c.System)
	if err != nil {
		return nil, err
	}
	path := cmp.Or(c.Path, os.Getenv("KRB5CCNAME"), settings.defaultCache())
	cache, err := readCache(strings.TrimPrefix(path, "FILE:"))
	if err != nil {
		return nil, fmt.Errorf("reading the ticket cache, which must be a file: %w", err)
	}
	return client.NewFromCCache(cache, settings.Config, client.DisablePAFXFAST(true))
}

// defaultCache is where kinit leaves its tickets. Like Java, it passes over a keyring or a KCM daemon.
func (s *settings) defaultCache() string {
	name := strings.TrimPrefix(s.cacheName, "FILE:")
	if !strings.HasPrefix(name, "/") {
		name = "/tmp/krb5cc_%{uid}"
	}
	uid := strconv.Itoa(os.Getuid())
	tokens := []string{"%{uid}", uid, "%{USERID}", uid, "%{euid}", strconv.Itoa(os.Geteuid())}
	if current, err := user.Current(); err == nil {
		tokens = append(tokens, "%{username}", current.Username)
	}
	return strings.NewReplacer(tokens...).Replace(name)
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
