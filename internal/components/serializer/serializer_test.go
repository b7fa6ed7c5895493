package serializer

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/linkedin/goavro/v2"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/testing/expect"
)

// recorder keeps each write apart.
type recorder [][]byte

func (r *recorder) Write(p []byte) (int, error) {
	*r = append(*r, slices.Clone(p))
	return len(p), nil
}

func encode(t *testing.T, spec flume.Spec[flume.Serializer], keys string, events ...flume.Event) (writes recorder, err error) {
	t.Helper()
	encoder, err := flumetest.Build(t, flumetest.NewRig(t, keys), spec).NewEncoder(&writes)
	if err != nil {
		t.Fatal(err)
	}
	err = encoder.Encode(events)
	return writes, err
}

func readContainer(t *testing.T, writes recorder) (records []string) {
	t.Helper()
	r, err := goavro.NewOCFReader(bytes.NewReader(bytes.Join(writes, nil)))
	for err == nil && r.Scan() {
		var record any
		record, err = r.Read()
		records = append(records, fmt.Sprintf("%s", record))
	}
	if err != nil || r.Err() != nil {
		t.Fatal(err, r)
	}
	return records
}

func TestTextWritesWholeRecordsAtATime(t *testing.T) {
	line := strings.Repeat("x", 999)
	writes, _ := encode(t, Text, "", slices.Repeat([]flume.Event{flumetest.Event(line, "k", "v")}, 1000)...)
	if len(writes) < 2 || string(bytes.Join(writes, nil)) != strings.Repeat(line+"\n", 1000) {
		t.Fatalf("wrong text, in %d writes", len(writes))
	}
	for _, write := range writes {
		if len(write)%1000 != 0 {
			t.Errorf("a write of %d bytes splits a record", len(write))
		}
	}
}

func TestAvroEvent(t *testing.T) {
	long := strings.Repeat("y", 40)
	for _, codec := range []string{"null", "deflate", "snappy"} {
		writes, _ := encode(t, AvroEvent, "syncIntervalBytes = 32\ncompressionCodec = "+codec,
			flumetest.Event(long, "city", "北京"), flumetest.Event(""), flumetest.Event("z"))
		expect.Equal(t, readContainer(t, writes),
			"map[body:"+long+" headers:map[city:北京]]", "map[body: headers:map[]]", "map[body:z headers:map[]]")
		if len(writes) != 3 {
			t.Errorf("%s: %d writes, want a header and two blocks", codec, len(writes))
		}
	}
}

// BenchmarkContainerOf1000Events compares the writing of blocks with goavro's.
func BenchmarkContainerOf1000Events(b *testing.B) {
	events := slices.Repeat([]flume.Event{flumetest.Event(strings.Repeat("x", 198), "host", "web1")}, 1000)
	ours, err := avroEvent{containerOptions{BlockSize: 2048000, Codec: "null"}}.newEncoder(io.Discard)
	if err != nil {
		b.Fatal(err)
	}
	theirs, err := goavro.NewOCFWriter(goavro.OCFConfig{W: io.Discard, Schema: eventSchema})
	if err != nil {
		b.Fatal(err)
	}
	for name, write := range map[string]func([]flume.Event) error{
		"ours": ours.Encode,
		"goavro": func(events []flume.Event) error {
			records := make([]any, len(events))
			for i, e := range events {
				headers := make(map[string]any, len(e.Headers))
				for _, h := range e.Headers {
					headers[h.Key] = h.Value
				}
				records[i] = map[string]any{"headers": headers, "body": e.Body}
			}
			return theirs.Append(records)
		},
	} {
		b.Run(name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if err := write(events); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

func TestAvroDatumWarnsOfADoubtfulSchema(t *testing.T) {
	for schema, warnings := range map[string]int{`["int","long"]`: 0, `["int","int"]`: 1} {
		var writes recorder
		rig := flumetest.NewRig(t, "")
		encoder, err := flumetest.Build(t, rig, AvroDatum).NewEncoder(&writes)
		if err == nil {
			err = encoder.Encode([]flume.Event{flumetest.Event("\x00\x02", literalHeader, schema)})
		}
		if got := rig.Logs.FilterMessageSnippet("may refuse").Len(); err != nil || len(writes) != 2 || got != warnings {
			t.Errorf("%s: %d writes, %d warnings, error %v", schema, len(writes), got, err)
		}
	}
}

func TestAvroDatumFindsItsSchema(t *testing.T) {
	const schema = `{"type":"record","name":"R","fields":[{"name":"word","type":"string"}]}`
	path := filepath.Join(t.TempDir(), "r.avsc")
	if err := os.WriteFile(path, []byte("\uFEFF"+schema+"\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/r":
			_, _ = w.Write([]byte(schema))
		case "/down":
			w.WriteHeader(http.StatusServiceUnavailable)
		default:
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	const written, rejected, retried = "written", "rejected", "retried"
	for _, c := range []struct {
		keys    string
		headers []string
		want    string
	}{
		{"", []string{literalHeader, schema}, written},
		{"", []string{literalHeader, `"int"`, urlHeader, server.URL + "/r"}, written},
		{"schemaURL = file://" + path, nil, written},
		{"", nil, rejected},
		{"", []string{literalHeader, "{"}, rejected},
		{"", []string{urlHeader, server.URL + "/gone"}, rejected},
		{"", []string{urlHeader, "file://" + filepath.Dir(path)}, rejected},
		{"", []string{urlHeader, "ftp://localhost/r"}, rejected},
		{"", []string{urlHeader, server.URL + "/down"}, retried},
		{"schemaURL = " + server.URL + "/gone", nil, retried},
	} {
		writes, err := encode(t, AvroDatum, c.keys, flumetest.Event("\x04hi", c.headers...), flumetest.Event("\x04cut short", c.headers...))
		failed, _ := errors.AsType[flume.EventErrors](err)
		switch {
		case c.want == written:
			expect.Equal(t, readContainer(t, writes), "map[word:hi]")
			expect.Equal(t, failed, flume.EventError{Index: 1, Err: errMismatch, Rejected: true})
		case len(writes) > 0 || len(failed) != 2 || failed[0].Rejected != (c.want == rejected):
			t.Errorf("%q %q: got %+v, want both %s", c.keys, c.headers, failed, c.want)
		}
	}
}
