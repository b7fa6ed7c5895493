package plugin

import (
	"context"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/config"
	"flume-agent/internal/java/plugin/jvm"
)

// lookupTimeout is the default of the external filter.
const lookupTimeout = 30 * time.Second

// filter is a ConfigFilter. A filter is never closed, so each lookup has an instance of its own.
type filter struct{ plugin }

func newFilter(p plugin, _ *flume.Env) config.Filter { return &filter{p} }

func (f *filter) Lookup(ctx context.Context, key string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	session, err := f.host.Open(ctx, &f.Definition, nil)
	if err != nil {
		return "", err
	}
	defer session.Close()
	reply, err := session.Call(jvm.NewMessage().Text(key)).Wait(ctx)
	if err != nil {
		return "", err
	}
	defer reply.Memory.Release()
	return reply.Text(), reply.Err()
}
