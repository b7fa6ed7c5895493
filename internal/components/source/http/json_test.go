package http

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"unicode/utf8"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/net/httpserver"
	"flume-agent/internal/net/tcpserver"
	"flume-agent/internal/testing/expect"
)

func newMeter() *httpserver.Meter {
	return httpserver.NewMeter(context.Background(), tcpserver.NewBudget(1).NewClaim(nil))
}

func parse(text []byte) ([]flume.Event, error) {
	batch := flume.NewBatch(0)
	defer batch.Release()
	err := jsonHandler{Limits: httpserver.Limits{MaxEventSize: 1 << 20, MaxRequestSize: 1 << 20}, log: zap.NewNop()}.parse(batch, batch.Copy(text), newMeter())
	return flumetest.Clone(batch.Events), err
}

func TestJSONThatFlumeTakes(t *testing.T) {
	for text, want := range map[string][]string{
		` [ ] `: nil,
		`[{"headers": {"b": "2", "a": "1"}, "body": "x"}, {}]`:         {"{a=1, b=2} x", "{} "},
		`[{"body": "\"\\\/\n\t\u00e9\ud83c\udf0a\ud83c."}]`:            {"{} \"\\/\n\té🌊\ufffd."},
		`[{"headers": {"n": 1.50, "t": true, "z": null}, "body": 12}]`: {"{n=1.50, t=true} 12"},
		`[{"headers": null, "body": null}, {"body": nullable}]`:        {"{} ", "{} nullable"},
		`[{'headers': {k = v; 'q' => "it's"}, body: 'a "b" \'c\''}]`:   {`{k=v, q=it's} a "b" 'c'`},
		"[ // one\n{\"body\": /* two */ \"a\nb\"} # three\n]":          {"{} a\nb"},
		`[{"other": [1, {"body": "no"}, []], "body": "yes"}]`:          {"{} yes"},
	} {
		events, err := parse([]byte(text))
		if err != nil {
			t.Fatalf("%s: %v", text, err)
		}
		expect.Equal(t, flumetest.Texts(events), want...)
	}
}

func TestObjectsWithNoBodyDrawAWarning(t *testing.T) {
	for text, want := range map[string][]int64{
		`[{"user": "ann"}, {"body": "x", "user": "bob"}, {"headers": {"a": "1"}, "Body": "x"}, {}]`: {3},
		`[{"body": ""}, {"headers": {"heartbeat": "1"}}]`:                                           nil,
		`[{"user": "ann"}, refused]`:                                                                nil,
	} {
		core, logs := observer.New(zap.WarnLevel)
		batch := flume.NewBatch(0)
		_ = jsonHandler{Limits: httpserver.Limits{MaxEventSize: 100, MaxRequestSize: 100}, log: zap.New(core)}.parse(batch, []byte(text), newMeter())
		batch.Release()
		var counts []int64
		for _, entry := range logs.FilterMessageSnippet(`no "body"`).All() {
			counts = append(counts, entry.Context[0].Integer)
		}
		expect.Equal(t, counts, want...)
	}
}

func TestJSONThatIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		``:                                    "at byte 0: expected an array of events",
		`{"body": "x"}`:                       "expected an array of events",
		`[{"body": `:                          "expected the body",
		`[{"body": {"a": 1}}]`:                "at byte 10: expected the body, which is a string",
		`[{"body": "x\"}]`:                    "expected the string to end",
		`[{"body": "\q"}]`:                    "expected an escape sequence",
		`[{"body": "\u12"}]`:                  "expected an escape sequence",
		`[{"body": "x"} {}]`:                  `expected "," or "]"`,
		`[{},]`:                               "expected an event",
		`[][]`:                                "expected nothing more",
		`[{"headers": {"a": "1", "a": "2"}}]`: "event 1 has two headers of one name",
		`[{"x": ` + strings.Repeat("[", 1e5):  "expected less nesting",
		`[` + strings.Repeat("{},", 1e5):      "too large: maxRequestSize",
	} {
		if _, err := parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40s: got %v, want %s", text, err, want)
		}
	}
}

// FuzzJSON checks that no text panics, and that what encoding/json writes is read back.
func FuzzJSON(f *testing.F) {
	f.Add(`[{'headers': {a: "\ud83c\udf0a"}, /**/ "body": "\\"}]`)
	f.Fuzz(func(t *testing.T, text string) {
		_, _ = parse([]byte(text))
		if !utf8.ValidString(text) || len(text) > 1<<16 {
			return
		}
		quoted, _ := json.Marshal(text)
		events, err := parse(fmt.Appendf(nil, `[{"headers": {%s: %[1]s}, "body": %[1]s}]`, quoted))
		if err != nil {
			t.Fatal(err)
		}
		expect.Equal(t, flumetest.Texts(events), fmt.Sprintf("{%s=%[1]s} %[1]s", text))
	})
}

func BenchmarkJSON(b *testing.B) {
	one := fmt.Sprintf(`{"headers": {"host": "web1", "timestamp": "1614834367008"}, "body": "\"GET /\" %0190d"}`, 0)
	text := []byte("[" + strings.Repeat(one+",", 999) + one + "]")
	handler := jsonHandler{Limits: httpserver.Limits{MaxEventSize: 1 << 20, MaxRequestSize: 1 << 20}, log: zap.NewNop()}
	b.SetBytes(int64(len(text)))
	b.ReportAllocs()
	for b.Loop() {
		batch := flume.NewBatch(0)
		if err := handler.parse(batch, batch.Copy(text), newMeter()); err != nil {
			b.Fatal(err)
		}
		batch.Release()
	}
}
