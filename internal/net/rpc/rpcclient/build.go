package rpcclient

import (
	"cmp"
	"maps"
	"slices"

	"flume-agent/flume"
	"flume-agent/internal/net/rpc"
	"flume-agent/internal/net/rpc/avro"
	"flume-agent/internal/net/rpc/once"
	"flume-agent/internal/observe/metrics"
)

// AvroOptions is the keys of a client that speaks Avro, unless its client.type is thrift.
type AvroOptions struct {
	Options
	Compression Compression
}

// NewAvro returns a sink that has not connected yet.
func NewAvro(o AvroOptions, env *flume.Env) (*Sink, error) {
	deflate := o.Compression.Type == "deflate"
	if o.Type == Thrift {
		if deflate {
			env.Config.Warnf("compression-type", "is ignored: Thrift has no compression")
		}
		return NewThrift(o.Options, env)
	}
	if deflate && o.TLS.Enabled {
		env.Config.Notef("compression-type", "saves nothing with ssl = true, because Flume's protocol compresses after it encrypts")
	}
	o.MaxConnections = 1
	return o.build(&rpc.Dialer{Protocol: new(avro.Protocol), Deflate: deflate, DeflateLevel: o.Compression.Level}, env)
}

// NewThrift is NewAvro for a client that speaks Thrift, whatever its client.type.
func NewThrift(o Options, env *flume.Env) (*Sink, error) {
	return o.build(&rpc.Dialer{Protocol: o.Thrift.Protocol()}, env)
}

func (o Options) build(dialer *rpc.Dialer, env *flume.Env) (_ *Sink, err error) {
	o.raiseLowValues(env.Config)
	var hosts []rpc.Client
	addresses := o.addresses(env.Config)
	for _, address := range addresses {
		hosts = append(hosts, rpc.NewHost(string(address), dialer, o.MaxConnections))
	}
	dialer.ConnectTimeout, dialer.RequestTimeout, dialer.Counters = o.ConnectTimeout, o.RequestTimeout, metrics.SinkOf(env.Metrics)
	dialer.TLS, err = o.TLS.Config(env)
	if err != nil {
		return nil, err
	}
	sink := &Sink{env: env, batchSize: o.BatchSize, resetInterval: o.ResetInterval}
	switch {
	case len(hosts) == 0:
		// addresses has reported why.
	case o.Type == Failover:
		sink.client = rpc.NewFailover(hosts, cmp.Or(o.MaxAttempts, len(hosts)), env.Log)
	case o.Type == LoadBalance && len(hosts) < 2:
		return nil, flume.Invalidf("hosts", "default_loadbalance needs two hosts or more")
	case o.Type == LoadBalance:
		if !o.Backoff {
			o.MaxBackoff = 0
		}
		sink.client = rpc.NewBalancer(hosts, o.Selector, o.MaxBackoff, env.Log)
	default:
		if len(hosts) > 1 {
			env.Config.Warnf("hosts", "only the first is used; set client.type to default_failover or default_loadbalance")
		}
		sink.client = hosts[0]
	}
	env.Guarantee = o.guarantee(addresses)
	return sink, nil
}

// guarantee depends on where a retry can go, since only the source that took the first try can tell that it is one.
func (o Options) guarantee(addresses []Address) flume.Guarantee {
	if len(addresses) == 0 || len(addresses) > 1 && (o.Type == Failover || o.Type == LoadBalance) {
		return flume.Guarantee{Note: "can send a retry to another host"}
	}
	g := once.Guarantee
	g.Destination = string(addresses[0])
	return g
}

// addresses returns the hosts in order, and reports an error if there are none.
func (o Options) addresses(keys flume.Config) []Address {
	// Flume gives hostname and port the name h1, and lists only that unless hosts is set.
	const implicit = "h1"
	named, listed := maps.Clone(o.Addresses), o.Hosts
	if _, set := named[implicit]; !set && o.Hostname != "" && o.Port != 0 {
		named[implicit] = joinAddress(o.Hostname, o.Port)
	}
	if len(listed) == 0 {
		listed = []string{implicit}
	}
	for name := range o.Addresses {
		if !slices.Contains(listed, name) {
			keys.Warnf("hosts."+name, "is not used, because hosts does not list %s", name)
		}
	}
	var addresses []Address
	for _, name := range listed {
		if address, ok := named[name]; ok {
			addresses = append(addresses, address)
		} else if len(o.Hosts) > 0 {
			keys.Warnf("hosts", "%s is skipped, because %s is not set", name, keys.FullKey("hosts."+name))
		}
	}
	switch {
	case len(addresses) > 0:
	case len(o.Hosts) > 0:
		keys.Errorf("hosts", "none of the hosts has an address")
	default:
		for _, key := range []string{"hostname", "port"} {
			if !keys.Has(key) {
				keys.Errorf(key, "is required and not set; or list hosts")
			}
		}
	}
	return addresses
}
