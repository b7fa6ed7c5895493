// Package kafka is what the Kafka source, sink and channel share: the Java
// client's properties mapped onto franz-go, a producer of events, and a consumer
// that commits only the offsets of events that are safe.
package kafka

import (
	"cmp"
	"net"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"flume-agent/flume"
	"flume-agent/internal/format/option"
	"flume-agent/internal/format/spelling"
	"flume-agent/internal/routine"
)

// Cluster is the keys that say where the brokers are, to embed in a component's options.
type Cluster struct {
	Brokers   []string   `key:"kafka.bootstrap.servers" old:"brokerList" sep:"," help:"Some of the brokers, as host:port,host:port. The rest are learnt from them."`
	ZooKeeper *ZooKeeper `key:"zookeeperConnect" help:"ZooKeeper servers, as host:port,host:port/chroot. Without kafka.bootstrap.servers the brokers are looked up there."`
}

// check reports bad addresses, and returns the rest as host:port.
func (c Cluster) check(keys flume.Config) (seeds []string) {
	if len(c.Brokers) == 0 && c.ZooKeeper == nil {
		keys.Errorf("kafka.bootstrap.servers", "is required and not set")
	}
	for _, broker := range c.Brokers {
		address := broker
		if _, rest, ok := strings.Cut(broker, "://"); ok { // Java ignores a listener's name.
			address = rest
		}
		if !isAddress(address) {
			keys.Errorf("kafka.bootstrap.servers", "%q is not a host:port; separate several with commas", broker)
		}
		seeds = append(seeds, address)
	}
	return seeds
}

func isAddress(address string) bool {
	host, port, err := net.SplitHostPort(address)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	return err == nil && host != "" && !strings.ContainsAny(host, " \t\"'")
}

// overlaps reports whether both name one broker or ZooKeeper, and so are surely one cluster.
func (c Cluster) overlaps(other Cluster) bool { return c.HasAny(other.Servers()) }

// Servers returns the brokers' addresses, and ZooKeeper's if the cluster is found through that.
func (c Cluster) Servers() []string {
	if c.ZooKeeper == nil {
		return c.Brokers
	}
	return append(slices.Clone(c.Brokers), c.ZooKeeper.String())
}

// HasAny reports whether any of servers is one of the cluster's.
func (c Cluster) HasAny(servers []string) bool {
	return slices.ContainsFunc(c.Servers(), func(server string) bool { return slices.Contains(servers, server) })
}

// ClientProperties is the properties that producers and consumers have in common.
type ClientProperties struct {
	ClientID       string        `key:"client.id" default:"flume-agent" help:"The client's name in the brokers' logs and quotas."`
	RequestTimeout time.Duration `key:"request.timeout.ms" default:"30000" min:"100" unit:"ms" help:"How long to wait for a broker's answer."`
	ConnectTimeout time.Duration `key:"socket.connection.setup.timeout.ms" default:"10000" min:"1" unit:"ms" help:"How long to wait for a connection."`
	MaxIdle        time.Duration `key:"connections.max.idle.ms" default:"30000" min:"-1" unit:"ms" help:"How long an unused connection stays open, up to 15 minutes."`
	MetadataMaxAge time.Duration `key:"metadata.max.age.ms" default:"300000" unit:"ms" help:"How often to look for new topics and partitions, at least hourly."`
	RetryBackoff   time.Duration `key:"retry.backoff.ms" default:"100" unit:"ms" help:"The first wait after a failure. It doubles with each further one."`
	MaxBackoff     time.Duration `key:"reconnect.backoff.max.ms" default:"1000" unit:"ms" help:"The longest wait after a failure."`
	Security

	ReconnectBackoff flume.NoEffect    `key:"reconnect.backoff.ms" help:"retry.backoff.ms covers connections too."`
	SendBuffer       flume.NoEffect    `key:"send.buffer.bytes" help:"The kernel sizes socket buffers."`
	ReceiveBuffer    flume.NoEffect    `key:"receive.buffer.bytes" help:"The kernel sizes socket buffers."`
	Bootstrap        flume.NoEffect    `key:"bootstrap.servers" help:"kafka.bootstrap.servers decides, as in Flume."`
	Interceptors     flume.Unsupported `key:"interceptor.classes" help:"The built-in Kafka client cannot run Java classes."`
}

// longestTimeout is the most that franz-go takes for its timeouts.
const longestTimeout = 15 * time.Minute

func (p ClientProperties) options() []kgo.Opt {
	idle := longestTimeout
	if p.MaxIdle >= 0 {
		idle = clamp(p.MaxIdle, 100*time.Millisecond, longestTimeout)
	}
	return []kgo.Opt{
		kgo.ClientID(p.ClientID),
		kgo.RequestTimeoutOverhead(min(p.RequestTimeout, longestTimeout)),
		kgo.ConnIdleTimeout(idle),
		kgo.MetadataMaxAge(p.metadataAge()),
		kgo.MetadataMinAge(min(p.backoff().First, p.metadataAge())),
		kgo.RetryBackoffFn(p.backoff().After),
		kgo.DisableClientMetrics(),
	}
}

func (p ClientProperties) metadataAge() time.Duration {
	return clamp(p.MetadataMaxAge, 10*time.Millisecond, time.Hour)
}

func (p ClientProperties) backoff() routine.Backoff {
	first := max(p.RetryBackoff, 10*time.Millisecond)
	return routine.Backoff{First: first, Max: max(p.MaxBackoff, first)}
}

func clamp[T cmp.Ordered](value, lowest, highest T) T { return min(max(value, lowest), highest) }

// reportUnmapped speaks of each property that is neither one of P's nor among others.
// One about security is an error, since to ignore it could expose events or credentials.
func reportUnmapped[P any](keys flume.Config, others ...string) {
	known := others
	for _, property := range option.Describe(reflect.TypeFor[P]()) {
		known = append(known, property.Key)
	}
	for key := range keys.Keys() {
		if slices.Contains(known, key) {
			continue
		}
		keys.Sub(key).Value() // It is reported here, and not again as unknown.
		hint := ""
		if meant, ok := spelling.Nearest(key, known); ok {
			hint = "; did you mean " + keys.FullKey(meant) + "?"
		}
		switch family, _, _ := strings.Cut(key, "."); family {
		case "ssl", "sasl", "security":
			keys.Errorf(key, "is a security property that this Kafka client does not have%s", hint)
		default:
			keys.Warnf(key, "is a property that this Kafka client does not have, and is ignored%s", hint)
		}
	}
}
