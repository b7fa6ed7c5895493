// Package taildir is the source that follows growing files through rotation.
//
// A tailer holds all state, under one lock. Three loops share it, so that a
// full channel stops only the first: one reads, one watches the folders and
// opens new files, and one saves positions.
//
// Between two saves, a journal takes what has changed. Into file channels, each
// put carries a cursor instead, and the journal only says where each content is.
package taildir

import (
	"path/filepath"
	"slices"
	"strings"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/java/javaregex"
)

// Spec is the TAILDIR source.
var Spec = flume.Define(flume.Info{
	Name:    "TAILDIR",
	Aliases: []string{"org.apache.flume.source.taildir.TaildirSource"},
	Help: "Follows growing files, a line to an event, through rotation and restarts. " +
		"A position moves only when the events before it are safe.",
	Replayable: true,
	Framing:    flume.Framing(newFramer),
}, build)

type options struct {
	Groups         []string          `key:"filegroups" required:"true" help:"The names of the file groups."`
	Paths          map[string]string `key:"filegroups.*" help:"A group's files: a folder, which may have wildcards, then a regex for the file name."`
	Headers        map[string]string `key:"headers.*" help:"headers.GROUP.KEY is a header for every event of that group."`
	Format         string            `key:"format" default:"lines" oneof:"lines container" help:"container reads the logs of CRI runtimes and of Docker: it unwraps and joins their lines, and sets the headers timestamp, stream, pod, namespace and container."`
	PositionFile   string            `key:"positionFile" default:"~/.flume/taildir_position.json" help:"Where positions are kept, in Flume's format. Each source needs its own."`
	SaveInterval   time.Duration     `key:"writePosInterval" default:"3000" unit:"ms" min:"1" help:"How often the position file is written and synced, if positions moved. In between, a file channel or a journal keeps them."`
	SkipToEnd      bool              `key:"skipToEnd" default:"false" help:"At a file group's first start, skip what its files already hold."`
	BatchSize      int               `key:"batchSize" default:"100" min:"1" help:"The most events in one put."`
	MaxBatchCount  int               `key:"maxBatchCount" min:"-9223372036854775808" help:"The most batches in one file's turn. A turn never exceeds 16 batches or 1 MiB."`
	IdleTimeout    time.Duration     `key:"idleTimeout" default:"120000" unit:"ms" help:"How long a file is quiet, 5 s at least, before it is closed and its unfinished last line is sent. The same goes for a container's stream and its partial line."`
	OffsetHeader   bool              `key:"byteOffsetHeader" default:"false" help:"Put the event's offset in its file in the header byteoffset."`
	FileHeader     bool              `key:"fileHeader" default:"false" help:"Put the file's absolute path in a header."`
	FileHeaderKey  string            `key:"fileHeaderKey" default:"file" help:"The name of that header."`
	CacheListings  bool              `key:"cachePatternMatching" default:"true" help:"When polling, list a folder again only if its modification time has changed."`
	MaxOpenFiles   int               `key:"maxOpenFiles" default:"512" min:"2" help:"The most files held open. All TAILDIR sources share half of the process's limit. Others are opened for their turn."`
	MaxAbsentFiles int               `key:"maxAbsentFiles" default:"10000" min:"0" help:"The most positions remembered for files that are out of sight, rotated away or deleted."`
	AbsentTimeout  time.Duration     `key:"absentTimeout" default:"3456000000" unit:"ms" help:"How long such a position is remembered. The default is 40 days."`
	HoleTimeout    time.Duration     `key:"holeTimeout" default:"10000" unit:"ms" help:"How long zeros in front of further lines are given to become data, as they do on NFS."`
	MaxEventSize   int               `key:"maxEventSize" default:"16777216" min:"4" max:"1073741824" unit:"bytes" help:"A longer line is split into events of this size."`
	Multiline      multiline         `key:"multiline"`
	flume.Backoff
}

type multiline struct {
	Start    *javaregex.Pattern `key:"startPattern" help:"A line in which this regex is found starts an event; any other line joins the one before."`
	Timeout  time.Duration      `key:"timeout" default:"1000" unit:"ms" help:"How long a file is quiet before its last event is taken as complete."`
	MaxLines int                `key:"maxLines" default:"500" min:"1" help:"The most lines in one event. Further lines start another."`
}

func build(o options, env *flume.Env) (flume.Source, error) {
	groups, err := o.fileGroups(env)
	if err != nil {
		return nil, err
	}
	o.PositionFile = env.StatePath("positionFile", o.PositionFile)
	env.Guarantee.ExactlyOnce = true
	return &source{env: env, tailer: newTailer(o, groups, env)}, nil
}

// fileGroups returns those that can be read.
func (o options) fileGroups(env *flume.Env) (groups []*group, _ error) {
	for _, name := range o.Groups {
		if g := o.group(name, env.Config); g != nil && findGroup(groups, name) == nil {
			groups = append(groups, g)
		}
	}
	if !slices.ContainsFunc(o.Groups, func(name string) bool { return o.Paths[name] != "" }) {
		return nil, flume.Invalidf("filegroups", "no group has a path")
	}
	for name := range o.Paths {
		if !slices.Contains(o.Groups, name) {
			env.Config.Warnf("filegroups."+name, "is not read, because filegroups does not list %s", name)
		}
	}
	for key := range o.Headers {
		if name, _, ok := strings.Cut(key, "."); !ok || !slices.Contains(o.Groups, name) {
			env.Config.Warnf("headers."+key, "has no effect; write headers.GROUP.KEY, with a group that filegroups lists")
		}
	}
	return groups, nil
}

// group returns a listed group, or nil after saying why it cannot be read.
func (o options) group(name string, keys flume.Config) *group {
	key, path := "filegroups."+name, o.Paths[name]
	if path == "" {
		keys.Warnf("filegroups", "lists %s, but %s is not set", name, keys.FullKey(key))
		return nil
	}
	// Flume drops a final slash, and takes the folder's own name for the regex.
	trimmed := strings.TrimRight(path, "/")
	g, err := newGroup(name, trimmed, o.Headers)
	switch {
	case trimmed != path, err == nil && isFolder(path):
		keys.Warnf(key, "names a folder, so no file in it is read; end it with a regex for the file name, as in %s/.*log", trimmed)
	case err != nil:
		keys.Errorf(key, "%v", err)
	case looksLikeGlob(filepath.Base(path)):
		keys.Warnf(key, "the file name is a regex, in which * repeats the character before it; any text is written .*")
	}
	return g
}
