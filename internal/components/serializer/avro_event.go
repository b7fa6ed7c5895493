package serializer

import (
	"io"

	"flume-agent/flume"
	"flume-agent/internal/format/avro"
)

// AvroEvent writes whole events into Avro container files.
var AvroEvent = flume.Define(flume.Info{
	Name:    "avro_event",
	Aliases: []string{"org.apache.flume.serialization.FlumeEventAvroEventSerializer$Builder"},
	Help:    "Writes an Avro container file of records with the fields `headers` and `body`.",
}, func(o containerOptions, _ *flume.Env) (flume.Serializer, error) {
	return flume.Serializer{NewEncoder: avroEvent{o}.newEncoder}, nil
})

const eventSchema = `{"type":"record","name":"Event","fields":[` +
	`{"name":"headers","type":{"type":"map","values":"string"}},{"name":"body","type":"bytes"}]}`

type avroEvent struct{ containerOptions }

func (s avroEvent) newEncoder(w io.Writer) (flume.Encoder, error) {
	file, err := s.start(w, eventSchema)
	return eventEncoder{file}, err
}

type eventEncoder struct{ file *container }

func (eventEncoder) Close() error { return nil }

func (e eventEncoder) Encode(events []flume.Event) error {
	return e.file.write(events, avro.AppendEvent)
}
