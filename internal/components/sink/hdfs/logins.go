package hdfs

import (
	"errors"
	"sync"

	"flume-agent/internal/store/dfs"
	"flume-agent/internal/store/object"
	"flume-agent/internal/store/rolling"
)

var errOtherSettings = errors.New("it was staged under other Hadoop settings, perhaps by another agent of this name")

type login struct{ user, principal, keytab string }

// logins is the file systems of each login that staged files name.
type logins struct {
	settings dfs.Settings

	mu     sync.Mutex
	mounts map[login]*dfs.Mounts
}

func (l *logins) of(who login) *dfs.Mounts {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.mounts[who] == nil {
		settings := l.settings
		settings.User, settings.Kerberos = who.user, newAccount(who.principal, who.keytab, settings.System)
		l.mounts[who] = dfs.NewMounts(settings)
	}
	return l.mounts[who]
}

func (l *logins) store(to rolling.Destination) (object.Store, error) {
	mounts := l.of(login{to.User, to.Principal, to.Keytab})
	if to.Settings != mounts.Fingerprint(to.Root) {
		return nil, errOtherSettings
	}
	return storesOf(mounts)(to)
}

func (l *logins) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, mounts := range l.mounts {
		mounts.Close()
	}
}
