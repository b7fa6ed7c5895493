package components

import (
	"os"
	"path/filepath"
	"strings"

	"go.uber.org/zap"

	"flume-agent/internal/config"
	"flume-agent/internal/metrics"
)

// Env is what a constructor is given besides its options.
type Env struct {
	// Agent and Name identify the source, channel or sink that this is, or is part of.
	Agent, Name string
	// Config is the component's keys: the place to report problems, during the constructor only.
	Config config.Section
	// System is the -D properties.
	System config.System
	// Log names the component. Warnings and errors are rate-limited by message,
	// so keep messages constant and put particulars in fields.
	Log     *zap.Logger
	Metrics *metrics.Set
	Catalog *Catalog
	// Crash has this instance closed and replaced, as after a panic in one of its
	// methods. It is the OnPanic of the instance's goroutines, and never blocks.
	Crash func(error)

	// Channels is a source's channels, for its selector.
	Channels []string
	// Durable tells a sink that its channel survives a crash, so its output should too.
	Durable bool
	// Fed and Drained tell a channel whether this agent has anything that puts into it, and takes from it.
	Fed, Drained bool
}

// Lose counts and logs data that the component has lost.
func (e *Env) Lose(loss metrics.Loss, message string, details ...zap.Field) {
	e.Metrics.Lose(e.Log, loss, message, details...)
}

// StatePath resolves the path that key gave for the component's own state,
// and has check and the start-up log print it.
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
	return filepath.Clean(path)
}

// Serializer builds the serializer that a sink's option names, with the keys below that option.
func (e *Env) Serializer(option config.Section) (Serializer, bool) {
	spec, err := e.Catalog.Serializers.Find(option.Value())
	if err != nil {
		option.Fail(err)
		option.Skip()
		return nil, false
	}
	inner := *e
	inner.Config = option
	return spec.Build(&inner)
}
