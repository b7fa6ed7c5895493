package plugin

import (
	"maps"
	"slices"

	"flume-agent/flume"
	"flume-agent/internal/config/registry"
	"flume-agent/internal/java/plugin/jvm"
)

// Types returns, for each kind of component, the type that stands for any Java class. builtIn is the others.
func Types(host *jvm.Host, builtIn []flume.Type) []flume.Type {
	t := table{host, builtIn}
	return []flume.Type{
		define(t, jvm.Source, "`PollableSource` or `EventDrivenSource`", newSource),
		define(t, jvm.Sink, "`Sink`", newSink),
		define(t, jvm.Interceptor, "`Interceptor.Builder`", newInterceptor),
		define(t, jvm.Selector, "`ChannelSelector`", newSelector),
		define(t, jvm.Serializer, "`EventSerializer.Builder`", newSerializer),
		define(t, jvm.ConfigFilter, "`ConfigFilter`", newFilter),
	}
}

type table struct {
	host    *jvm.Host
	builtIn []flume.Type
}

func define[T any](t table, kind jvm.Kind, implements string, build func(plugin, *flume.Env) T) flume.Type {
	info := flume.Info{
		Name: registry.Java, Aliases: slices.Sorted(maps.Keys(flumeAliases[kind])),
		Help: "Runs a Java class that implements " + implements + ", in a child JVM. " +
			"Write the class's name in place of this type's. The class gets the keys, and docs/java.md says how its jars are found.",
	}
	if kind == jvm.Interceptor {
		info.OnError = "retry" // As in Flume.
	}
	return flume.Define(info, func(_ struct{}, env *flume.Env) (none T, err error) {
		naming := Naming{Host: t.host, Env: env, Keys: env.Config, Key: "type"}
		for _, spec := range registry.Of[T](t.builtIn) {
			naming.BuiltIn = append(append(naming.BuiltIn, spec.Name), spec.Aliases...)
		}
		var except []string
		switch kind {
		case jvm.Serializer:
			naming.Key = ""
		case jvm.Source:
			except = []string{"interceptors", "selector"}
		}
		p, err := naming.check(kind, except...)
		if err != nil {
			return none, &flume.KeyError{Key: naming.Key, Err: err}
		}
		return build(p, env), nil
	})
}
