// Package traversal is the source that keeps a sink in step with a folder or a query.
package traversal

import (
	"path/filepath"
	"reflect"
	"strings"

	"flume-agent/flume"
	"flume-agent/internal/format/option"
	"flume-agent/internal/traversal"
	"flume-agent/internal/traversal/filesystem"
	"flume-agent/internal/traversal/sqldb"
)

// Spec describes the type.
var Spec = flume.Define(flume.Info{
	Name: "traversal",
	Help: "Sends the new, changed and deleted documents of a folder tree or an SQL query, in batches. " +
		"Its checkpoint moves only when the events are safe, so a crash loses nothing on any channel. " +
		"Events have the headers docid and action (add or delete), and where known url, mimetype and timestamp.",
	Replayable: true,
}, build)

type options struct {
	Connector string `key:"connector" required:"true" oneof:"filesystem sql" help:"The kind of repository."`
	location
	traversal.Pacing
	MaxDocumentSize  int64    `key:"maxDocumentSize" default:"16777216" min:"1" max:"2147483647" unit:"bytes" help:"A larger document is skipped, named in the log and counted."`
	ExcludeMIMETypes []string `key:"excludeMimeTypes" help:"MIME types to leave out, such as application/zip image/*."`

	Filesystem filesystem.Options `key:"connector"`
	SQL        sqldb.Options      `key:"connector"`
}

type location struct {
	StateDir string `key:"stateDir" help:"The folder of the checkpoint; ~/.flume/traversal/AGENT/SOURCE if unset. Each source needs its own."`
}

func (l location) resolve(env *flume.Env) string {
	if l.StateDir == "" {
		l.StateDir = filepath.Join("~/.flume/traversal", env.Agent, env.Name)
	}
	return env.StatePath("stateDir", l.StateDir)
}

func build(o options, env *flume.Env) (flume.Source, error) {
	settings := traversal.Settings{Pacing: o.Pacing, StateDir: o.resolve(env), Env: env}
	settings.Limits = traversal.Limits{MaxDocumentSize: o.MaxDocumentSize, ExcludedTypes: mimeTypes(o.ExcludeMIMETypes, env.Config)}
	keys := env.Config.Sub("connector")
	if o.Connector == "filesystem" {
		settings.Repository = filesystem.New(o.Filesystem, settings.StateDir, keys)
		warnOfKeys[sqldb.Options](keys, "sql")
	} else {
		settings.Repository = sqldb.New(o.SQL, keys)
		warnOfKeys[filesystem.Options](keys, "filesystem")
	}
	env.Guarantee.ExactlyOnce = true
	return traversal.NewCoordinator(settings), nil
}

func mimeTypes(words []string, keys flume.Config) []string {
	types := strings.Fields(strings.ReplaceAll(strings.Join(words, " "), ",", " "))
	for _, t := range types {
		if family, subtype, _ := strings.Cut(t, "/"); family == "" || family == "*" || subtype == "" {
			keys.Errorf("excludeMimeTypes", "%q is not a type such as image/png or image/*", t)
		}
	}
	return types
}

// warnOfKeys names the keys that are set for the connector not in use.
func warnOfKeys[O any](keys flume.Config, connector string) {
	for _, option := range option.Describe(reflect.TypeFor[O]()) {
		if keys.Has(option.Key) {
			keys.Warnf(option.Key, "is ignored: it belongs to connector = %s", connector)
		}
	}
}
