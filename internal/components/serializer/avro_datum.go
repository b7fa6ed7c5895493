package serializer

import (
	"errors"
	"fmt"
	"io"
	"io/fs"

	"flume-agent/internal/components"
	"flume-agent/internal/dfs"
	"flume-agent/internal/event"
)

type datumOptions struct {
	containerOptions
	SchemaURL string `key:"schemaURL" help:"Where the schema is, for events that name none: a file:, hdfs:, http: or https: URL."`
}

// AvroDatum writes bodies that are already Avro records into container files.
var AvroDatum = components.Define(components.Info{
	Name:    "avro_datum",
	Aliases: []string{"org.apache.flume.sink.hdfs.AvroEventSerializer$Builder"},
	Help: "Writes an Avro container file of bodies that are Avro records. Their schema is at the URL in the header " +
		"`flume.avro.schema.url`, or in the header `flume.avro.schema.literal`, or at `schemaURL`. " +
		"Each schema gets its own files, and a body that does not match its schema is rejected.",
}, func(o datumOptions, env *components.Env) (components.Serializer, error) {
	return &avroDatum{datumOptions: o, schemas: schemaStore{system: env.System, log: env.Log}}, nil
})

const (
	urlHeader     = "flume.avro.schema.url"
	literalHeader = "flume.avro.schema.literal"
)

type avroDatum struct {
	datumOptions
	schemas schemaStore
}

// UseMounts has hdfs: URLs read with the sink's own login.
func (s *avroDatum) UseMounts(mounts *dfs.Mounts) { s.schemas.mounts = mounts }

func (s *avroDatum) source(e *event.Event) schemaSource {
	if url, ok := e.Headers.Get(urlHeader); ok {
		return schemaSource{text: url, isURL: true, fromEvent: true}
	}
	if literal, ok := e.Headers.Get(literalHeader); ok {
		return schemaSource{text: literal, fromEvent: true}
	}
	return schemaSource{text: s.SchemaURL, isURL: true}
}

func (s *avroDatum) TypeOf(e *event.Event) string { return s.source(e).text }

func (s *avroDatum) NewEncoder(w io.Writer) (components.Encoder, error) {
	return &datumEncoder{avroDatum: s, w: w}, nil
}

// datumEncoder starts its file at the first good event, since that brings the schema.
type datumEncoder struct {
	*avroDatum
	w      io.Writer
	schema *schema
	file   *container
}

func (d *datumEncoder) Encode(events []event.Event) (err error) {
	if d.schema == nil && len(events) > 0 {
		source := d.source(&events[0])
		if d.schema, err = d.schemas.get(source); err != nil {
			return failAll(len(events), err, source)
		}
	}
	var refused components.EventErrors
	good := make([]event.Event, 0, len(events))
	for i, e := range events {
		if d.schema.Matches(e.Body) {
			good = append(good, e)
		} else {
			refused = append(refused, components.EventError{Index: i, Err: errMismatch, Rejected: true})
		}
	}
	if len(good) == 0 {
		return refused.OrNil()
	}
	if d.file == nil {
		if d.file, err = d.start(d.w, d.schema.text); err != nil {
			return err
		}
	}
	if err := d.file.write(good, func(dst []byte, e *event.Event) []byte { return append(dst, e.Body...) }); err != nil {
		return err
	}
	return refused.OrNil()
}

var errMismatch = errors.New("the body is not an Avro record of its schema")

// failAll rejects events whose own headers are at fault. A bad schemaURL or a server that is down is waited out.
func failAll(count int, err error, source schemaSource) components.EventErrors {
	permanent := errors.Is(err, fs.ErrInvalid) || errors.Is(err, fs.ErrNotExist)
	rejected := source.text == "" || source.fromEvent && permanent
	err = fmt.Errorf("no Avro schema: %w", err)
	failed := make(components.EventErrors, count)
	for i := range failed {
		failed[i] = components.EventError{Index: i, Err: err, Rejected: rejected}
	}
	return failed
}
