package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"time"

	"flume-agent/flume"
)

var outboxSink = flume.Define(flume.Info{
	Name: "outbox",
	Help: "Writes each batch as one finished file, for another program to pick up.",
}, func(o outboxOptions, env *flume.Env) (flume.Sink, error) {
	// If this fails it has reported why, and the sink is never opened.
	format, _ := env.Serializer(o.Serializer)
	if format.RecordType != nil {
		return nil, flume.Invalidf("serializer", "needs a file for each type of record, which this sink does not make")
	}
	return &outbox{outboxOptions: o, format: format, files: env.Metrics.Counter("FileCount", "Files put into the outbox.")}, nil
})

type outboxOptions struct {
	Directory  string       `key:"directory" required:"true" help:"The folder to write to. Files that begin with a dot are unfinished."`
	BatchSize  int          `key:"batchSize" default:"1000" min:"1" help:"The most events in one file."`
	Serializer flume.Config `key:"serializer" default:"text" help:"The format of the files. Its own keys go below this one."`
}

type outbox struct {
	flume.Stateless
	outboxOptions
	format flume.Serializer
	files  *atomic.Int64
}

func (s *outbox) Open(context.Context) error { return os.MkdirAll(s.Directory, 0o750) }

func (s *outbox) Batching() flume.Batching { return flume.Batching{Size: s.BatchSize} }

// Write only writes. The agent retries after an error, and moves rejected events to the dead-letter channel.
func (s *outbox) Write(_ context.Context, events []flume.Event) error {
	var file bytes.Buffer
	encoder, err := s.format.NewEncoder(&file)
	if err != nil {
		return err
	}
	result := encoder.Encode(events)
	if err := encoder.Close(); err != nil {
		return err
	}
	if len(flume.Verdicts(result, 0, len(events))) == len(events) {
		return result
	}
	name := fmt.Sprintf("%d-%s", time.Now().UnixNano(), rand.Text())
	if err := writeFile(filepath.Join(s.Directory, name), file.Bytes()); err != nil {
		// Not joined with result, whose verdicts would say that the other events were delivered.
		return err
	}
	s.files.Add(1)
	return result
}
