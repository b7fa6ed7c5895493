package dfs

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/colinmarc/hdfs/v2"
	krb "github.com/jcmturner/gokrb5/v8/client"

	"flume-agent/internal/net/kerberos"
)

// cluster is hdfs://. It replaces its client after any failure that was not a
// plain answer, since a client keeps things that go stale: its Kerberos login,
// its data encryption key, and its choice of namenode.
type cluster struct {
	options hdfs.ClientOptions
	files   fileSettings
	account *kerberos.Account
	kms     *kmsTransport
	// protection is the least that hadoop.rpc.protection allows.
	protection protection
	timeout    time.Duration
	// life is outside mu, which is held while connecting.
	life atomic.Pointer[lifetime]

	mu       sync.Mutex
	current  *session
	failure  error
	failedAt time.Time
}

// lifetime lasts from a cluster's open to its close.
type lifetime struct {
	context.Context
	end context.CancelFunc
}

// session is one client. It lasts while a call or an open file uses it, because it renews those files' leases.
type session struct {
	*hdfs.Client
	login    *krb.Client
	defaults hdfs.ServerDefaults
	users    atomic.Int32
}

func newCluster(authority string, site site, settings Settings) (c *cluster, err error) {
	c = &cluster{options: hdfs.ClientOptionsFromConf(site.values), account: settings.Kerberos, timeout: settings.Timeout}
	c.kms = newKMSTransport(c.dial, site, settings)
	c.files, err = readFileSettings(site.values)
	if err != nil {
		return nil, err
	}
	c.options.User, err = settings.userName()
	if err != nil {
		return nil, err
	}
	switch {
	case c.account == nil && c.options.KerberosClient != nil:
		return nil, errors.New("the cluster uses Kerberos; set hdfs.kerberosPrincipal and hdfs.kerberosKeytab")
	case c.account != nil && c.options.KerberosServicePrincipleName == "":
		return nil, errors.New("a Kerberos login needs dfs.namenode.kerberos.principal from hdfs-site.xml; set HADOOP_CONF_DIR")
	}
	c.protection = leastProtection(site.values["hadoop.rpc.protection"])
	c.open()
	c.options.Addresses = namenodes(site.values, authority)
	c.options.NamenodeReadTimeout, c.options.NamenodeWriteTimeout = c.timeout, c.timeout
	c.options.NamenodeDialFunc, c.options.DatanodeDialFunc = c.dial, c.dial
	return c, nil
}

// deadline returns when a call that starts now must end.
func (c *cluster) deadline() time.Time {
	if c.timeout == 0 {
		return time.Time{}
	}
	return time.Now().Add(c.timeout)
}

// dial ties a connection to the cluster's life: the library has no other way to cancel a call.
func (c *cluster) dial(_ context.Context, network, address string) (net.Conn, error) {
	life := c.life.Load()
	conn, err := (&net.Dialer{Timeout: c.timeout}).DialContext(life, network, address)
	if err != nil {
		return nil, err
	}
	_ = conn.SetDeadline(c.deadline()) // For a datanode's SASL handshake and a KMS call, which set none.
	return sessionConn{conn, context.AfterFunc(life, func() { _ = conn.Close() })}, nil
}

type sessionConn struct {
	net.Conn
	stopWatching func() bool
}

func (c sessionConn) Close() error {
	c.stopWatching()
	return c.Conn.Close()
}

// acquire returns a session to release after use.
func (c *cluster) acquire() (*session, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.life.Load().Err() != nil {
		return nil, fs.ErrClosed
	}
	// One failed attempt answers for all the calls that waited behind it.
	if c.current == nil && time.Since(c.failedAt) > time.Second/2 {
		for range c.options.Addresses {
			c.current, c.failure = c.connect()
			if c.failure == nil {
				break
			}
			// A namenode that accepts and never answers must not be first for ever.
			c.options.Addresses = slices.Concat(c.options.Addresses[1:], c.options.Addresses[:1])
			c.failedAt = time.Now()
		}
	}
	if c.current == nil {
		return nil, c.failure
	}
	c.current.users.Add(1)
	return c.current, nil
}

func (c *cluster) connect() (s *session, err error) {
	s = &session{}
	s.users.Store(1)
	options := c.options
	if c.account != nil {
		s.login, err = c.account.Client()
		if err == nil {
			err = s.login.Login()
		}
		if err != nil {
			s.release()
			return nil, fmt.Errorf("log in as %s: %w", c.account.Principal, err)
		}
		options.KerberosClient = s.login
		options.NamenodeDialFunc = func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := c.dial(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return &protectedConn{Conn: conn, login: s.login, least: c.protection}, nil
		}
	}
	s.Client, err = hdfs.NewClient(options)
	if err == nil {
		err = c.kms.serve(s.Client)
	}
	if err == nil {
		s.defaults, err = s.ServerDefaults()
	}
	if err != nil {
		s.release()
		return nil, fmt.Errorf("connect to %s: %w", strings.Join(options.Addresses, ", "), explain(err))
	}
	s.defaults.Replication = cmp.Or(c.files.replication, s.defaults.Replication)
	s.defaults.BlockSize = cmp.Or(c.files.blockSize, s.defaults.BlockSize)
	return s, nil
}

func (s *session) release() {
	users := s.users.Add(-1)
	if users > 0 {
		return
	}
	if s.Client != nil {
		_ = s.Close()
	}
	if s.login != nil {
		s.login.Destroy()
	}
}

// call runs do on the current session.
func (c *cluster) call(do func(*session) error) error {
	s, err := c.acquire()
	if err != nil {
		return err
	}
	defer s.release()
	return c.retireIfBroken(s, do(s))
}

// retireIfBroken retires s if err casts doubt on it, and returns err explained.
func (c *cluster) retireIfBroken(s *session, err error) error {
	if !answered(err) {
		c.retire(s)
	}
	return explain(err)
}

func (c *cluster) retire(s *session) {
	c.mu.Lock()
	wasCurrent := s != nil && c.current == s
	if wasCurrent {
		c.current, c.failedAt = nil, time.Time{}
	}
	c.mu.Unlock()
	if wasCurrent {
		s.release()
	}
}

// answered reports whether err, which may be nil, is a namenode's own answer.
func answered(err error) bool {
	_, remote := errors.AsType[remoteError](err)
	is := func(kind error) bool { return errors.Is(err, kind) }
	return err == nil || remote || slices.ContainsFunc([]error{
		fs.ErrExist, fs.ErrNotExist, fs.ErrPermission, fs.ErrInvalid, hdfs.ErrReplicating, ErrBusy, errors.ErrUnsupported,
	}, is)
}

type remoteError interface {
	error
	hdfs.Error
}

// explain adds the namenode's reason, which the library leaves out of its message.
func explain(err error) error {
	if remote, ok := errors.AsType[remoteError](err); ok {
		reason, _, _ := strings.Cut(remote.Message(), "\n")
		return fmt.Errorf("%w: %s", err, reason)
	}
	return err
}

func (c *cluster) open() {
	ctx, end := context.WithCancel(context.Background())
	c.life.Store(&lifetime{ctx, end})
}

func (c *cluster) close() {
	c.life.Load().end()
	c.mu.Lock()
	last := c.current
	c.failedAt = time.Time{} // An attempt that was cut off says nothing about the cluster.
	c.mu.Unlock()
	c.retire(last)
}
