package provider

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"log"
	"path"
	"strings"
	"time"

	"github.com/go-zookeeper/zk"

	"flume-agent/internal/config"
)

// ZooKeeper returns the provider of the node that is named after the agent, below base.
// servers is host:port pairs with commas between them, and may end in a chroot.
func ZooKeeper(servers, base, agent string) Provider {
	servers, chroot, _ := strings.Cut(servers, "/")
	return znode{strings.Split(strings.ReplaceAll(servers, " ", ""), ","), path.Join("/", chroot, base, agent)}
}

type znode struct {
	servers []string
	path    string
}

// withSession calls use with a session that ends when ctx does.
func (z znode) withSession(ctx context.Context, use func(*zk.Conn) error) error {
	conn, _, err := zk.Connect(z.servers, fetchTimeout, zk.WithLogger(log.New(io.Discard, "", 0)))
	if err != nil {
		return err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, conn.Close)()
	return use(conn)
}

func (z znode) Fetch(ctx context.Context) (config.Document, error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	var text []byte
	err := z.withSession(ctx, func(conn *zk.Conn) (err error) {
		text, _, err = conn.Get(z.path)
		return err
	})
	if err != nil {
		return config.Document{}, fmt.Errorf("node %s of ZooKeeper at %s: %w", z.path, strings.Join(z.servers, ","), err)
	}
	return readDocument("zookeeper:"+z.path, bytes.NewReader(text))
}

// watch signals changed each time that it sets its watch, which covers what happened while it had none.
func (z znode) watch(ctx context.Context, changed func()) {
	for ctx.Err() == nil {
		// The fetch that follows the signal reports an outage.
		_ = z.withSession(ctx, func(conn *zk.Conn) error {
			for {
				_, _, events, err := conn.ExistsW(z.path)
				if changed(); err != nil {
					return err
				}
				<-events
			}
		})
		select {
		case <-time.After(5 * time.Second):
		case <-ctx.Done():
		}
	}
}
