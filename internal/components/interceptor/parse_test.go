package interceptor

import (
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/java/javaregex/regextest"
	"flume-agent/internal/testing/expect"
)

const accessLine = `192.0.2.7 - ann [25/Dec/2026:10:00:01 +0100] "GET /a?q=\"x\" HTTP/1.1" 404 17 "-" "curl/8.5"`

func TestParse(t *testing.T) {
	const object = `{"client":"192.0.2.7","ident":null,"user":"ann","time":"25/Dec/2026:10:00:01 +0100","method":"GET",` +
		`"path":"/a?q=\"x\"","protocol":"HTTP/1.1","status":404,"bytes":17,"referrer":null,"agent":"curl/8.5"}`
	otherTime := strings.NewReplacer("25/Dec/2026:10:00:01 +0100", "1798189201.5").Replace
	runExamples(t, Parse, []example{
		{
			name: "access", keys: "format = access\nheaders.status = status\nheaders.from = referrer",
			in:   bodies(accessLine, "\ufeff"+accessLine+"\r\n"),
			want: []string{"{status=404, timestamp=1798189201000} " + object, "{status=404, timestamp=1798189201000} " + object},
		},
		{
			name: "access with a time of another format", keys: "format = ACCESS\ntimestampFormat = seconds",
			in: bodies(otherTime(accessLine)), want: []string{"{timestamp=1798189201500} " + otherTime(object)},
		},
		{
			name: "a line that fails stays as it is", keys: "format = access\nheaders.status = status",
			in: bodies("oops", otherTime(accessLine)), want: []string{"{} oops", "{} " + otherTime(accessLine)}, failures: 2,
		},
		{
			name: "regex", keys: "format = regex\nregex = (?<level>[A-Z]+)( took (?<ms>[0-9]+))?: (?<text>.*)\ntypes.ms = int\nheaders.text = text",
			in:   bodies("x WARN took 007: \"caf\xe9\"", "INFO: ", "nothing"),
			want: []string{`{text="caf�"} {"level":"WARN","ms":7,"text":"\"caf�\""}`, `{text=} {"level":"INFO","ms":null,"text":""}`, "{} nothing"}, failures: 1,
		},
		{
			name: "logfmt",
			keys: "format = logfmt\ntypes.http.status = int\nheaders.a = http.status\nheaders.b = http\\\\.status\ntimestamp = at\ntimestampFormat = ISO8601\ntimeZone = GMT+1",
			in:   bodies(`at="2026-12-25 10:00:01,5" http.status=200 cached`, `at=2026-12-25T10:00:01Z http.status=OK`, `a=1`),
			want: []string{
				`{a=200, b=200, timestamp=1798189201500} {"at":"2026-12-25 10:00:01,5","http.status":200,"cached":true}`,
				`{} at=2026-12-25T10:00:01Z http.status=OK`, `{} a=1`,
			},
			failures: 2,
		},
		{
			name: "csv", keys: "format = csv\ncolumns = id, full name, price\ntypes.id = long\ntypes.price = double",
			in: bodies("9007199254740993,\"Smith, Ann\",1.10\r", ",,"), want: []string{`{} {"id":9007199254740993,"full name":"Smith, Ann","price":1.10}`, `{} {"id":null,"full name":"","price":null}`},
		},
		{name: "tab", keys: "format = csv\ncolumns = a b\ndelimiter = tab", in: bodies("1,\t2"), want: []string{`{} {"a":"1,","b":"2"}`}},
	})
}

func TestTheAccessRegexEqualsTheFormat(t *testing.T) {
	var lines []flume.Event
	for _, line := range regextest.AccessLog(100) {
		lines = append(lines, flume.Event{Body: line})
	}
	parsed := func(keys string) []string {
		return pass(t, flumetest.Build(t, flumetest.NewRig(t, keys), Parse), lines...)
	}
	expect.Equal(t, parsed(regextest.AccessKeys()), parsed("format = access")...)
}

func TestParseNamesMistakes(t *testing.T) {
	for keys, want := range map[string]string{
		"":                              "x.format: is required",
		"format = regex":                "x.regex: is required",
		"format = regex\nregex = (a)":   "has no named group",
		"format = csv":                  "x.columns: is required",
		"format = csv\ncolumns = a b a": "column 3 needs a name of its own",
		"format = csv\ncolumns = a\ndelimiter = ;;":  "x.delimiter: must be tab, space, or one character",
		"format = csv\ncolumns = a\ntimestamp = b":   "error: x.timestamp: there is no field b; the fields are a",
		"format = access\nheaders.r = referer":       "warning: x.headers.r: there is no field referer",
		"format = access\ncolumns = a":               "x.columns: has no effect",
		"format = logfmt\ntypes.a = float":           `x.types.a: "float" is not one of int, long, double, boolean`,
		"format = logfmt\ntimestampFormat = iso8601": "x.timestampFormat: has no effect",
	} {
		if got := flumetest.Diagnose(flumetest.NewRig(t, keys), Parse); !strings.Contains(got, want) {
			t.Errorf("%q says %q, want %q", keys, got, want)
		}
	}
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{accessLine, "a=1 b=\"\xff\\u12\" \x00", "1,\"\x01\",x", ""} {
		f.Add(seed)
	}
	var parsers []flume.Interceptor
	for _, keys := range []string{"access", "logfmt\ntypes.a = double", "csv\ncolumns = a b c\ntypes.a = int", "regex\nregex = (?s)(?<a>.)(?<b>.+)?"} {
		parsers = append(parsers, flumetest.Build(f, flumetest.NewRig(f, "format = "+keys), Parse))
	}
	f.Fuzz(func(t *testing.T, line string) {
		for _, parser := range parsers {
			got, failed := intercept(t, parser, bodies(line))
			_, body, _ := strings.Cut(got[0], "} ")
			if failed != nil && body != line || failed == nil && (!json.Valid([]byte(body)) || !utf8.ValidString(body)) {
				t.Fatalf("%q became %q: %v", line, body, failed)
			}
		}
	})
}
