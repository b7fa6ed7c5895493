// Package journald is the source that reads systemd's journal through journalctl.
package journald

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"

	"flume-agent/flume"
	"flume-agent/internal/format/journal"
)

// Spec is the journald source.
var Spec = flume.Define(flume.Info{
	Name: "journald",
	Help: "Reads systemd's journal through journalctl. An entry's MESSAGE is the body, and the headers are timestamp, host, unit, priority and identifier. " +
		"Its position moves only when the events are safe, so a crash loses nothing on any channel.",
	Replayable: true,
	Framing:    flume.Framing(newFramer),
}, newSource)

type options struct {
	filter
	Directory    string `key:"directory" help:"The folder of the journal files. Unset, the machine's own journal is read."`
	StartAt      string `key:"startAt" default:"beginning" oneof:"beginning end" help:"Where to begin if no position has been saved."`
	StateDir     string `key:"stateDir" help:"The folder of the position; ~/.flume/journald/AGENT/SOURCE if unset. Each source needs its own."`
	Journalctl   string `key:"journalctl" default:"journalctl" help:"The program, as a path or a name on the PATH."`
	BatchSize    int    `key:"batchSize" default:"1000" min:"1" help:"The most events in one put."`
	MaxEventSize int    `key:"maxEventSize" default:"16777216" min:"1" unit:"bytes" help:"The longest message. The rest of a longer one is dropped, and counted as lost."`
}

func newSource(o options, env *flume.Env) (flume.Source, error) {
	env.Guarantee.ExactlyOnce = true
	if o.StateDir == "" {
		o.StateDir = filepath.Join("~/.flume/journald", url.PathEscape(env.Agent), url.PathEscape(env.Name))
	}
	o.StateDir = env.StatePath("stateDir", o.StateDir)
	o.check(env.Config)
	return &source{options: o, env: env, journal: journalctl{program: o.Journalctl, directory: o.Directory, env: env}}, nil
}

// newFramer takes a sample for the output of journalctl -o export.
func newFramer(o options, env *flume.Env) (flume.Framer, error) {
	return func(_ context.Context, sample flume.Sample, put func(*flume.Batch) error) error {
		file, err := os.Open(sample.File)
		if err != nil {
			return err
		}
		defer file.Close()
		entries := newBatcher(o, env, journal.NewReader(file, o.MaxEventSize), "")
		for {
			next, readErr := entries.next()
			if err := put(next.batch); err != nil || errors.Is(readErr, io.EOF) {
				return err
			}
			if readErr != nil {
				return fmt.Errorf("%w; make the sample with journalctl -o export", readErr)
			}
		}
	}, nil
}
