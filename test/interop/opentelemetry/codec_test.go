//go:build interop

package opentelemetry

import (
	"encoding/json"
	"math"
	"strconv"
	"strings"
	"testing"
	"time"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/format/otlp"
	"flume-agent/internal/testing/expect"
	"flume-agent/test/rig"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	logspb "go.opentelemetry.io/proto/otlp/logs/v1"
	"google.golang.org/protobuf/proto"
	"pgregory.net/rapid"
)

func decode(request []byte, encoding otlp.Encoding) (*flume.Batch, error) {
	batch, limits := flume.NewBatch(1000), otlp.Limits{Allowance: math.MaxInt, Charge: func(int) error { return nil }}
	return batch, otlp.Decode(batch, request, encoding, limits, time.UnixMilli(1))
}

func drawValue(t *rapid.T, v pcommon.Value, depth int) {
	switch rapid.IntRange(0, 5+min(depth, 2)).Draw(t, "kind") {
	case 1:
		v.SetStr(rapid.String().Draw(t, "text"))
	case 2:
		v.SetInt(rapid.Int64().Draw(t, "int"))
	case 3:
		v.SetDouble(rapid.OneOf(rapid.Float64(), rapid.SampledFrom([]float64{math.NaN(), math.Inf(1), math.Inf(-1)})).Draw(t, "double"))
	case 4:
		v.SetBool(rapid.Bool().Draw(t, "bool"))
	case 5:
		v.SetEmptyBytes().FromRaw(rapid.SliceOf(rapid.Byte()).Draw(t, "bytes"))
	case 6:
		array := v.SetEmptySlice()
		for range rapid.IntRange(0, 3).Draw(t, "elements") {
			drawValue(t, array.AppendEmpty(), depth-1)
		}
	case 7:
		drawMap(t, v.SetEmptyMap(), depth-1)
	}
}

func drawMap(t *rapid.T, m pcommon.Map, depth int) {
	for _, key := range rapid.SliceOfN(rapid.String(), 0, 3).Draw(t, "keys") {
		drawValue(t, m.PutEmpty(key), depth)
	}
}

func TestTheCollectorsJSONAndProtobufGiveTheSameEvent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		logs := plog.NewLogs()
		resource := logs.ResourceLogs().AppendEmpty()
		scope := resource.ScopeLogs().AppendEmpty()
		r := scope.LogRecords().AppendEmpty()
		for _, attributes := range []pcommon.Map{resource.Resource().Attributes(), scope.Scope().Attributes(), r.Attributes()} {
			drawMap(t, attributes, 3)
		}
		drawValue(t, r.Body(), 4)
		r.SetTimestamp(pcommon.Timestamp(rapid.Uint64().Draw(t, "time")))
		r.SetSeverityNumber(plog.SeverityNumber(rapid.Int32().Draw(t, "severity")))
		r.SetFlags(plog.LogRecordFlags(rapid.Uint32().Draw(t, "flags")))
		r.SetSpanID(rapid.Make[[8]byte]().Draw(t, "span"))
		r.SetTraceID(rapid.Make[[16]byte]().Draw(t, "trace"))

		var events []flume.Event
		for encoding, marshaler := range map[otlp.Encoding]plog.Marshaler{otlp.JSON: &plog.JSONMarshaler{}, otlp.Protobuf: &plog.ProtoMarshaler{}} {
			request, err := marshaler.MarshalLogs(logs)
			if err != nil {
				t.Fatal(err)
			}
			batch, err := decode(request, encoding)
			if err != nil {
				t.Fatalf("%q: %v", request, err)
			}
			events = append(events, batch.Events...)
		}
		if texts := flumetest.Texts(events); len(texts) != 2 || texts[0] != texts[1] {
			t.Fatalf("got %q", texts)
		}
		if kind := r.Body().Type(); (kind == pcommon.ValueTypeMap || kind == pcommon.ValueTypeSlice) && !json.Valid(events[0].Body) {
			t.Fatalf("the body %q is not JSON", events[0].Body)
		}
	})
}

// The generated code refuses a string that is not UTF-8, and pdata an id of the wrong length.
func TestAnyEventsMakeAValidRequest(t *testing.T) {
	junk := rapid.OneOf(rapid.Map(rapid.SliceOf(rapid.Byte()), func(b []byte) string { return string(b) }), rapid.StringMatching(`[0-9a-f]{0,34}`))
	names := rapid.SampledFrom([]string{"", "resource.", "scope.", "attribute.", "timestamp", "timestamp_nanos", "severity_text", "severity_number",
		"trace_id", "span_id", "trace_flags", "event_name", "scope_name", "scope_version"})
	event := rapid.Custom(func(t *rapid.T) flume.Event {
		e := flume.Event{Body: []byte(junk.Draw(t, "body"))}
		for _, name := range rapid.SliceOfDistinct(names, rapid.ID).Draw(t, "names") {
			if name == "" || strings.HasSuffix(name, ".") {
				name += junk.Draw(t, "key")
			}
			e.Headers = append(e.Headers, flume.Header{Key: name, Value: junk.Draw(t, "value")})
		}
		return e
	})
	rapid.Check(t, func(t *rapid.T) {
		events := rapid.SliceOf(event).Draw(t, "events")
		request := new(otlp.Encoder).Append(nil, events, time.Now())
		if err := proto.Unmarshal(request, new(logspb.LogsData)); err != nil {
			t.Fatal(err)
		}
		if logs, err := new(plog.ProtoUnmarshaler).UnmarshalLogs(request); err != nil || logs.LogRecordCount() != len(events) {
			t.Fatalf("%d events were not read back: %v", len(events), err)
		}
	})
}

// BenchmarkCodec shows why the agent has a codec of its own. An operation is 1000 records.
// The libraries are spared the work of making events of their messages, and messages of events.
func BenchmarkCodec(b *testing.B) {
	var events []flume.Event
	for n := range 1000 {
		events = append(events, flumetest.Event(strings.Repeat("x", 198), "resource.service.name", "cart", "resource.host.name", "web-1",
			"timestamp", strconv.Itoa(1798192800000+n), "severity_text", "INFO", "order", strconv.Itoa(n), "method", "GET"))
	}
	var encoder otlp.Encoder
	request, message := encoder.Append(nil, events, time.Now()), new(logspb.LogsData)
	logs, err := new(plog.ProtoUnmarshaler).UnmarshalLogs(request)
	expect.NoError(b, err, proto.Unmarshal(request, message))
	text, err := new(plog.JSONMarshaler).MarshalLogs(logs)
	rig.Must(b, err)
	ours := func(request []byte, encoding otlp.Encoding) error {
		batch, err := decode(request, encoding)
		batch.Release()
		return err
	}
	var out []byte
	for _, c := range []struct {
		name string
		work func() error
	}{
		{"decode/ours", func() error { return ours(request, otlp.Protobuf) }},
		{"decode/generated", func() error { return proto.Unmarshal(request, new(logspb.LogsData)) }},
		{"decode/pdata", func() (err error) { _, err = new(plog.ProtoUnmarshaler).UnmarshalLogs(request); return err }},
		{"json/ours", func() error { return ours(text, otlp.JSON) }},
		{"json/pdata", func() (err error) { _, err = new(plog.JSONUnmarshaler).UnmarshalLogs(text); return err }},
		{"encode/ours", func() error { out = encoder.Append(out[:0], events, time.Now()); return nil }},
		{"encode/generated", func() (err error) { out, err = proto.MarshalOptions{}.MarshalAppend(out[:0], message); return err }},
	} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				rig.Must(b, c.work())
			}
		})
	}
}
