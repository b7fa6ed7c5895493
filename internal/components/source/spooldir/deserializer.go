package spooldir

import (
	"context"
	"fmt"
	"io"
	"strings"

	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/config/registry"
	"flume-agent/internal/java/plugin"
	"flume-agent/internal/java/plugin/jvm"
)

// position is a place between two events: an offset that a decoder can start at, and the events after it to pass over.
type position struct {
	Offset  int64 `json:"offset"`
	Records int64 `json:"records,omitempty"`
}

func (p position) isBefore(other position) bool {
	return p.Offset < other.Offset || p.Offset == other.Offset && p.Records < other.Records
}

// deserializer is one way to divide files into events.
type deserializer interface {
	// format names what its positions in content mean.
	format(content *snapshot) string
	// open returns a decoder that holds nothing once ctx has ended.
	open(ctx context.Context, content *snapshot, from position) (decoder, error)
	// fromFlume converts an offset that Flume's deserializer reached.
	fromFlume(content *snapshot, offset int64) (position, error)
}

// decoder gives the events of one file.
type decoder interface {
	// headers is those that all of them have.
	headers() flume.Headers
	// next returns an event that lives as long as batch, or io.EOF.
	next(batch *flume.Batch) (flume.Event, error)
	// position follows the last event.
	position() position
}

type deserializerName string

const (
	lineName deserializerName = "LINE"
	avroName deserializerName = "AVRO"
	blobName deserializerName = "BLOB"
	javaName deserializerName = registry.Java
)

var builtInNames = []string{string(lineName), string(avroName), string(blobName)}

// countsFileBytes reports whether the offsets of a format are those of the file.
func countsFileBytes(format string) bool {
	name, charset, _ := strings.Cut(format, " ")
	return name != string(javaName) && (name != string(lineName) || charset == "UTF-8")
}

func (n *deserializerName) UnmarshalText(text []byte) error {
	for name, class := range map[deserializerName]string{
		lineName: "org.apache.flume.serialization.LineDeserializer$Builder",
		avroName: "org.apache.flume.serialization.AvroEventDeserializer$Builder",
		blobName: "org.apache.flume.sink.solr.morphline.BlobDeserializer$Builder",
	} {
		if strings.EqualFold(string(text), string(name)) || string(text) == class {
			*n = name
			return nil
		}
	}
	if !registry.MayBeJava(string(text), builtInNames) {
		return fmt.Errorf("%q is not one of LINE, AVRO, BLOB", text)
	}
	*n = javaName
	return nil
}

func newDeserializer(o options, env *flume.Env, java *jvm.Host) (deserializer, error) {
	splits := env.Metrics.Counter("EventSplitCount", "Times that an over-long event was split.")
	split := func(path string) {
		splits.Add(1)
		env.Log.Warn("split an event that exceeds deserializer.maxLineLength or maxBlobLength", zap.String("file", path))
	}
	switch o.Deserializer {
	case avroName:
		return o.Avro, nil
	case blobName:
		return blobs{o.Blobs, split}, nil
	case javaName:
		class, err := plugin.NewDeserializer(plugin.Naming{Host: java, Env: env, Keys: env.Config.Sub("deserializer"), BuiltIn: builtInNames})
		return javaDeserializer{class, o.Lines, o.BatchSize}, err
	default:
		return lines{o.Lines, split}, nil
	}
}

// emptyFile gives one empty event, as Flume does, so that a file whose name is the message is not lost.
type emptyFile struct{ at position }

func (*emptyFile) headers() flume.Headers { return nil }
func (e *emptyFile) position() position   { return e.at }

func (e *emptyFile) next(*flume.Batch) (flume.Event, error) {
	if e.at.Records > 0 {
		return flume.Event{}, io.EOF
	}
	e.at.Records++
	return flume.Event{}, nil
}
