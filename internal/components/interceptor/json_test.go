package interceptor

import (
	"strings"
	"testing"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
)

func TestJSONValidity(t *testing.T) {
	wide := "[" + strings.Repeat("{},", 20_000) + "{}]"
	runExamples(t, JSON, []example{
		{name: "drops", in: bodies(`{"a":1}`, `{"a":`, ``, `{"a":1} x`, `{a:1}`, `[1]`), want: []string{`{} {"a":1}`, `{} [1]`}},
		{name: "keeps", keys: "invalid = keep\nheaders.a = a", in: bodies(`{"a":1,`, `{"a":2}`), want: []string{`{} {"a":1,`, `{a=2} {"a":2}`}},
		{name: "as files are saved", keys: "headers.a = a", in: bodies("\ufeff {\"a\":1} \r"), want: []string{"{a=1} \ufeff {\"a\":1} \r"}},
		{name: "deep nesting is invalid", in: bodies(strings.Repeat("[", 16<<20), wide), want: []string{"{} " + wide}},
		{
			name: "required", keys: "required = a b.c",
			in: bodies(`{"a":0,"b":{"c":""}}`, `{"a":0}`, `{"a":null,"b":{"c":1}}`), want: []string{`{} {"a":0,"b":{"c":""}}`},
		},
	})
}

func TestJSONDropsAreCountedAndLogged(t *testing.T) {
	rig := flumetest.NewRig(t, "required = id")
	pass(t, flumetest.Build(t, rig, JSON), bodies(`x`, `{"id":1}`, `{}`)...)
	logs := rig.Logs.All()
	if rig.Metrics.Value("InvalidJsonCount") != 2 || len(logs) != 1 || logs[0].ContextMap()["error"] != "the required path id is missing or null" {
		t.Errorf("counted %v, logged %v", rig.Metrics.Value("InvalidJsonCount"), logs)
	}
}

func TestJSONWarnsOfSecondsReadAsMillis(t *testing.T) {
	rig := flumetest.NewRig(t, "timestamp = t")
	got := pass(t, flumetest.Build(t, rig, JSON), bodies(`{"t":1709222398}`, `{"t":1709222398000}`)...)
	if got[0] != `{timestamp=1709222398} {"t":1709222398}` || rig.Logs.FilterMessageSnippet("timestampFormat = seconds").Len() != 1 {
		t.Errorf("got %q, logged %v", got, rig.Logs.All())
	}
}

func TestJSONHeaders(t *testing.T) {
	const body = `{"id":12345678901234567890,"price":1.10,"s":"caf\u00e9 \"x\"","ok":false,"o":{"l":[1, 2]},"a.b":"dot","nil":null}`
	var examples []example
	for path, want := range map[string]string{
		"id": "12345678901234567890", "price": "1.10", "s": `café "x"`, "ok": "false", "o": `{"l":[1, 2]}`,
		"o.l.1": "2", "o.l.#": "2", `a\\.b`: "dot", "nil": "old", "missing": "old",
	} {
		examples = append(examples, example{
			name: path, keys: "headers.h.x = " + path,
			in: []flume.Event{newEvent(body, "h.x", "old")}, want: []string{"{h.x=" + want + "} " + body},
		})
	}
	runExamples(t, JSON, examples)
}

func TestJSONTimestamp(t *testing.T) {
	var examples []example
	for _, c := range []struct{ format, value, want string }{
		{"millis", `1709222398123`, "1709222398123"},
		{"millis", `"1709222398123"`, "1709222398123"},
		{"millis", `1.709222398123e12`, "1709222398123"},
		{"SECONDS", `1709222398`, "1709222398000"},
		{"seconds", `1709222398.123`, "1709222398123"},
		{"seconds", `1709222398.9996`, "1709222398999"},
		{"seconds", `-1.5`, "-1500"},
		{"yyyy-MM-dd'T'HH:mm:ss.SSSXXX", `"2024-02-29T23:59:58.123+08:00"`, "1709222398123"},
		{"iso8601", `"2024-02-29 23:59:58,1239+08"`, "1709222398123"},
		{"iso8601", `"2024-02-29t17:59:58"`, "1709222398000"},
		{"yyyyMMddHH", `1970010103`, "3600000"},
		{"yyyy-MM-dd HH:mm:ss\ntimeZone = GMT+8", `"2024-02-29 23:59:58"`, "1709222398000"},
		{"seconds", `1709222398123`, "old"},
		{"millis", `"NaN"`, "old"},
		{"millis", `"soon"`, "old"},
		{"millis", `null`, "old"},
		{"yyyy-MM-dd", `"2023-02-29"`, "old"},
	} {
		body := `{"at":{"t":` + c.value + `}}`
		x := example{
			name: c.value, keys: "timestamp = at.t\ntimestampFormat = " + c.format,
			in: []flume.Event{newEvent(body, "timestamp", "old")}, want: []string{"{timestamp=" + c.want + "} " + body},
		}
		if c.want == "old" {
			x.failures = 1
		}
		examples = append(examples, x)
	}
	runExamples(t, JSON, examples)
}
