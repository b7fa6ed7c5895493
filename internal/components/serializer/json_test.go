package serializer_test

import (
	"bytes"
	"encoding/json"
	"io"
	"strings"
	"testing"
	"unicode/utf8"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/components/serializer"
	"flume-agent/internal/testing/expect"
)

func jsonEncoder(t testing.TB, w io.Writer) flume.Encoder {
	encoder, err := flumetest.Build(t, flumetest.NewRig(t, ""), serializer.JSON).NewEncoder(w)
	expect.NoError(t, err)
	return encoder
}

// readJSONLine returns the event, with a nested body as it is written.
func readJSONLine(t testing.TB, line string) (e flume.Event) {
	var record struct {
		Headers    map[string]string
		Body       json.RawMessage
		BodyBase64 []byte
	}
	expect.NoError(t, json.Unmarshal([]byte(line), &record))
	for key, value := range record.Headers {
		e.Headers = append(e.Headers, flume.Header{Key: key, Value: value})
	}
	var text string
	switch {
	case record.BodyBase64 != nil:
		e.Body = record.BodyBase64
	case record.Body[0] == '"' && json.Unmarshal(record.Body, &text) == nil:
		e.Body = []byte(text)
	default:
		e.Body = record.Body
	}
	return e
}

var jsonBodies = map[string]string{
	` {"id": 9007199254740993, "s":"\u00e9<"}` + "\r": `{"id": 9007199254740993, "s":"\u00e9<"}`,
	"{\n  \"a\": \"b c\",\r\n  \"n\": 1.10\n}":        `{"a":"b c","n":1.10}`,
	"\ufeff[1]":   `[1]`,
	"42":          `42`,
	"two\nlines":  `"two\nlines"`,
	`{"a":`:       `"{\"a\":"`,
	"":            `""`,
	"\"caf\xe9\"": `"\"caf�\"","bodyBase64":"ImNhZuki"`,
}

func TestJSON(t *testing.T) {
	for body, want := range jsonBodies {
		var file strings.Builder
		expect.NoError(t, jsonEncoder(t, &file).Encode([]flume.Event{flumetest.Event(body, "k", "\"\n", "n", "1")}))
		if want = `{"headers":{"k":"\"\n","n":"1"},"body":` + want + "}\n"; file.String() != want {
			t.Errorf("got  %swant %s", &file, want)
		}
	}
}

func TestJSONConformance(t *testing.T) {
	flumetest.TestSerializer(t, flumetest.NewRig(t, ""), serializer.JSON, flumetest.Samples("host", "a"), func(file []byte) (events []flume.Event) {
		for line := range strings.Lines(string(file)) {
			events = append(events, readJSONLine(t, line))
		}
		return events
	})
}

func TestJSONAllocatesNothingForAnEvent(t *testing.T) {
	var events []flume.Event
	for range 500 {
		events = append(events, flumetest.Event(`{"a":[1]}`, "k", "v"), flumetest.Event("plain text"))
	}
	encoder := jsonEncoder(t, io.Discard)
	if n := testing.AllocsPerRun(3, func() { _ = encoder.Encode(events) }); n > 50 {
		t.Errorf("%v allocations for %d events", n, len(events))
	}
}

func FuzzJSON(f *testing.F) {
	for body := range jsonBodies {
		f.Add(body)
	}
	f.Add(strings.Repeat("[", 20_000) + strings.Repeat("]", 20_000))
	var file bytes.Buffer
	encoder := jsonEncoder(f, &file)
	f.Fuzz(func(t *testing.T, body string) {
		file.Reset()
		expect.NoError(t, encoder.Encode([]flume.Event{flumetest.Event(body, "k", body)}))
		line := file.String()
		isJSON := utf8.ValidString(body) && json.Valid([]byte(strings.TrimPrefix(body, "\ufeff")))
		if got := readJSONLine(t, line); strings.IndexAny(line, "\r\n") != len(line)-1 || !utf8.ValidString(line) || !isJSON && string(got.Body) != body {
			t.Fatalf("%q became %q", body, line)
		}
	})
}
