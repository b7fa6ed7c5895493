package avro_test

import (
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/linkedin/goavro/v2"
	"pgregory.net/rapid"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/format/avro"
	"flume-agent/internal/format/wire"
	"flume-agent/internal/testing/expect"
)

const schema = `{"type": "record", "name": "AvroFlumeEvent", "fields": [
	{"name": "headers", "type": {"type": "map", "values": "string"}}, {"name": "body", "type": "bytes"}]}`

func TestAgreesWithGoavro(t *testing.T) {
	codec, err := goavro.NewCodec(schema)
	if err != nil {
		t.Fatal(err)
	}
	// Few distinct words, so that neighbours share some headers and not others.
	word := rapid.SampledFrom([]string{"", "a", "b", "北京"})
	rapid.Check(t, func(t *rapid.T) {
		batch := flume.NewBatch(0)
		var want []flume.Event
		for range rapid.IntRange(1, 8).Draw(t, "events") {
			headers := rapid.MapOf(word, word).Draw(t, "headers")
			e := flume.Event{Body: rapid.SliceOf(rapid.Byte()).Draw(t, "body")}
			for _, key := range slices.Sorted(maps.Keys(headers)) {
				e.Headers = append(e.Headers, flume.Header{Key: key, Value: headers[key]})
			}
			ours := avro.AppendEvent(nil, &e)
			native, _, err := codec.NativeFromBinary(ours)
			if err != nil {
				t.Fatal(err)
			}
			theirs, err := codec.BinaryFromNative(nil, native)
			if err != nil {
				t.Fatal(err)
			}
			for _, record := range [][]byte{ours, theirs} {
				if rest, err := avro.DecodeEvent(batch, record); err != nil || len(rest) > 0 {
					t.Fatalf("%x left, error %v", rest, err)
				}
				want = append(want, e)
			}
		}
		if got, want := flumetest.Texts(batch.Events), flumetest.Texts(want); !slices.Equal(got, want) {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestEveryLayoutOfAMap(t *testing.T) {
	for name, record := range map[string]string{
		"two blocks":   "\x02\x02a\x021\x02\x02b\x022\x00\x02x",
		"sized block":  "\x03\x10\x02a\x021\x02b\x022\x00\x02x",
		"repeated key": "\x06\x02a\x020\x02b\x022\x02a\x021\x00\x02x",
	} {
		t.Run(name, func(t *testing.T) {
			batch := flume.NewBatch(1)
			if _, err := avro.DecodeEvent(batch, []byte(record)); err != nil {
				t.Fatal(err)
			}
			expect.Equal(t, flumetest.Texts(batch.Events), "{a=1, b=2} x")
		})
	}
}

func TestBadRecordsAddNothing(t *testing.T) {
	for _, record := range []string{"", "\x00", "\x00\x04x", "\x00\x01", "\xfe\xff\xff\xff\x0f", "\xff\xff\xff\xff\xff\xff\xff\xff\xff\x01\x00"} {
		batch := flume.NewBatch(1)
		if _, err := avro.DecodeEvent(batch, []byte(record)); !errors.Is(err, wire.ErrTruncated) || len(batch.Events) > 0 {
			t.Errorf("%q gave %d events and error %v", record, len(batch.Events), err)
		}
	}
}

func TestDecodingAllocatesPerBatch(t *testing.T) {
	var records []byte
	for i := range 1000 {
		e := flumetest.Event("body", "host", "web1", "n", strconv.Itoa(i))
		records = avro.AppendEvent(records, &e)
	}
	allocations := testing.AllocsPerRun(20, func() {
		batch := flume.NewBatch(1000)
		for rest := records; len(rest) > 0; {
			rest, _ = avro.DecodeEvent(batch, rest)
		}
		batch.Release()
	})
	if allocations > 50 {
		t.Errorf("%v allocations for 1000 events", allocations)
	}
}

func BenchmarkEncodeAndDecode1000Events(b *testing.B) {
	events := slices.Repeat([]flume.Event{flumetest.Event(strings.Repeat("x", 198), "host", "web1")}, 1000)
	codec, err := goavro.NewCodec(schema)
	if err != nil {
		b.Fatal(err)
	}
	for name, c := range map[string]struct {
		encode func([]byte, *flume.Event) []byte
		decode func(*flume.Batch, []byte) ([]byte, error)
	}{
		"ours": {avro.AppendEvent, avro.DecodeEvent},
		"goavro": {
			func(dst []byte, e *flume.Event) []byte {
				headers := make(map[string]any, len(e.Headers))
				for _, h := range e.Headers {
					headers[h.Key] = h.Value
				}
				dst, _ = codec.BinaryFromNative(dst, avro.Fields{"headers": headers, "body": e.Body})
				return dst
			},
			// It is spared the step from its maps to events.
			func(_ *flume.Batch, data []byte) ([]byte, error) {
				_, rest, err := codec.NativeFromBinary(data)
				return rest, err
			},
		},
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			var records []byte
			for b.Loop() {
				records = records[:0]
				for i := range events {
					records = c.encode(records, &events[i])
				}
				batch := flume.NewBatch(len(events))
				for rest := records; len(rest) > 0; {
					rest, err = c.decode(batch, rest)
					if err != nil {
						b.Fatal(err)
					}
				}
				batch.Release()
			}
		})
	}
}

func FuzzDecode(f *testing.F) {
	f.Add([]byte("\x03\x10\x02a\x021\x02b\x022\x00\x02x"))
	f.Fuzz(func(t *testing.T, record []byte) {
		batch := flume.NewBatch(2)
		if _, err := avro.DecodeEvent(batch, record); err != nil {
			return
		}
		if _, err := avro.DecodeEvent(batch, avro.AppendEvent(nil, &batch.Events[0])); err != nil {
			t.Fatal(err)
		}
		expect.Equal(t, flumetest.Texts(batch.Events[1:]), flumetest.Texts(batch.Events[:1])...)
	})
}
