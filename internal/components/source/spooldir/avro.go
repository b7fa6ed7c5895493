package spooldir

import (
	"bytes"
	"context"
	"encoding/json"

	"flume-agent/flume"
	"flume-agent/internal/format/avro"
)

// avroOptions makes an event of each record of an Avro container file.
type avroOptions struct {
	SchemaType string `key:"schemaType" default:"HASH" oneof:"HASH LITERAL" help:"For AVRO, the header that gives the schema: flume.avro.schema.hash or flume.avro.schema.literal."`
}

func (avroOptions) format(*snapshot) string { return string(avroName) }

// fromFlume passes the marker before the block, which is where Flume's offsets point.
func (avroOptions) fromFlume(_ *snapshot, offset int64) (position, error) {
	return position{Offset: offset + avro.SyncSize}, nil
}

func (o avroOptions) open(_ context.Context, content *snapshot, from position) (decoder, error) {
	records, err := avro.NewReader(content)
	if err != nil {
		return nil, err
	}
	d := avroDecoder{records, flume.Header{Key: "flume.avro.schema.hash", Value: records.Schema.Fingerprint()}}
	if o.SchemaType == "LITERAL" {
		var literal bytes.Buffer
		if err := json.Compact(&literal, []byte(records.Meta[avro.SchemaKey])); err != nil {
			return nil, err
		}
		d.schema = flume.Header{Key: "flume.avro.schema.literal", Value: literal.String()}
	}
	return d, records.Resume(avro.Position{Block: from.Offset, Records: from.Records})
}

type avroDecoder struct {
	records *avro.Reader
	schema  flume.Header
}

func (d avroDecoder) headers() flume.Headers { return flume.Headers{d.schema} }

func (d avroDecoder) position() position {
	p := d.records.Position()
	return position{p.Block, p.Records}
}

func (d avroDecoder) next(batch *flume.Batch) (flume.Event, error) {
	record, err := d.records.Next()
	if err != nil {
		return flume.Event{}, err
	}
	return flume.Event{Body: batch.Copy(record)}, nil
}
