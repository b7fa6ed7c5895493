package dfs

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"os/user"
	"regexp"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/net/kerberos"
	"flume-agent/internal/store/object"
)

// Settings is who uses the file systems, and how.
type Settings struct {
	System flume.System
	Log    *zap.Logger
	// User is the name given to a cluster without Kerberos. If empty, it is HADOOP_USER_NAME or the process's user.
	User string
	// Kerberos is nil for a cluster without it.
	Kerberos *kerberos.Account
	// Timeout bounds each call to a namenode, datanode or KMS, and how long one to an object store may stall; 0 for none.
	Timeout time.Duration
	// SyncLocal has file:// sync as HDFS always does.
	SyncLocal bool
}

// LocalRoot is the root of the machine's own file system.
const LocalRoot = "file://"

// Mounts finds the file system behind a location. It is safe for concurrent use.
type Mounts struct {
	settings Settings
	site     func() (site, error)

	mu       sync.Mutex
	clusters map[string]*cluster
	buckets  map[string]*object.Bucket
	closed   bool
}

// NewMounts reads nothing yet.
func NewMounts(settings Settings) *Mounts {
	site := sync.OnceValues(func() (site, error) { return loadSite(settings.System) })
	return &Mounts{settings: settings, site: site, clusters: map[string]*cluster{}, buckets: map[string]*object.Bucket{}}
}

// Location is a resolved path.
type Location struct {
	// Root is the scheme and authority, such as hdfs://warehouse.
	Root string
	// Base is the working folder, with a final slash, if Path is relative.
	Base, Path string
}

// split is not url.Parse: in a Hadoop path % and ? are ordinary characters.
func split(location string) (scheme, authority, path string) {
	parts := regexp.MustCompile(`(?s)^(?:([A-Za-z][\w+.-]*):)?(?://([^/]*))?(.*)$`).FindStringSubmatch(location)
	return strings.ToLower(parts[1]), parts[2], parts[3]
}

// Resolve completes a location from fs.defaultFS and the working folder, as Hadoop does.
func (m *Mounts) Resolve(location string) (at Location, err error) {
	scheme, authority, path := split(location)
	if path == "" {
		path = "/"
	}
	if scheme == "" || scheme != "file" && authority == "" {
		site, err := m.site()
		if err != nil {
			return at, err
		}
		usual, usualAuthority, _ := split(cmp.Or(site.values["fs.defaultFS"], site.values["fs.default.name"], "file:///"))
		scheme = cmp.Or(scheme, usual)
		if scheme == usual {
			authority = cmp.Or(authority, usualAuthority)
		}
	}
	at = Location{Root: scheme + "://" + authority, Path: path}
	switch {
	case object.Handles(at.Root):
		if err := object.CheckRoot(at.Root); err != nil {
			return Location{}, err
		}
	case scheme != "file" && scheme != "hdfs":
		return at, fmt.Errorf("the file system %q is not supported; the schemes are hdfs, file, %s", scheme, object.Schemes)
	case scheme == "file" && authority != "":
		return at, fmt.Errorf("a local path has no host; write file:///%s%s", authority, path)
	case scheme == "hdfs" && authority == "":
		return at, errors.New("names no namenode, and no fs.defaultFS does; write hdfs://host:port/..., or set HADOOP_CONF_DIR")
	case strings.ContainsAny(authority, "%@"):
		return at, fmt.Errorf("%q is not a namenode or nameservice; escapes work only in the path", authority)
	}
	switch {
	case path[0] == '/':
		return at, nil
	case scheme == "file":
		at.Base, err = os.Getwd()
	default:
		at.Base, err = m.settings.userName()
		at.Base = "/user/" + at.Base
	}
	at.Base += "/"
	return at, err
}

// userName returns the short name by which a cluster knows the agent.
func (s *Settings) userName() (string, error) {
	if s.Kerberos != nil {
		name, _, _ := strings.Cut(s.Kerberos.Principal, "@")
		name, _, _ = strings.Cut(name, "/")
		return name, nil
	}
	if name := cmp.Or(s.User, os.Getenv("HADOOP_USER_NAME"), s.System["HADOOP_USER_NAME"]); name != "" {
		return name, nil
	}
	current, err := user.Current()
	if err != nil {
		return "", fmt.Errorf("%w; set HADOOP_USER_NAME", err)
	}
	return current.Username, nil
}

// FileSystem returns the file system at a Location's root. It opens no socket.
func (m *Mounts) FileSystem(root string) (FileSystem, error) {
	if root == LocalRoot {
		return local{m.settings.SyncLocal}, nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if known, ok := m.clusters[root]; ok {
		return known, nil
	}
	authority, ok := strings.CutPrefix(root, "hdfs://")
	if !ok || m.closed {
		return nil, fmt.Errorf("cannot use the file system %s", root)
	}
	site, err := m.site()
	if err != nil {
		return nil, err
	}
	added, err := newCluster(authority, site, m.settings)
	if err != nil {
		return nil, err
	}
	m.clusters[root] = added
	return added, nil
}

// Open opens the file at a location for reading.
func (m *Mounts) Open(location string) (io.ReadCloser, error) {
	at, err := m.Resolve(location)
	if err != nil {
		return nil, fmt.Errorf("%w: %w", os.ErrInvalid, err)
	}
	if object.Handles(at.Root) {
		return m.openObject(at)
	}
	system, err := m.FileSystem(at.Root)
	if err != nil {
		return nil, err
	}
	return system.Open(at.Base + at.Path)
}

// SkippedFiles says which of the files that Hadoop's settings include could not be read, and why.
func (m *Mounts) SkippedFiles() []error {
	site, _ := m.site()
	return site.skipped
}

// Close fails the calls to clusters that are under way, and all later ones until Reopen.
// It closes the idle connections to object stores, whose calls end with their contexts. It may be called again.
func (m *Mounts) Close() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.closed = true
	for _, c := range m.clusters {
		c.close()
	}
	for _, bucket := range m.buckets {
		bucket.CloseIdle()
	}
}

// Reopen undoes Close. The next write to a file that was open may still fail.
func (m *Mounts) Reopen() {
	m.mu.Lock()
	defer m.mu.Unlock()
	if !m.closed {
		return
	}
	m.closed = false
	for _, c := range m.clusters {
		c.open()
	}
}
