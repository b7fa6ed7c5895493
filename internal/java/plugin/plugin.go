// Package plugin gives Java classes the contracts of the agent's components. Package jvm runs them.
package plugin

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/config/registry"
	"flume-agent/internal/format/spelling"
	"flume-agent/internal/java/plugin/jvm"
	"flume-agent/internal/observe/metrics"
	"flume-agent/internal/routine"
)

// flumeAliases is Flume's names for the classes that have no built-in type.
var flumeAliases = map[jvm.Kind]map[string]string{
	jvm.Source: {"jms": "org.apache.flume.source.jms.JMSSource"},
	jvm.Sink: {
		"hbase":          "org.apache.flume.sink.hbase.HBaseSink",
		"hbase2":         "org.apache.flume.sink.hbase2.HBase2Sink",
		"asynchbase":     "org.apache.flume.sink.hbase.AsyncHBaseSink",
		"hive":           "org.apache.flume.sink.hive.HiveSink",
		"irc":            "org.apache.flume.sink.irc.IRCSink",
		"morphline_solr": "org.apache.flume.sink.solr.morphline.MorphlineSolrSink",
	},
	jvm.ConfigFilter: {"hadoop": "org.apache.flume.configfilter.HadoopCredentialStoreConfigFilter"},
}

// plugin is a class that has been checked, with its keys.
type plugin struct {
	host *jvm.Host
	jvm.Definition
}

// Naming says where a config names a class.
type Naming struct {
	Host *jvm.Host
	Env  *flume.Env
	// Keys is the plugin's own, and Key the one among them whose value is the class.
	Keys flume.Config
	Key  string
	// BuiltIn is the other names that the key takes, for a hint.
	BuiltIn []string
}

// check starts a JVM, and so is the one constructor with a side effect. The plugin does not get the keys below except.
func (n Naming) check(kind jvm.Kind, except ...string) (plugin, error) {
	written := n.Keys.Sub(n.Key).Value()
	class, _ := registry.JavaClass(written)
	if full, ok := flumeAliases[kind][strings.ToLower(class)]; ok {
		class = full
	}
	p := plugin{n.Host, jvm.Definition{
		Kind: kind, Class: class, Name: n.Env.Name, Prefix: n.Keys.FullKey(""), Keys: readKeys(n.Keys, except), Channels: n.Env.Channels,
		Log: n.Env.Log.With(zap.String("class", class)), Metrics: n.Env.Metrics,
	}}
	metrics.StuckCalls(p.Metrics)
	if class == "" || strings.EqualFold(written, registry.Java) {
		return p, errors.New("name the class itself, as in com.example.Mine or java:com.example.Mine")
	}
	err := n.Host.Check(kind, class)
	_, exists := errors.AsType[*jvm.Exception](err)
	switch nearest, near := spelling.Nearest(written, n.BuiltIn); {
	case err == nil, exists:
		return p, err
	case near:
		return p, fmt.Errorf("unknown type %q; did you mean %q? If it is a Java class: %w", written, nearest, err)
	case !strings.Contains(class, "."):
		short := slices.DeleteFunc(slices.Clone(n.BuiltIn), func(name string) bool { return strings.Contains(name, ".") })
		return p, fmt.Errorf("unknown type %q; the types are %s. If it is a Java class: %w", written, strings.Join(short, ", "), err)
	default:
		return p, err
	}
}

func readKeys(config flume.Config, except []string) map[string]string {
	keys := map[string]string{}
	for key := range config.Keys() {
		if first, _, _ := strings.Cut(key, "."); !slices.Contains(except, first) {
			var option struct {
				Value string `key:""`
			}
			config.Sub(key).Decode(&option)
			keys[key] = option.Value
		}
	}
	// A comment after the class has been reported, and is not part of it.
	if config.Has("type") {
		keys["type"] = config.Sub("type").Value()
	}
	return keys
}

// within returns the context of a wait for the plugin, which also ends when a stop has no more time for it.
func (p *plugin) within(ctx context.Context, patience time.Duration) (context.Context, context.CancelFunc) {
	ctx, cancelTimeout := context.WithTimeout(ctx, patience)
	ctx, cancel := routine.Either(ctx, p.host.Late())
	return ctx, func() {
		cancel()
		cancelTimeout()
	}
}

// threw logs an exception with its stack, and returns err with the class's name.
func (p *plugin) threw(err error) error {
	if thrown, ok := errors.AsType[*jvm.Exception](err); ok && thrown.Stack != "" {
		p.Log.Error("a Java plugin threw an exception", zap.Error(err), jvm.Stack(err))
	}
	return fmt.Errorf("%s: %w", p.Class, err)
}
