// Package fileroll is the sink that writes events to local files, one after another.
package fileroll

import (
	"path/filepath"
	"strings"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/store/dfs"
	"flume-agent/internal/store/rolling"
)

// Spec is the file_roll sink.
var Spec = flume.Define(flume.Info{
	Name:    "file_roll",
	Aliases: []string{"org.apache.flume.sink.RollingFileSink"},
	Help: "Writes events to files in a local folder, which it makes if need be. Behind a durable channel it syncs " +
		"before it commits. Behind a file channel a crash repeats nothing. Half a record left by a failed write is " +
		"cut off at once, and one left by a crash at the next start. Without a file channel, that needs extended attributes.",
}, build)

type options struct {
	Directory    string        `key:"sink.directory" required:"true" help:"The folder to write to."`
	RollInterval time.Duration `key:"sink.rollInterval" default:"30" unit:"s" min:"-1" help:"How long a file is written to; 0 for one file a run. No file is made while there are no events."`
	BatchSize    int           `key:"sink.batchSize" default:"100" min:"1" help:"The most events in one take. Takes that are at hand share a write."`
	Serializer   flume.Config  `key:"sink.serializer" default:"text" help:"The format of the files. Its own keys go below this one."`
	PathManager  string        `key:"sink.pathManager" default:"default" help:"How files are named: default (the start time in milliseconds and a count) or rolltime (the local time, as yyyyMMddHHmmss, and a count)."`
	Prefix       string        `key:"sink.pathManager.prefix" help:"What file names begin with."`
	Extension    string        `key:"sink.pathManager.extension" help:"What file names end with, after a dot."`
}

// mostSchemas is how many files stay open when a serializer gives each schema its own.
const mostSchemas = 100

func build(o options, env *flume.Env) (flume.Sink, error) {
	serializer, _ := env.Serializer(o.Serializer)
	env.Guarantee.ExactlyOnce = true
	// A journal must find the files again from any working folder.
	directory, err := filepath.Abs(o.Directory)
	if err != nil {
		return nil, &flume.KeyError{Key: "sink.directory", Err: err}
	}
	namer := &namer{directory: directory, prefix: o.Prefix, extension: o.Extension}
	switch strings.ToLower(o.PathManager) {
	case "default", "org.apache.flume.formatter.output.defaultpathmanager$builder":
	case "rolltime", "org.apache.flume.formatter.output.rolltimepathmanager$builder":
		namer.byRollTime = true
	default:
		return nil, flume.Invalidf("sink.pathManager", "%q is not one of default, rolltime", o.PathManager)
	}
	return &sink{batchSize: o.BatchSize, folder: filepath.Dir(namer.stem()), env: env, config: rolling.Config{
		FileSystem: dfs.Marked(env.Durable),
		Names:      namer.names(),
		Format:     rolling.Format{Serializer: serializer},
		Limits:     rolling.Limits{Age: o.RollInterval, OpenFiles: mostSchemas, Threads: 1},
	}}, nil
}
