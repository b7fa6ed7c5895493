package serializer

import (
	"errors"
	"fmt"
	"io"
	"io/fs"

	"flume-agent/flume"
)

type datumOptions struct {
	containerOptions
	SchemaURL string `key:"schemaURL" help:"Where the schema is, for events that name none: a file:, hdfs:, http: or https: URL."`
}

// AvroDatum writes bodies that are already Avro records into container files.
var AvroDatum = flume.Define(flume.Info{
	Name:    "avro_datum",
	Aliases: []string{"org.apache.flume.sink.hdfs.AvroEventSerializer$Builder"},
	Help: "Writes an Avro container file of bodies that are Avro records. Their schema is at the URL in the header " +
		"`flume.avro.schema.url`, or in the header `flume.avro.schema.literal`, or at `schemaURL`. " +
		"Each schema gets its own files, and a body that does not match its schema is rejected.",
}, func(o datumOptions, env *flume.Env) (flume.Serializer, error) {
	s := &avroDatum{datumOptions: o, schemas: schemaStore{system: env.System, log: env.Log, open: env.OpenURL}}
	return flume.Serializer{NewEncoder: s.newEncoder, RecordType: s.recordType}, nil
})

const (
	urlHeader     = "flume.avro.schema.url"
	literalHeader = "flume.avro.schema.literal"
)

type avroDatum struct {
	datumOptions
	schemas schemaStore
}

func (s *avroDatum) source(e *flume.Event) schemaSource {
	if url, ok := e.Headers.Get(urlHeader); ok {
		return schemaSource{text: url, isURL: true, fromEvent: true}
	}
	if literal, ok := e.Headers.Get(literalHeader); ok {
		return schemaSource{text: literal, fromEvent: true}
	}
	return schemaSource{text: s.SchemaURL, isURL: true}
}

func (s *avroDatum) recordType(e *flume.Event) string { return s.source(e).text }

func (s *avroDatum) newEncoder(w io.Writer) (flume.Encoder, error) {
	return &datumEncoder{avroDatum: s, w: w}, nil
}

// datumEncoder starts its file at the first good event, since that brings the schema.
type datumEncoder struct {
	*avroDatum
	w      io.Writer
	schema *schema
	file   *container
}

func (*datumEncoder) Close() error { return nil }

func (d *datumEncoder) Encode(events []flume.Event) (err error) {
	if d.schema == nil && len(events) > 0 {
		source := d.source(&events[0])
		d.schema, err = d.schemas.get(source)
		if err != nil {
			return failAll(len(events), err, source)
		}
	}
	var refused flume.EventErrors
	good := make([]flume.Event, 0, len(events))
	for i, e := range events {
		if d.schema.Matches(e.Body) {
			good = append(good, e)
		} else {
			refused = append(refused, flume.EventError{Index: i, Err: errMismatch, Rejected: true})
		}
	}
	if len(good) == 0 {
		return refused.OrNil()
	}
	if d.file == nil {
		d.file, err = d.start(d.w, d.schema.text)
		if err != nil {
			return err
		}
	}
	if err := d.file.write(good, func(dst []byte, e *flume.Event) []byte { return append(dst, e.Body...) }); err != nil {
		return err
	}
	return refused.OrNil()
}

var errMismatch = errors.New("the body is not an Avro record of its schema")

// failAll rejects events whose own headers are at fault. A bad schemaURL or a server that is down is waited out.
func failAll(count int, err error, source schemaSource) flume.EventErrors {
	permanent := errors.Is(err, fs.ErrInvalid) || errors.Is(err, fs.ErrNotExist)
	rejected := source.text == "" || source.fromEvent && permanent
	err = fmt.Errorf("no Avro schema: %w", err)
	failed := make(flume.EventErrors, count)
	for i := range failed {
		failed[i] = flume.EventError{Index: i, Err: err, Rejected: rejected}
	}
	return failed
}
