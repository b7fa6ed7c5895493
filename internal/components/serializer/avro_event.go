package serializer

import (
	"io"

	"flume-agent/internal/components"
	"flume-agent/internal/event"
	"flume-agent/internal/format/avro"
)

// AvroEvent writes whole events into Avro container files.
var AvroEvent = components.Define(components.Info{
	Name:    "avro_event",
	Aliases: []string{"org.apache.flume.serialization.FlumeEventAvroEventSerializer$Builder"},
	Help:    "Writes an Avro container file of records with the fields `headers` and `body`.",
}, func(o containerOptions, _ *components.Env) (components.Serializer, error) {
	return avroEvent{o}, nil
})

const eventSchema = `{"type":"record","name":"Event","fields":[` +
	`{"name":"headers","type":{"type":"map","values":"string"}},{"name":"body","type":"bytes"}]}`

type avroEvent struct{ containerOptions }

func (s avroEvent) NewEncoder(w io.Writer) (components.Encoder, error) {
	file, err := s.start(w, eventSchema)
	return eventEncoder{file}, err
}

type eventEncoder struct{ file *container }

func (e eventEncoder) Encode(events []event.Event) error {
	return e.file.write(events, avro.AppendEvent)
}
