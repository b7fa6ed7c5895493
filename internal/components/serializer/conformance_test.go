package serializer_test

import (
	"bytes"
	"encoding/binary"
	"strings"
	"testing"

	"github.com/linkedin/goavro/v2"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/components/serializer"
)

func TestTextConformance(t *testing.T) {
	flumetest.TestSerializer(t, flumetest.NewRig(t, ""), serializer.Text, flumetest.Samples(), func(file []byte) (events []flume.Event) {
		for line := range strings.Lines(string(file)) {
			events = append(events, flumetest.Event(strings.TrimSuffix(line, "\n")))
		}
		return events
	})
}

func TestHeaderAndTextConformance(t *testing.T) {
	flumetest.TestSerializer(t, flumetest.NewRig(t, ""), serializer.HeaderAndText, flumetest.Samples("host", "a"), func(file []byte) (events []flume.Event) {
		for line := range strings.Lines(string(file)) {
			headers, body, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "} ")
			host, sample, _ := strings.Cut(strings.TrimPrefix(headers, "{host="), ", sample=")
			events = append(events, flumetest.Event(body, "host", host, "sample", sample))
		}
		return events
	})
}

// decodeContainer returns a decoder of Avro container files, whose records event turns into events.
func decodeContainer(t *testing.T, event func(codec *goavro.Codec, record any) flume.Event) func([]byte) []flume.Event {
	return func(file []byte) (events []flume.Event) {
		reader, err := goavro.NewOCFReader(bytes.NewReader(file))
		if err != nil {
			t.Fatal(err)
		}
		for reader.Scan() {
			record, err := reader.Read()
			if err != nil {
				t.Fatal(err)
			}
			events = append(events, event(reader.Codec(), record))
		}
		return events
	}
}

func TestAvroEventConformance(t *testing.T) {
	for _, codec := range []string{"null", "deflate", "snappy"} {
		t.Run(codec, func(t *testing.T) {
			rig := flumetest.NewRig(t, "compressionCodec = "+codec)
			flumetest.TestSerializer(t, rig, serializer.AvroEvent, flumetest.Samples("host", "a"), decodeContainer(t, func(_ *goavro.Codec, record any) flume.Event {
				fields := record.(map[string]any)
				e := flume.Event{Body: fields["body"].([]byte)}
				for key, value := range fields["headers"].(map[string]any) {
					e.Headers = append(e.Headers, flume.Header{Key: key, Value: value.(string)})
				}
				return e
			}))
		})
	}
}

func TestAvroDatumConformance(t *testing.T) {
	const header = "flume.avro.schema.literal"
	var events []flume.Event
	for i, e := range flumetest.Samples() {
		length := string(binary.AppendVarint(nil, int64(len(e.Body))))
		events = append(events,
			flumetest.Event(length+string(e.Body), header, `"bytes"`),
			flumetest.Event(string(binary.AppendVarint(nil, int64(i))), header, `"long"`),
			flumetest.Event("this does not match", header, `"long"`))
	}
	flumetest.TestSerializer(t, flumetest.NewRig(t, ""), serializer.AvroDatum, events, decodeContainer(t, func(codec *goavro.Codec, record any) flume.Event {
		body, err := codec.BinaryFromNative(nil, record)
		if err != nil {
			t.Fatal(err)
		}
		return flumetest.Event(string(body), header, codec.Schema())
	}))
}
