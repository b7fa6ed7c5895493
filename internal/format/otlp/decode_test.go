package otlp

import (
	"errors"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/format/jsontext"
	"flume-agent/internal/testing/expect"
)

const allowance = 1 << 20

var now = time.UnixMicro(99_500)

func decode(request string, encoding Encoding) ([]flume.Event, error) {
	batch := flume.NewBatch(0)
	defer batch.Release()
	err := Decode(batch, []byte(request), encoding, Limits{allowance, func(int) error { return nil }}, now)
	return flumetest.Clone(batch.Events), err
}

func texts(t *testing.T, request string, encoding Encoding) []string {
	t.Helper()
	events, err := decode(request, encoding)
	expect.NoError(t, err)
	return flumetest.Texts(events)
}

func ofRecords(records string) string {
	return `{"resourceLogs":[{"scopeLogs":[{"logRecords":[` + records + `]}]}]}`
}

// nest returns content inside messages with those field numbers, from the outside in.
func nest(content string, numbers ...protowire.Number) string {
	for _, number := range slices.Backward(numbers) {
		var w writer
		w.text(number, content)
		content = string(w.out)
	}
	return content
}

func ofRecord(record string) string {
	return nest(record, requestResourceLogs, resourceLogsScopeLogs, scopeLogsRecords)
}

// records is single records in JSON, and their events.
var records = [][2]string{
	{`{}`, "{timestamp=99} "},
	{`{"timeUnixNano":"1798192800123000456","observedTimeUnixNano":5000000}`, "{timestamp=1798192800123, timestamp_nanos=456} "},
	{`{"timeUnixNano":0,"observedTimeUnixNano":5000000}`, "{timestamp=5} "},
	{`{"timeUnixNano":1.798e18}`, "{timestamp=1798000000000} "},
	{`{"timeUnixNano":18446744073709551615}`, "{timestamp=18446744073709, timestamp_nanos=551615} "},
	{`{"severityNumber":17,"severityText":"Error","eventName":"paid","flags":257}`,
		"{event_name=paid, severity_number=17, severity_text=Error, timestamp=99, trace_flags=1} "},
	{`{"severity_number":"SEVERITY_NUMBER_WARN3"}`, "{severity_number=15, timestamp=99} "},
	{`{"severityNumber":"SEVERITY_NUMBER_UNSPECIFIED","severityText":"","flags":0,"traceId":"","body":null,"attributes":null}`, "{timestamp=99} "},
	{`{"traceId":"0123456789ABCDEF0123456789abcdef","spanId":"00000000000000Ff"}`,
		"{span_id=00000000000000ff, timestamp=99, trace_id=0123456789abcdef0123456789abcdef} "},
	{`{"traceId":"0123","spanId":"0000000000000000"}`, "{timestamp=99} "},
	{`{"new":{"body":["}",{"a":"\"]"}]},"b\u006fdy" : {"newer":1, "stringValue" : "\ud83d\ude00\n\\"},"n":-1e3}`, "{timestamp=99} 😀\n\\"},
	{`{"body":{"bytesValue":"AP8="}}`, "{timestamp=99} \x00\xff"},
	{`{"body":{"bytesValue":"AP_-"}}`, "{timestamp=99} \x00\xff\xfe"},
	{`{"body":{"intValue":-9223372036854775808}}`, "{timestamp=99} -9223372036854775808"},
	{`{"body":{"boolValue":false}}`, "{timestamp=99} false"},
	{`{"body":{"doubleValue":"NaN"}}`, `{timestamp=99} "NaN"`},
	{`{"body":{"kvlistValue":{"values":[{"key":"a\"","value":{"arrayValue":{"values":[{},{"doubleValue":1e21},{"doubleValue":"0.5"},` +
		`{"bytesValue":"AP8"},{"stringValue":"\u0000"},{"arrayValue":{}}]}}},{"value":{"kvlistValue":{}},"key":"b"},{"key":"c"}]}}}`,
		`{timestamp=99} {"a\"":[null,1e+21,0.5,"AP8=","\u0000",[]],"b":{},"c":null}`},
	{`{"attributes":[{"key":"s","value":{"stringValue":"\"q\""}},{"key":"i","value":{"intValue":"7"}},{"key":"e"},` +
		`{"key":"d","value":{"doubleValue":"-Infinity"}},{"key":"x","value":{"bytesValue":"AP8="}},{"key":"l","value":{"arrayValue":{"values":[{"boolValue":true}]}}}]}`,
		`{d=-Infinity, e=, i=7, l=[true], s="q", timestamp=99, x=AP8=} `},
	{`{"attributes":[{"key":"k","value":{"intValue":1}},{"key":"k","value":{"intValue":2}}]}`, "{k=2, timestamp=99} "},
	{`{"attributes":[{"key":"timestamp"},{"key":"attribute.timestamp"},{"key":"attribute.x"},{"key":"resource.x"},{"key":"scope_name"}]}`,
		"{attribute.attribute.timestamp=, attribute.resource.x=, attribute.scope_name=, attribute.timestamp=, attribute.x=, timestamp=99} "},
}

func TestRecords(t *testing.T) {
	var all, want []string
	for _, r := range records {
		expect.Equal(t, texts(t, ofRecords(r[0]), JSON), r[1])
		all, want = append(all, r[0]), append(want, r[1])
	}
	expect.Equal(t, texts(t, ofRecords(strings.Join(all, ",")), JSON), want...)
}

func TestResourcesAndScopesReachOnlyTheirOwnRecords(t *testing.T) {
	const attributes = `"attributes":[{"key":"name","value":{"intValue":1}}]`
	request := jsontext.ByteOrderMark + `{"resourceLogs":[
		{"scopeLogs":[{"logRecords":[{},{}],"scope":{"name":"lib","version":"2",` + attributes + `}},{"logRecords":[{}]}],"resource":{` + attributes + `}},
		{"scope_logs":[{"log_records":[{}]}]}]}` + "\r\n"
	const both = "{resource.name=1, scope.name=1, scope_name=lib, scope_version=2, timestamp=99} "
	expect.Equal(t, texts(t, request, JSON), both, both, "{resource.name=1, timestamp=99} ", "{timestamp=99} ")
}

func TestUnknownProtobufFieldsAreSkipped(t *testing.T) {
	const unknown = "\xf8\x07\x01" + "\xf9\x0712345678" + "\xfa\x07\x01x" + "\xfd\x071234"
	expect.Equal(t, texts(t, unknown+ofRecord(unknown+nest(nest("a", valueString)+unknown, recordBody)), Protobuf), "{timestamp=99} a")
}

func TestMistakesAreNamedAndNotQuoted(t *testing.T) {
	for _, c := range []struct {
		encoding      Encoding
		request, want string
	}{
		{JSON, `{"resourceLogs":[secret]}`, "invalid JSON"},
		{JSON, `{} {}`, "invalid JSON"},
		{JSON, `[{"body":"secret"}]`, "not an object"},
		{JSON, `{"resourceLogs":{}}`, "resourceLogs, before byte 17, is not an array"},
		{JSON, ofRecords(`null`), "is not an object"},
		{JSON, ofRecords(`{"body":"secret"}`), "body, before byte 62, is not an object"},
		{JSON, ofRecords(`{"body":{"stringValue":7}}`), "is not a string"},
		{JSON, ofRecords(`{"body":{"intValue":1.5}}`), "is not a whole number"},
		{JSON, ofRecords(`{"body":{"intValue":{}}}`), "is not a whole number"},
		{JSON, ofRecords(`{"body":{"boolValue":1}}`), "is not true or false"},
		{JSON, ofRecords(`{"body":{"doubleValue":"secret"}}`), "is not a number"},
		{JSON, ofRecords(`{"body":{"bytesValue":"secret!"}}`), "base64"},
		{JSON, ofRecords(`{"timeUnixNano":"-1"}`), "is not a whole number"},
		{JSON, ofRecords(`{"severityNumber":"INFO"}`), "is not a whole number"},
		{JSON, ofRecords(`{"traceId":"secret"}`), "hex"},
		{Protobuf, "a secret line", "invalid protobuf"},
		{Protobuf, ofRecord("\x2a\x05ab"), "cut short"},
		{Protobuf, ofRecord("\x0b\x0c"), "malformed"},
		{Protobuf, ofRecord(nest("secret", recordTime)), "wire type 2"},
	} {
		_, err := decode(c.request, c.encoding)
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: got %v, want %q", c.request, err, c.want)
		}
	}
}

func TestDepthIsLimitedAlikeInBothEncodings(t *testing.T) {
	for _, depth := range []int{maxDepth, maxDepth + 1, 2000} {
		value := strings.Repeat(`{"kvlistValue":{"values":[{"value":`, depth) + "{}" + strings.Repeat("}]}}", depth)
		path := slices.Repeat([]protowire.Number{valuePairs, listValues, pairValue}, depth)
		for encoding, request := range map[Encoding]string{
			JSON:     ofRecords(`{"attributes":[{"value":` + value + `}]}`),
			Protobuf: ofRecord(nest(nest("", path...), recordAttributes, pairValue)),
		} {
			if _, err := decode(request, encoding); errors.Is(err, errTooDeep) != (depth > maxDepth) || (err == nil) != (depth <= maxDepth) {
				t.Errorf("%d levels in %s: %v", depth, encoding, err)
			}
		}
	}
}

func TestSmallRequestsCannotBecomeLarge(t *testing.T) {
	const many = 400_000
	bigResource := nest(nest(strings.Repeat("x", 100_000), pairValue, valueString), resourceLogsResource, resourceAttributes)
	for name, request := range map[string]string{
		"empty records":    nest(strings.Repeat(nest("", scopeLogsRecords), many), requestResourceLogs, resourceLogsScopeLogs),
		"empty attributes": ofRecord(strings.Repeat(nest("", recordAttributes), many)),
		"empty values":     ofRecord(nest(strings.Repeat(nest("", listValues), many), recordBody, valueArray)),
		"escapes":          ofRecord(nest(strings.Repeat("\x00", many), recordBody, valueArray, listValues, valueString)),
		"shared resource":  nest(bigResource+nest(strings.Repeat(nest("", scopeLogsRecords), 100), resourceLogsScopeLogs), requestResourceLogs),
	} {
		var before, after runtime.MemStats
		content, charged := []byte(request), 0
		runtime.ReadMemStats(&before)
		err := Decode(flume.NewBatch(0), content, Protobuf, Limits{allowance, func(n int) error { charged += n; return nil }}, now)
		runtime.ReadMemStats(&after)
		// Most of this is the garbage of slices that grow.
		if allocated := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, ErrTooMuch) || allocated > 8*allowance || charged > 2*allowance {
			t.Errorf("%s: %v, after %d bytes were allocated and %d charged", name, err, allocated, charged)
		}
	}
}

func TestAFailedChargeEndsTheDecoding(t *testing.T) {
	busy := errors.New("busy")
	for encoding, request := range map[Encoding]string{JSON: ofRecords("{}"), Protobuf: ofRecord("")} {
		if err := Decode(flume.NewBatch(0), []byte(request), encoding, Limits{allowance, func(int) error { return busy }}, now); !errors.Is(err, busy) {
			t.Errorf("%s: got %v", encoding, err)
		}
	}
}

// checkDecoded wants events within the allowance, with each header once, that a relay delivers with the same bodies.
func checkDecoded(t *testing.T, request string, encoding Encoding) {
	events, err := decode(request, encoding)
	if err != nil {
		return
	}
	size := 0
	for _, e := range events {
		size += e.Bytes()
		seen := map[string]bool{}
		for _, h := range e.Headers {
			if seen[h.Key] {
				t.Errorf("the header %q comes twice", h.Key)
			}
			seen[h.Key] = true
		}
	}
	if size > allowance+len(request) {
		t.Errorf("%d bytes became %d", len(request), size)
	}
	if again, err := decode(encode(events...), Protobuf); !errors.Is(err, ErrTooMuch) {
		expect.NoError(t, err)
		expect.Equal(t, slices.Sorted(slices.Values(flumetest.Bodies(again))), slices.Sorted(slices.Values(flumetest.Bodies(events)))...)
	}
}

func FuzzJSON(f *testing.F) {
	for _, r := range records {
		f.Add(ofRecords(r[0]))
	}
	f.Fuzz(func(t *testing.T, request string) {
		checkDecoded(t, request, JSON)
		_, _ = DecodeResponse([]byte(request), JSON)
	})
}

func FuzzProtobuf(f *testing.F) {
	for _, r := range records {
		request, err := transcode(nil, []byte(ofRecords(r[0])), requestMessage)
		expect.NoError(f, err)
		f.Add(string(request))
	}
	f.Add(encode(flumetest.Event("a", "resource.a", "1", "scope.b", "2", "scope_name", "c")))
	f.Fuzz(func(t *testing.T, request string) {
		checkDecoded(t, request, Protobuf)
		_, _ = DecodeResponse([]byte(request), Protobuf)
		DecodeStatus([]byte(request), Protobuf)
	})
}
