// Package kerberos logs in from a keytab, finding its settings where Java would.
package kerberos

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"os"
	"strings"

	"github.com/jcmturner/gokrb5/v8/client"
	"github.com/jcmturner/gokrb5/v8/keytab"

	"flume-agent/flume"
	"flume-agent/internal/java/localhost"
)

// Account is a principal and the keytab that holds its key.
type Account struct {
	// Principal is name or name@REALM. In name/_HOST, that stands for this machine's full name.
	Principal, Keytab string
	System            flume.System
}

const anyHost = "/_HOST"

// Check reports what is wrong with the keytab or krb5.conf, and what of the latter is skipped. It opens no socket.
func (a Account) Check() (skipped []error, err error) {
	settings, err := loadSettings(a.System)
	if err == nil {
		_, err = a.client(settings)
	}
	return settings.skipped, err
}

// Client reads the keytab and krb5.conf afresh. Once it has logged in, the client renews its ticket until Destroy.
func (a Account) Client() (*client.Client, error) {
	if strings.Contains(a.Principal, anyHost) {
		host, err := localhost.CanonicalName(context.Background(), net.DefaultResolver)
		if err != nil {
			return nil, err
		}
		a.Principal = strings.Replace(a.Principal, anyHost, "/"+strings.ToLower(host), 1)
	}
	settings, err := loadSettings(a.System)
	if err != nil {
		return nil, err
	}
	return a.client(settings)
}

func (a Account) client(settings settings) (*client.Client, error) {
	data, err := os.ReadFile(a.Keytab)
	if err != nil {
		return nil, err
	}
	keys := keytab.New()
	if keys.Unmarshal(data) != nil {
		// The library's message quotes the file, keys and all.
		return nil, fmt.Errorf("%s is not a keytab", a.Keytab)
	}
	name, realm, _ := strings.Cut(a.Principal, "@")
	realm = cmp.Or(realm, settings.LibDefaults.DefaultRealm)
	if realm == "" {
		return nil, fmt.Errorf("%s names no realm, and %s has no default_realm", a.Principal, settings.paths)
	}
	var held []int32
	for _, entry := range keys.Entries {
		parts := entry.Principal.Components
		if entry.Principal.Realm == realm && (name == strings.Join(parts, "/") || len(parts) == 2 && name == parts[0]+anyHost) {
			held = append(held, entry.Key.KeyType)
		}
	}
	if held == nil {
		return nil, fmt.Errorf("%s has no key for %s@%s", a.Keytab, name, realm)
	}
	settings.LibDefaults.DefaultTktEnctypeIDs = preferEnctypes(settings.LibDefaults.DefaultTktEnctypeIDs, held)
	return client.NewWithKeytab(name, realm, keys, settings.Config, client.DisablePAFXFAST(true)), nil
}
