// Package rpcclient builds an RPC client from Flume's keys, and makes a sink of
// it. The avro and thrift sinks and the avro-client command share it.
package rpcclient

import (
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/net/balance"
	"flume-agent/internal/net/rpc/thrift"
	"flume-agent/internal/net/tlsconf"
)

// Flume's defaults, which it also uses in place of values that are too low.
const (
	defaultBatchSize      = 100
	defaultTimeout        = 20 * time.Second
	defaultMaxBackoff     = 30 * time.Second
	defaultMaxConnections = 5
)

// Options is the keys of every RPC client.
type Options struct {
	Hostname       string             `key:"hostname" help:"The host to send to. Not needed with hosts."`
	Port           int                `key:"port" min:"1" max:"65535" help:"The port to send to. Not needed with hosts."`
	Type           Type               `key:"client.type" default:"default" help:"default for one host, default_failover or default_loadbalance for several, or thrift for one host over Thrift."`
	Hosts          []string           `key:"hosts" help:"Names for the hosts, in order of preference."`
	Addresses      map[string]Address `key:"hosts.*" help:"The host:port that each name stands for."`
	BatchSize      int                `key:"batch-size" default:"100" min:"-Inf" help:"The most events in one call. Below 1 it becomes 100."`
	ConnectTimeout time.Duration      `key:"connect-timeout" default:"20000" unit:"ms" min:"-Inf" help:"How long to wait for a connection, TLS included. Below 1000 it becomes 20000."`
	RequestTimeout time.Duration      `key:"request-timeout" default:"20000" unit:"ms" min:"-Inf" help:"How long to wait for a call's answer. Below 1000 it becomes 20000."`
	ResetInterval  time.Duration      `key:"reset-connection-interval" alias:"connection-reset-interval" default:"0" unit:"s" min:"-Inf" help:"How often to reconnect, between batches, resolving names afresh; 0 for never."`
	MaxAttempts    int                `key:"max-attempts" min:"1" help:"How many times default_failover sends a batch before the sink backs off. Unset, the number of hosts."`
	Selector       balance.Policy     `key:"host-selector" default:"round_robin" help:"How default_loadbalance chooses a host: round_robin or random."`
	Backoff        bool               `key:"backoff" default:"false" help:"Have default_loadbalance leave a failed host out for a time that doubles with each failure."`
	MaxBackoff     time.Duration      `key:"maxBackoff" default:"30000" unit:"ms" help:"The longest that a failed host is left out. 0 means the default."`
	Thrift         thrift.Options
	MaxConnections int               `key:"maxConnections" default:"5" min:"-Inf" help:"The most Thrift connections to a host. A sink uses only one, which keeps its events in order."`
	MaxIOWorkers   flume.NoEffect    `key:"maxIoWorkers" help:"There are no worker threads to size."`
	Kerberos       flume.Unsupported `key:"kerberos" default:"false" help:"RPC has no Kerberos; use ssl = true with client certificates."`
	TLS            tlsconf.Client
}

// Compression is the keys that only Avro clients have.
type Compression struct {
	Type  string `key:"compression-type" default:"none" oneof:"none deflate" help:"Whether to compress the connection. It must be the same on both sides."`
	Level int    `key:"compression-level" default:"6" max:"9" help:"From 0 (none) and 1 (fastest) to 9 (smallest)."`
}

// Type is the value of client.type.
type Type int

// The types of client.
const (
	Default Type = iota
	Failover
	LoadBalance
	Thrift
)

// UnmarshalText reads a type in any letter case, or as a Java class name.
func (t *Type) UnmarshalText(text []byte) error {
	switch strings.TrimPrefix(strings.ToLower(string(text)), "org.apache.flume.api.") {
	case "default", "nettyavrorpcclient":
		*t = Default
	case "default_failover", "failoverrpcclient":
		*t = Failover
	case "default_loadbalance", "loadbalancingrpcclient":
		*t = LoadBalance
	case "thrift", "thriftrpcclient":
		*t = Thrift
	default:
		return fmt.Errorf("%q is not one of default, default_failover, default_loadbalance, thrift", text)
	}
	return nil
}

// Address is a host and port.
type Address string

// UnmarshalText reads host:port, with an IPv6 address in brackets.
func (a *Address) UnmarshalText(text []byte) error {
	host, port, err := net.SplitHostPort(string(text))
	number, portErr := strconv.ParseUint(strings.TrimSpace(port), 10, 16)
	host = strings.TrimSpace(host)
	if errors.Join(err, portErr) != nil || host == "" || number == 0 {
		return fmt.Errorf("%q is not host:port", text)
	}
	*a = joinAddress(host, int(number))
	return nil
}

func joinAddress(host string, port int) Address {
	return Address(net.JoinHostPort(strings.Trim(host, "[]"), strconv.Itoa(port)))
}

// raiseLowValues does what Flume does with them, and says so.
func (o *Options) raiseLowValues(keys flume.Config) {
	if o.BatchSize < 1 {
		o.BatchSize = defaultBatchSize
		keys.Warnf("batch-size", "is below 1; using %d, as Flume does", defaultBatchSize)
	}
	if o.MaxConnections < 1 {
		o.MaxConnections = defaultMaxConnections
		keys.Warnf("maxConnections", "is below 1; using %d, as Flume does", defaultMaxConnections)
	}
	for key, timeout := range map[string]*time.Duration{"connect-timeout": &o.ConnectTimeout, "request-timeout": &o.RequestTimeout} {
		if *timeout < time.Second {
			*timeout = defaultTimeout
			keys.Warnf(key, "is below 1000 ms; using %d, as Flume does", defaultTimeout.Milliseconds())
		}
	}
	if o.MaxBackoff == 0 {
		o.MaxBackoff = defaultMaxBackoff
	}
}
