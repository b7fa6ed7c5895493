package provider

import (
	"bytes"
	"context"
	"fmt"
	"path"
	"time"

	"github.com/go-zookeeper/zk"

	"flume-agent/internal/config"
	"flume-agent/internal/net/zookeeper"
	"flume-agent/internal/routine"
)

// ZooKeeper returns the provider of the node that is named after the agent, below base.
func ZooKeeper(connect, base, agent string) (Provider, error) {
	ensemble := new(zookeeper.Ensemble)
	err := ensemble.UnmarshalText([]byte(connect))
	return znode{ensemble, ensemble.Path(path.Join("/", base, agent))}, err
}

type znode struct {
	ensemble *zookeeper.Ensemble
	path     string
}

func (z znode) Fetch(ctx context.Context) (config.Document, error) {
	var text []byte
	err := z.ensemble.Lookup(ctx, func(conn *zk.Conn) (err error) {
		text, _, err = conn.Get(z.path)
		return err
	})
	if err != nil {
		return config.Document{}, fmt.Errorf("node %s of %w", z.path, err)
	}
	return readDocument("zookeeper:"+z.path, bytes.NewReader(text))
}

// watch signals changed each time that it sets its watch, which covers what happened while it had none.
func (z znode) watch(ctx context.Context, changed func()) {
	for ctx.Err() == nil {
		// The fetch that follows the signal reports an outage.
		_ = z.ensemble.Session(ctx, func(conn *zk.Conn) error {
			for {
				_, _, events, err := conn.ExistsW(z.path)
				changed()
				if err != nil {
					return err
				}
				<-events
			}
		})
		routine.Sleep(ctx, 5*time.Second)
	}
}
