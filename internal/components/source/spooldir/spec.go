// Package spooldir is the source that reads the finished files put into a folder.
//
// One loop scans the folder. Another reads file after file without waiting for their
// events. A third follows the receipts, saves positions, and marks the files that are safe.
package spooldir

import (
	"net/url"
	"path/filepath"
	"strings"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/java/javaregex"
	"flume-agent/internal/java/plugin/jvm"
)

// Info names the spooldir source.
var Info = flume.Info{
	Name:    "spooldir",
	Aliases: []string{"org.apache.flume.source.SpoolDirectorySource"},
	Help: "Reads the files that are put into a folder, and marks each as done once its events are safe. " +
		"It resumes in the middle of a file, and leaves in place a file that it cannot read.",
	Replayable: true,
}

// Spec returns the spooldir source, whose Java deserializers run in the JVM of java.
func Spec(java *jvm.Host) flume.Spec[flume.Source] {
	info := Info
	info.Framing = flume.Framing(func(o options, env *flume.Env) (flume.Framer, error) { return newFramer(o, env, java) })
	return flume.Define(info, func(o options, env *flume.Env) (flume.Source, error) { return build(o, env, java) })
}

type options struct {
	Dir            string             `key:"spoolDir" required:"true" help:"The folder to read. It must exist at the start."`
	Recursive      bool               `key:"recursiveDirectorySearch" default:"false" help:"Read the folders below it too."`
	Include        *javaregex.Pattern `key:"includePattern" default:"^.*$" help:"Read only the files whose whole name matches this regex."`
	Ignore         *javaregex.Pattern `key:"ignorePattern" default:"^$" help:"Pass over the files and folders whose whole name matches this regex."`
	Order          string             `key:"consumeOrder" default:"oldest" oneof:"oldest youngest random" help:"The order of files, by modification time."`
	PollDelay      time.Duration      `key:"pollDelay" default:"500" unit:"ms" min:"1" help:"The wait between looks for new files."`
	BatchSize      int                `key:"batchSize" default:"100" min:"1" help:"The most events in one put."`
	DeletePolicy   string             `key:"deletePolicy" default:"never" oneof:"never immediate" help:"Whether a file is deleted when it is done."`
	TrackingPolicy string             `key:"trackingPolicy" default:"rename" oneof:"rename tracker_dir" help:"How a file that is kept is marked as done: by a new name, or by a marker in trackerDir."`
	Suffix         string             `key:"fileSuffix" default:".COMPLETED" help:"What is added to the name of a file, or of its marker, when it is done."`
	TrackerDir     string             `key:"trackerDir" default:".flumespool" help:"Where positions and markers are kept. A relative path starts at spoolDir."`
	FileHeader     bool               `key:"fileHeader" default:"false" help:"Put the file's absolute path in a header."`
	FileHeaderKey  string             `key:"fileHeaderKey" default:"file" help:"The name of that header."`
	NameHeader     bool               `key:"basenameHeader" default:"false" help:"Put the file's name in a header."`
	NameHeaderKey  string             `key:"basenameHeaderKey" default:"basename" help:"The name of that header."`
	Deserializer   deserializerName   `key:"deserializer" default:"LINE" help:"What an event is: LINE, AVRO (a record of a container file) or BLOB (a whole file). Flume's class names work too, and any other class is run as a Java EventDeserializer.Builder."`
	Lines          lineOptions
	Avro           avroOptions    `key:"deserializer"`
	Blobs          blobOptions    `key:"deserializer"`
	MaxBackoff     flume.NoEffect `key:"maxBackoff" help:"The source goes on as soon as a full channel has room."`
	BufferMaxLines flume.NoEffect `key:"bufferMaxLines" help:"Flume does not read it either."`
}

func build(o options, env *flume.Env, java *jvm.Host) (_ flume.Source, err error) {
	if strings.Contains(o.Suffix, "/") {
		return nil, flume.Invalidf("fileSuffix", "cannot hold a /")
	}
	o.Dir, err = filepath.Abs(o.Dir)
	if err != nil {
		return nil, flume.Invalidf("spoolDir", "%w", err)
	}
	if !filepath.IsAbs(o.TrackerDir) {
		o.TrackerDir = filepath.Join(o.Dir, o.TrackerDir)
	}
	o.TrackerDir = env.StatePath("trackerDir", o.TrackerDir)
	// Sources with different patterns may share a folder, so each has its own state.
	stateFile := filepath.Join(o.TrackerDir, "."+url.PathEscape(env.Agent+"."+env.Name)+".json")
	deserializer, err := newDeserializer(o, env, java)
	if err != nil {
		return nil, &flume.KeyError{Key: "deserializer", Err: err}
	}
	env.Guarantee.ExactlyOnce = true
	if o.Deserializer == javaName {
		env.Guarantee.Note = "if the deserializer makes the same events of a file each time"
	}
	spool := newSpool(o, deserializer, stateFile, env)
	return &source{env: env, spool: spool, scanner: &scanner{spool: spool}}, nil
}
