// Package rolling is the engine under the sinks that write files. A sink gives it names, a format and a file
// system. It deals each batch out to buckets, writes and syncs each bucket's file, rolls files by their
// age and size, and finishes them.
//
// With a journal, a file is finished by closing and renaming it, and one that a crash or an outage left open is
// finished later. Behind a file channel the journal also names the events of each write, so that after a crash
// either the channel drops them or the file does. docs/formats/hdfs-journal.md has the journal's format.
//
// A file for an object store, or in a format that cannot be read before its end, is staged: it is written
// beside the journal, and is finished by uploading it.
package rolling

import (
	"strconv"
	"sync/atomic"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/format/compress"
	"flume-agent/internal/store/dfs"
	"flume-agent/internal/store/object"
)

// Config is all that a sink tells the engine.
type Config struct {
	// FileSystem is where files are written, which for staged ones is the local disk.
	FileSystem dfs.FileSystem
	Names      Names
	Format     Format
	Limits     Limits
	// Journal may be nil. Files then keep the names that they were made with, and closing one must cut off
	// a failed write, as in dfs.Marked. Behind a file channel they get a journal in the channel's folder.
	Journal *Journal
	// OpenFiles, unless it is nil, is a gauge of the files being written.
	OpenFiles *atomic.Int64
}

// Names decides which files there are. A bucket is a series of files, of which one is open at a time.
type Names struct {
	// BucketOf returns an event's bucket. An error has the whole batch tried again, unless
	// it is a Rejection. If BucketOf is nil, all events are in the bucket "".
	BucketOf func(flume.Headers) (string, error)
	// Series returns a source of new names for a bucket's files. An error rejects the bucket's events.
	// Up to Limits.Threads of these sources are called at once.
	Series func(bucket string) (next func() Name, err error)
}

// Rejection says that an event can never have a bucket.
type Rejection struct{ Err error }

func (r Rejection) Error() string { return r.Err.Error() }
func (r Rejection) Unwrap() error { return r.Err }

// Name is where a file is while it is open, and where it goes when it is finished. It is stored in the journal.
type Name struct {
	// Root names the file system, as in a dfs.Location.
	Root   string `json:"root"`
	InUse  string `json:"inUse"`
	Stem   string `json:"stem"`
	Number int64  `json:"number"`
	Suffix string `json:"suffix"`
}

// Final returns the finished file's path.
func (n Name) Final() string { return n.Stem + strconv.FormatInt(n.Number, 10) + n.Suffix }

// Format is how events become a file's bytes.
type Format struct {
	// If the serializer has types of record, each has files of its own in every bucket.
	Serializer flume.Serializer
	// Compress, unless it is nil, makes one complete stream of what a batch adds to a file.
	Compress compress.Func
}

// Limits say when a file is finished. For the first four, 0 or less is no limit.
type Limits struct {
	// Age counts from a file's creation, and Idle from its last write.
	Age, Idle time.Duration
	// BodyBytes counts bodies, before they are encoded.
	Events, BodyBytes int64
	// OpenFiles is the most files that stay open between batches. A lack of descriptors can lower it.
	OpenFiles int
	// Threads is the most files that are written or finished at once.
	Threads int
}

// Journal is where unfinished files are recorded, and how they are finished after a failure.
type Journal struct {
	Dir string
	// Sync says that what the journal says of a write must survive a power cut before the write is made.
	Sync bool
	// Login tells apart those who have different rights. Sinks of one channel that have the same Login
	// can finish each other's files. If it is empty, the sink can finish only local files.
	Login string
	// FileSystem finds a Name's root, which an earlier configuration may have chosen.
	FileSystem func(root string) (dfs.FileSystem, error)
	// Tries is how often finishing a file is tried before it is left for the next start; 0 or less is no limit.
	Tries int
	// RetryInterval is the wait between tries, or with no limit on them the longest wait; 0 or less is one try only.
	RetryInterval time.Duration
	Uploads       Uploads

	// inPlace is for a Config that has no Journal of its own, and so can do without this one.
	inPlace bool
	// only, unless it is empty, is the path of a journal that is opened for its staged files alone.
	only string
}

// Uploads is how staged files are finished. A sink that stages nothing needs it for what an earlier configuration staged.
type Uploads struct {
	// Stage says that new files are staged. Each Name's Stem must then begin with To.Folder.
	Stage bool
	// To is the sink's present destination.
	To Destination
	// Limit is how many bytes may be staged for To before AwaitRoom waits.
	Limit int64
	// Redirect sends to To the files that fail at an earlier destination.
	Redirect bool
	// Store finds a destination, which an earlier configuration may have chosen.
	Store func(Destination) (object.Store, error)
}

// Destination is where staged files go, and as what. It is stored in each of them.
type Destination struct {
	// Root is as in a dfs.Location, and Folder is the part of the path that all files share.
	Root       string     `json:"root"`
	Folder     string     `json:"folder"`
	Conversion Conversion `json:"conversion,omitempty"`

	// The engine only keeps the rest for Uploads.Store.
	InUsePrefix string `json:"inUsePrefix,omitempty"`
	InUseSuffix string `json:"inUseSuffix,omitempty"`
	User        string `json:"user,omitempty"`
	Principal   string `json:"principal,omitempty"`
	Keytab      string `json:"keytab,omitempty"`
	// Settings is a dfs.Mounts.Fingerprint.
	Settings string `json:"settings,omitempty"`
}

func (d Destination) location() string { return d.Root + d.Folder }
