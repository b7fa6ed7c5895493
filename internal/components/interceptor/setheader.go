package interceptor

import (
	"context"
	"net"
	"strconv"
	"sync"
	"time"

	"github.com/google/uuid"
	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/java/localhost"
)

// headerSetter sets one header to a value that does not depend on the event.
type headerSetter struct {
	flume.Stateless
	header   string
	preserve bool
	// value is called once a batch, or once an event if unique. "" sets nothing.
	value  func() string
	unique bool
}

func (s *headerSetter) Intercept(_ context.Context, batch *flume.Batch) error {
	value := ""
	for i := range batch.Events {
		e := &batch.Events[i]
		if s.preserve {
			if _, exists := e.Headers.Get(s.header); exists {
				continue
			}
		}
		if value == "" || s.unique {
			value = s.value()
			if value == "" {
				return nil
			}
		}
		batch.SetHeader(e, s.header, value)
	}
	return nil
}

// declare says that the header's earlier value is lost, if it is.
func (s *headerSetter) declare(env *flume.Env) *headerSetter {
	env.ForgetOrigins(func(header string) bool { return header == s.header && !s.preserve })
	return s
}

type timestampOptions struct {
	Header   string `key:"headerName" default:"timestamp" help:"The header to set."`
	Preserve bool   `key:"preserveExisting" default:"false" help:"Leave the header alone where an event has it already."`
}

// Timestamp is the timestamp interceptor. It is not Parallel, so that the times in a batch do not go backwards.
var Timestamp = flume.Define(flume.Info{
	Name: "timestamp", Aliases: builderClass("TimestampInterceptor"),
	Help: "Sets a header to the time at which the event passes, in milliseconds since 1970.",
}, func(o timestampOptions, env *flume.Env) (flume.Interceptor, error) {
	now := func() string { return strconv.FormatInt(time.Now().UnixMilli(), 10) }
	return (&headerSetter{header: o.Header, preserve: o.Preserve, value: now}).declare(env), nil
})

type staticOptions struct {
	Header   string `key:"key" default:"key" help:"The header to set."`
	Value    string `key:"value" default:"value" help:"Its value."`
	Preserve bool   `key:"preserveExisting" default:"true" help:"Leave the header alone where an event has it already."`
}

// Static is the static interceptor.
var Static = flume.Define(flume.Info{
	Name: "static", Aliases: builderClass("StaticInterceptor"), Parallel: true,
	Help: "Sets one header to a fixed value.",
}, func(o staticOptions, env *flume.Env) (flume.Interceptor, error) {
	return (&headerSetter{header: o.Header, preserve: o.Preserve, value: func() string { return o.Value }}).declare(env), nil
})

type uuidOptions struct {
	Header   string `key:"headerName" default:"id" help:"The header to set."`
	Prefix   string `key:"prefix" help:"Text to put before each UUID."`
	Preserve bool   `key:"preserveExisting" default:"true" help:"Leave the header alone where an event has it already."`
}

// UUID is the interceptor that Flume ships with its Solr sink.
var UUID = flume.Define(flume.Info{
	Name: "uuid", Aliases: []string{"org.apache.flume.sink.solr.morphline.UUIDInterceptor$Builder"}, Parallel: true,
	Help: "Gives each event a random UUID in a header, by which a repeated delivery can be recognised downstream.",
}, func(o uuidOptions, env *flume.Env) (flume.Interceptor, error) {
	random := func() string { return o.Prefix + uuid.NewString() }
	return (&headerSetter{header: o.Header, preserve: o.Preserve, value: random, unique: true}).declare(env), nil
})

type hostOptions struct {
	Header   string `key:"hostHeader" default:"host" help:"The header to set."`
	UseIP    bool   `key:"useIP" default:"true" help:"Use the address that the host name resolves to; otherwise the full name that this address resolves back to."`
	Preserve bool   `key:"preserveExisting" default:"false" help:"Leave the header alone where an event has it already."`
}

// Host is the host interceptor.
var Host = defineHost(net.DefaultResolver)

func defineHost(resolver localhost.Resolver) flume.Spec[flume.Interceptor] {
	return flume.Define(flume.Info{
		Name: "host", Aliases: builderClass("HostInterceptor"), Parallel: true,
		Help: "Sets a header to this machine's IP address or name, as looked up when the first event passes.",
	}, func(o hostOptions, env *flume.Env) (flume.Interceptor, error) {
		lookUp, log := localhost.CanonicalName, env.Log
		if o.UseIP {
			lookUp = localhost.Address
		}
		host := sync.OnceValue(func() string {
			host, err := lookUp(context.Background(), resolver)
			if err != nil {
				log.Warn("this machine's name does not resolve, so the host interceptor sets no header; add the name to /etc/hosts", zap.Error(err))
			}
			return host
		})
		return (&headerSetter{header: o.Header, preserve: o.Preserve, value: host}).declare(env), nil
	})
}
