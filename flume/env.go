package flume

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"go.uber.org/zap"

	"flume-agent/internal/routine"
)

// Env is what a constructor is given besides its options. The component may keep it.
type Env struct {
	// Agent and Name identify the source or sink that this is, or is part of.
	Agent, Name string
	Config      Config
	System      System
	// Log names the component. Warnings and errors are rate-limited by message,
	// so keep messages constant and put particulars in fields.
	Log     *zap.Logger
	Metrics Metrics
	// Crash has this instance closed and replaced, as after a panic in one of its
	// methods. It is for a failure in a goroutine of its own, and never blocks.
	// [Env.Guard] passes it that goroutine's panic.
	Crash func(error)

	// Predecessor is set for a source's Open, to the closed instance that this one
	// replaces, if any. It may be of another type. A replayable source goes on from
	// its read position and open receipts, so that a reload repeats nothing. If Open
	// fails, the next attempt is offered the same predecessor. It is nil again after Open.
	Predecessor Source
	// Cursors is set for a source's Open, and stays valid.
	Cursors Cursors
	// StatePaths is what [Env.StatePath] has returned.
	StatePaths []string
	// Guarantee is for the constructor of a source or sink to set.
	Guarantee Guarantee
	// Channels names a source's channels, for its selector.
	Channels []string
	// Origins is what is known of the events' headers before any flows. A source's
	// constructor may set it, and a sink's finds those of all that feeds its channel.
	Origins []HeaderOrigin
	// Confidential tells an interceptor that its source redacts events, so that it must log nothing of them.
	Confidential bool

	// Durable tells a sink that its channel survives a crash, so that its output should too.
	Durable bool
	// Queue is set for a sink's Open if its channel is a file channel, and is otherwise nil.
	Queue Queue
	// Feed is set for a sink's Open. It is nil where no agent runs the sink, as in a test.
	Feed Feed
	// DrainDeadline is set for a sink's Close when the agent stops. Until then the sink may go on with
	// work that its next start could also do. It is zero in a reload, which should not wait for such work.
	DrainDeadline time.Time
	// SharesChannel tells a sink that others take from its channel too, and so lack what it takes.
	SharesChannel bool
	// Serializer builds the serializer that a sink's option names, with the keys
	// below that option. It reports any problem, and then returns false.
	Serializer func(option Config) (Serializer, bool)
	// OpenURL lets a serializer read a file, such as a schema, with its sink's login.
	// A sink that has one sets it before it calls Serializer. It may be nil.
	OpenURL func(url string) (io.ReadCloser, error)
}

// Guard calls f, and passes its panic to Crash. Wrap it around the whole of each goroutine
// and timer callback that the component starts, where a panic would otherwise end the process.
func (e *Env) Guard(f func()) { (&routine.Group{OnPanic: e.Crash}).Call(f) }

// Lose counts and logs data that the component has lost.
func (e *Env) Lose(loss Loss, message string, details ...zap.Field) {
	e.Metrics.Lose(e.Log, loss, message, details...)
}

// StatePath resolves the path that key gave for the component's own state,
// and has check and the start-up log print it. It expands a leading ~/, returns an
// absolute path, and makes no folder. It is for use during the constructor only.
func (e *Env) StatePath(key, path string) string {
	if rest, ok := strings.CutPrefix(path, "~/"); ok {
		home, err := e.System.Home()
		if err != nil {
			e.Config.Errorf(key, "cannot resolve %s: %v; set this key", path, err)
		}
		path = filepath.Join(home, rest)
	}
	if dir, err := os.Getwd(); err == nil && !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	e.Config.Notef(key, "state is kept in %s", path)
	e.StatePaths = append(e.StatePaths, filepath.Clean(path))
	return filepath.Clean(path)
}
