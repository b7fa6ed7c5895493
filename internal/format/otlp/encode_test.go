package otlp

import (
	"slices"
	"strings"
	"testing"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/testing/expect"
)

func encode(events ...flume.Event) string { return string(new(Encoder).Append(nil, events, now)) }

func TestHeadersAndBodiesSurviveAHop(t *testing.T) {
	events := flumetest.Samples("timestamp", "1798192800123", "timestamp_nanos", "456", "severity_text", "Warn", "severity_number", "13",
		"trace_id", "0123456789abcdef0123456789abcdef", "span_id", "0123456789abcdef", "trace_flags", "1", "event_name", "paid",
		"resource.service.name", "cart", "scope_name", "lib", "scope_version", "2", "scope.name", "other", "", "no name",
		"attribute.timestamp", "noon", "attribute.resource.x", "1", "attribute.x", "2", "x", strings.Repeat("long", 5000))
	expect.Equal(t, texts(t, encode(events...), Protobuf), flumetest.Texts(events)...)
}

func TestAHeaderThatDoesNotFitItsFieldIsAnAttribute(t *testing.T) {
	for _, h := range []flume.Header{
		{Key: "timestamp", Value: "noon"}, {Key: "timestamp", Value: ""}, {Key: "timestamp", Value: "-1"},
		{Key: "timestamp", Value: "1798192800123456789"}, {Key: "timestamp_nanos", Value: "5"},
		{Key: "trace_id", Value: "0123"}, {Key: "span_id", Value: "0000000000000000"}, {Key: "span_id", Value: "0123456789abcdeg"},
		{Key: "severity_number", Value: "25"}, {Key: "trace_flags", Value: "256"},
	} {
		want := flumetest.Event("a", "attribute."+h.Key, h.Value, "timestamp", "99")
		expect.Equal(t, texts(t, encode(flumetest.Event("a", h.Key, h.Value)), Protobuf), flumetest.Texts([]flume.Event{want})...)
	}
}

func TestTextThatIsNotUTF8(t *testing.T) {
	event := flumetest.Event("\xff", "k\xfe", "é", "k\xff", "\x00\xff", "scope_name", "\xc3", "severity_text", "\x00\xff")
	expect.Equal(t, texts(t, encode(event), Protobuf), `{attribute.severity_text=AP8=, k\xfe=é, k\xff=AP8=, scope_name=\xc3, timestamp=99} `+"\xff")
}

func TestEventsAreGroupedByResourceInTheirOrder(t *testing.T) {
	var encoder Encoder
	for range 2 {
		request := encoder.Append([]byte("before"), []flume.Event{
			flumetest.Event("1", "resource.host", "a", "scope_name", "x"), flumetest.Event("2"),
			flumetest.Event("3", "n", "3", "resource.host", "a", "scope_name", "y"), flumetest.Event("4", "resource.host", "b"),
			flumetest.Event("5", "resource.host", "a", "scope_name", "x"), flumetest.Event("6", "n", "6"),
		}, now)
		var groups []string
		for f := new(failure).walk(request[len("before"):]); f.next(); {
			events, err := decode(nest(string(f.bytes()), requestResourceLogs), Protobuf)
			expect.NoError(t, err)
			var group []byte
			for _, e := range events {
				scope, _ := e.Headers.Get("scope_name")
				group = append(append(group, e.Body...), scope...)
			}
			groups = append(groups, string(group))
		}
		expect.Equal(t, groups, "1x3y5x", "26", "4")
	}
}

func TestAnswers(t *testing.T) {
	for _, encoding := range []Encoding{Protobuf, JSON} {
		for _, want := range []Response{{}, {3, `too "old"`}, {0, "a warning"}} {
			got, err := DecodeResponse(want.Encode(encoding), encoding)
			expect.NoError(t, err)
			expect.Equal(t, []Response{got}, want)
		}
		expect.Equal(t, []string{DecodeStatus(EncodeStatus("no\nroom", encoding), encoding), DecodeStatus([]byte("<html>"), encoding)}, "no\nroom", "")
	}
}

// FuzzHop checks that no header's name is mistaken for another's.
func FuzzHop(f *testing.F) {
	f.Add("attribute.attribute.span_id", "1", []byte("a"))
	f.Add("resource.", "", []byte{0xff})
	f.Fuzz(func(t *testing.T, key, value string, body []byte) {
		if len(key)+len(value) > allowance/8 {
			return
		}
		event := flume.Event{Headers: flume.Headers{{Key: key, Value: value}}, Body: body}
		events, err := decode(encode(event), Protobuf)
		expect.NoError(t, err)
		expect.Equal(t, flumetest.Bodies(events), string(body))
		isField := isTaken(key) && !strings.Contains(key, ".")
		if !isField && key+value == validText(key)+validText(value) && !slices.Contains(events[0].Headers, event.Headers[0]) {
			t.Errorf("%v became %v", event.Headers, events[0].Headers)
		}
	})
}
