package kafka

import (
	"context"
	"crypto/tls"
	"net"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/net/tlsconf"
	"flume-agent/internal/routine"
)

// connector makes the clients of one producer or consumer.
type connector struct {
	properties  ClientProperties
	seeds       []string
	zooKeeper   *ZooKeeper
	tls         *tls.Config
	options     []kgo.Opt
	connections *Connections
	log         *zap.Logger
	crash       func(error)
}

// newConnector reports problems with the properties to keys, their section.
func newConnector(cluster Cluster, p ClientProperties, keys flume.Config, env *flume.Env, connections *Connections) *connector {
	c := &connector{
		properties: p, seeds: cluster.check(env.Config), zooKeeper: cluster.ZooKeeper,
		tls: p.tlsConfig(keys, env.System, env.Log), connections: connections, log: env.Log, crash: env.Crash,
	}
	c.options = append(p.options(), kgo.Dialer(c.dial), kgo.WithLogger(clientLog{env.Log.Sugar()}))
	if mechanism := p.mechanism(keys, env.System); mechanism != nil {
		c.options = append(c.options, kgo.SASL(mechanism))
	}
	return c
}

// add gives every client further options, and has franz-go check them all.
func (c *connector) add(keys flume.Config, options ...kgo.Opt) {
	c.options = append(c.options, options...)
	if err := kgo.ValidateOpts(c.options...); err != nil {
		keys.Errorf("", "%v", err)
	}
}

// client is a franz-go client, which pools connections by broker and follows leaders.
type client struct {
	*kgo.Client
	abort      context.CancelFunc
	background routine.Group
	// unreachable is signalled when a broker cannot be reached.
	unreachable routine.Signal
}

// connect returns a client that has not yet spoken to a broker.
func (c *connector) connect(ctx context.Context) (_ *client, err error) {
	seeds := c.seeds
	if len(seeds) == 0 {
		seeds, err = c.zooKeeper.brokers(ctx, c.properties.Protocol)
		if err != nil {
			return nil, err
		}
	}
	life, abort := context.WithCancel(context.Background())
	cl := &client{abort: abort, background: routine.Group{OnPanic: c.crash}, unreachable: routine.NewSignal()}
	own := []kgo.Opt{kgo.SeedBrokers(seeds...), kgo.WithContext(life), kgo.WithHooks(connectHook{c.connections, cl.unreachable})}
	cl.Client, err = kgo.NewClient(append(own, c.options...)...)
	if err != nil {
		abort()
		return nil, err
	}
	if len(c.seeds) == 0 {
		cl.background.Go(func() { c.followZooKeeper(life, cl) })
	}
	return cl, nil
}

// followZooKeeper looks the brokers up again when one is unreachable, in case all have moved.
func (c *connector) followZooKeeper(ctx context.Context, cl *client) {
	const pause = 2 * time.Second
	for cl.unreachable.Wait(ctx) && routine.Sleep(ctx, pause) {
		seeds, err := c.zooKeeper.brokers(ctx, c.properties.Protocol)
		if err == nil {
			err = cl.UpdateSeedBrokers(seeds...)
		}
		if err != nil && ctx.Err() == nil {
			c.log.Warn("cannot look up the brokers", zap.Error(err))
		}
	}
}

// close ends the sessions with the brokers, or gives up on that after patience.
func (cl *client) close(patience time.Duration) {
	defer time.AfterFunc(patience, cl.abort).Stop()
	cl.Close()
	cl.abort()
	cl.background.Wait()
}

func (c *connector) dial(ctx context.Context, network, address string) (net.Conn, error) {
	ctx, cancel := context.WithTimeout(ctx, c.properties.ConnectTimeout)
	defer cancel()
	conn, err := new(net.Dialer).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	conn = c.connections.track(conn, address)
	if c.tls == nil {
		return conn, nil
	}
	return tlsconf.Handshake(ctx, conn, c.tls, address)
}

// clientLog passes on franz-go's warnings, which tell of the trouble that it retries by itself.
type clientLog struct{ log *zap.SugaredLogger }

func (clientLog) Level() kgo.LogLevel { return kgo.LogLevelWarn }

func (l clientLog) Log(_ kgo.LogLevel, message string, keysAndValues ...any) {
	// franz-go says this of a successful commit that comes before the first fetch.
	if strings.HasPrefix(message, "received an OffsetCommitResponse after our group session has ended") {
		return
	}
	l.log.Warnw("kafka client: "+message, keysAndValues...)
}
