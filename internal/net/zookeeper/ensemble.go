// Package zookeeper reads ZooKeeper's connect strings and opens sessions.
package zookeeper

import (
	"context"
	"fmt"
	"io"
	"log"
	"net"
	"strconv"
	"strings"
	"time"

	"github.com/go-zookeeper/zk"
)

// Ensemble is a connect string: the servers, and the node below which all paths lie.
type Ensemble struct {
	servers []string
	chroot  string
}

// UnmarshalText reads host:port,host:port/chroot. The port defaults to 2181.
func (e *Ensemble) UnmarshalText(text []byte) error {
	servers, chroot, _ := strings.Cut(string(text), "/")
	*e = Ensemble{chroot: strings.TrimRight("/"+chroot, "/")}
	for server := range strings.SplitSeq(servers, ",") {
		server = zk.FormatServers([]string{strings.TrimSpace(server)})[0]
		host, port, _ := net.SplitHostPort(server)
		if _, err := strconv.ParseUint(port, 10, 16); err != nil || host == "" || strings.Contains(chroot, ",") {
			return fmt.Errorf("%q is not of the form host:port,host:port/chroot", text)
		}
		e.servers = append(e.servers, server)
	}
	return nil
}

func (e *Ensemble) String() string { return strings.Join(e.servers, ",") + e.chroot }

// Path returns the full path of a node, given its absolute path within the chroot.
func (e *Ensemble) Path(node string) string { return e.chroot + node }

// sessionTimeout is also the most that a Lookup takes.
const sessionTimeout = 30 * time.Second

// Session calls use with a session that ends when ctx does.
func (e *Ensemble) Session(ctx context.Context, use func(*zk.Conn) error) error {
	conn, _, err := zk.Connect(e.servers, sessionTimeout, zk.WithLogger(log.New(io.Discard, "", 0)))
	if err == nil {
		defer conn.Close()
		defer context.AfterFunc(ctx, conn.Close)()
		err = use(conn)
	}
	if err != nil {
		return fmt.Errorf("ZooKeeper at %s: %w", e, err)
	}
	return nil
}

// Lookup runs read in a short session of its own. Lookups are too rare to keep one open.
func (e *Ensemble) Lookup(ctx context.Context, read func(*zk.Conn) error) error {
	ctx, cancel := context.WithTimeout(ctx, sessionTimeout)
	defer cancel()
	return e.Session(ctx, read)
}
