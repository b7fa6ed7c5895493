package parquet

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"math"
	"math/big"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/format/jsontext"
)

// outcome is the row of one event, or "!" and why it was rejected.
func outcome(t *testing.T, keys string, event flume.Event) string {
	t.Helper()
	staged, verdicts := stage(t, keys, event)
	rows := lines(t, convert(t, staged))
	if len(rows)+len(verdicts) != 1 {
		t.Fatalf("one event gave the rows %q and the verdicts %v", rows, verdicts)
	}
	if len(verdicts) > 0 {
		return "!" + verdicts[0].Err.Error()
	}
	return rows[0]
}

func expectOutcome(t *testing.T, keys string, event flume.Event, want string) {
	t.Helper()
	got := outcome(t, keys, event)
	if reason, rejected := strings.CutPrefix(want, "!"); got != want && (!rejected || got[0] != '!' || !strings.Contains(got, reason)) {
		t.Errorf("%s: %.80q %v gives %.200q, want %.200q", keys, event.Body, event.Headers, got, want)
	}
}

func TestWhatFitsEachType(t *testing.T) {
	for kind, cases := range map[string]map[string]string{
		"long": {
			`0`: "0", `-0`: "0", `9007199254740993`: "9007199254740993", `null`: "NULL",
			`9223372036854775807`: "9223372036854775807", `-9223372036854775808`: "-9223372036854775808",
			`1e3`: "1000", `1.0`: "1", `1.50E+1`: "15", `1200e-2`: "12", `0e99999999999`: "0", `9007199254740993.000`: "9007199254740993",
			`"404"`: "404", `"+007"`: "7", `"\u0034"`: "4",
			`9223372036854775808`: "!too large", `-9223372036854775809`: "!too large", `18446744073709551617`: "!too large", `1e19`: "!too large",
			`1e99999999999`: "!too large", `1.5`: "!not a whole", `1e-1`: "!not a whole", `1e-99999999999`: "!not a whole",
			`""`: "!not a number", `"-"`: "!not a number", `" 1"`: "!not a number", `"1_000"`: "!not a number", `"0x10"`: "!not a number",
			`true`: "!not a number", `[1]`: "!not a number", `"null"`: "!not a number",
		},
		"double": {
			`1`: "1", `-2.5e-3`: "-0.0025", `"0.1"`: "0.1", `1e-999`: "0", `1.7976931348623157e308`: "1.7976931348623157e+308",
			`1e999`: "!too large", `"NaN"`: "!not a number", `"Infinity"`: "!not a number", `"0x1p2"`: "!not a number", `"1,5"`: "!not a number",
		},
		"boolean": {`true`: "true", `false`: "false", `"TRUE"`: "true", `"False"`: "false", `1`: "!neither true", `"yes"`: "!neither true"},
		"timestamp": {
			`1700000000123`: "1700000000123000", `"1700000000123"`: "1700000000123000", `-1`: "-1000", `1.7e12`: "1700000000000000",
			`"2023-11-14T22:13:20.123456789Z"`: "1700000000123456", `"2023-11-14T23:13:20"`: "1700000000000000",
			`253402300799999`: "253402300799999000", `253402300800000`: "!years 1 to 9999", `1700000000123456789`: "!years 1 to 9999",
			`1e30`: "!years 1 to 9999", `1700000000.5`: "!whole milliseconds", `"yesterday"`: "!ISO 8601", `""`: "!ISO 8601",
		},
		"string": {
			`""`: "", `"null"`: "null", `null`: "NULL", `1.50`: "1.50", `true`: "true", `{"a": [1]}`: `{"a": [1]}`,
			`"a\"\\\/\b\f\n\r\t\u0000\u5317\ud83c\udf0a"`: "a\"\\/\b\f\n\r\t\x00北🌊", "\"caf\xe9\xe9\"": "caf\ufffd\ufffd", `"\ud83c\u0041\udf0a"`: "\ufffdA\ufffd",
		},
		"json": {
			`{"a": [1, 9007199254740993]}`: `{"a": [1, 9007199254740993]}`, `"a\n"`: `"a\n"`, `null`: "NULL", "\"\xff\"": "\"\ufffd\"",
			`["\ud83c\udf0a","\ud83c","\\ud83c"]`: `["\ud83c\udf0a","\ufffd","\\ud83c"]`,
		},
	} {
		for value, want := range cases {
			expectOutcome(t, "parquet.columns = v:"+kind, flumetest.Event(`{"v":`+value+`}`), want)
			expectOutcome(t, "parquet.columns = v:"+kind+"\nparquet.columns.v = a.1", flumetest.Event(`{"a":[0, `+value+` ]}`), want)
			expectOutcome(t, "parquet.columns = v:"+kind+"\nparquet.columns.v = a.b.c", flumetest.Event(`{"c":0,"a":{"b":{"c":`+value+`}}}`), want)
		}
	}
}

func TestColumnsFromHeaders(t *testing.T) {
	for _, c := range [][3]string{
		{"long", "17", "17"}, {"long", "", `!column v: "" is not a number`}, {"double", "1e2", "100"}, {"boolean", "True", "true"},
		{"timestamp", "1700000000000", "1700000000000000"}, {"string", "", ""}, {"string", "null", "null"}, {"string", `"a\n"`, `"a\n"`},
		{"string", "\xff", "\ufffd"}, {"json", ` {"a":1} `, `{"a":1}`}, {"json", "null", "NULL"}, {"json", "web1", "!is not JSON"}, {"json", "", "!is not JSON"},
	} {
		expectOutcome(t, "parquet.columns = v:"+c[0]+"\nparquet.columns.v = %{h}", flumetest.Event("not JSON", "h", c[1]), c[2])
	}
	const keys = "parquet.columns = v:string line:string\nparquet.columns.v = %{h}\nparquet.columns.line = @body"
	expectOutcome(t, keys, flumetest.Event("not JSON"), "NULL|not JSON")
}

func TestHowABodyIsRead(t *testing.T) {
	const keys = "parquet.columns = z:long a.b:long nested:long again:string\nparquet.columns.nested = a.b\nparquet.columns.again = z"
	deep := func(n int) string { return `{"z":1,"x":` + strings.Repeat("[", n) + strings.Repeat("]", n) + "}" }
	for body, want := range map[string]string{
		`{"a":{"b":3,"z":9},"a.b":2,"z":1}`: "1|2|3|1",
		"\ufeff { \"z\" :\t1 }\r\n":         "1|NULL|NULL|1",
		`{}`:                                "NULL|NULL|NULL|NULL",
		`{"z":1,"z":2,"a":{"b":3,"b":4}}`:   "1|NULL|3|1",
		`{"a":[{"b":1}],"b":2,"":{"b":4}}`:  "NULL|NULL|NULL|NULL",
		`{"\u007a":1,"Z":2}`:                "1|NULL|NULL|1",
		deep(jsontext.MaxDepth - 1):         "1|NULL|NULL|1",
		deep(1 << 20):                       "!nests more than 10000 deep",
		``:                                  "!not a JSON object",
		`[{"z":1}]`:                         "!not a JSON object",
		`{"z":1`:                            "!not a JSON object",
		`{"z":1}{"z":2}`:                    "!not a JSON object",
		`{"z":NaN}`:                         "!not a JSON object",
	} {
		expectOutcome(t, keys, flumetest.Event(body), want)
	}
	expectOutcome(t, "parquet.columns = v:json\nparquet.columns.v = @this", flumetest.Event(` {"a":1} `), `{"a":1}`)
	expectOutcome(t, "parquet.columns = v:json\nparquet.columns.v = a.#.b", flumetest.Event(`{"a":[{"b":1},{"b":2}]}`), `[1,2]`)
}

func TestAnEventIsRejectedAloneAndBriefly(t *testing.T) {
	bodies := []string{`{"s":"a","n":1}`, `{"s":"b","n":"` + strings.Repeat("secret ", 1000) + `"}`, `{"s":"c","n":3}`, `{`}
	staged, verdicts := stage(t, "parquet.columns = s:string n:long", events(4, func(i int) string { return bodies[i] })...)
	if got := lines(t, convert(t, staged)); !slices.Equal(got, []string{"a|1", "c|3"}) {
		t.Errorf("the rows are %q", got)
	}
	if len(verdicts) != 2 || verdicts[0].Index != 1 || verdicts[1].Index != 3 {
		t.Fatalf("the verdicts are %+v", verdicts)
	}
	if got := verdicts[0].Err.Error(); !strings.HasPrefix(got, "column n: ") || len(got) > 80 {
		t.Errorf("the reason is %s", got)
	}
}

func TestTheDefaultColumns(t *testing.T) {
	expectOutcome(t, "", flumetest.Event("one", "timestamp", "5", "k", ""), "5000|timestamp|k|5||one")
	expectOutcome(t, "", flumetest.Event(""), "NULL|NULL|NULL|")
	expectOutcome(t, "", flumetest.Event("\ufeffa", "timestamp", "soon"), "NULL|timestamp|soon|\ufeffa")
	expectOutcome(t, "", flumetest.Event("a\xff", exactBodyHeader, "stale"), "NULL|flume.body.base64|Yf8=|a\ufffd")
	expectOutcome(t, "", flumetest.Event("a", "k\xff", "v\xff"), "NULL|k\ufffd|v\ufffd|a")
	expectOutcome(t, "", flumetest.Event("a", "k\xff", "1", "k\xfe", "2"), "!two names differ only")
}

func TestConformance(t *testing.T) {
	flumetest.TestSerializer(t, flumetest.NewRig(t, ""), spec, flumetest.Samples(), func(staged []byte) (events []flume.Event) {
		for _, row := range readRows(t, convert(t, staged)) {
			event, pairs := flume.Event{Body: row[len(row)-1].ByteArray()}, row[1:len(row)-1]
			for i, key := range pairs[:len(pairs)/2] {
				if value := pairs[len(pairs)/2+i].String(); key.String() == exactBodyHeader {
					event.Body, _ = base64.StdEncoding.DecodeString(value)
				} else if !key.IsNull() {
					event.Headers = append(event.Headers, flume.Header{Key: key.String(), Value: value})
				}
			}
			events = append(events, event)
		}
		return events
	})
}

func TestMistakesAreNamed(t *testing.T) {
	for keys, want := range map[string]string{
		"parquet.columns = status":                                  `x.parquet.columns: "status" is not NAME:TYPE`,
		"parquet.columns = :long":                                   "is not NAME:TYPE",
		"parquet.columns = a:lnog":                                  "did you mean long",
		"parquet.columns = a:map":                                   "is not one of string, long",
		"parquet.columns = a:long, b:long":                          "separate the columns with spaces",
		"parquet.columns = a:long A:string":                         "names the column A twice",
		manyColumns(maxColumns + 1):                                 "at most 1000",
		"parquet.columns = status:long\nparquet.columns.stats =x":   "lists no column stats; did you mean status",
		"parquet.columns.body = %{a}":                               "lists no column body",
		"parquet.columns = a:long\nparquet.columns.a = %{a}%{b}":    "x.parquet.columns.a: \"%{a}%{b}\" is neither",
		"parquet.columns = a:long\nparquet.columns.a = %Y":          "is neither one %{header}",
		"parquet.columns = a:long\nparquet.columns.a = $.user.id":   "as in user.id",
		"parquet.columns = a:long\nparquet.columns.a = items[0].id": "as in items.0.id",
		"parquet.columns = a:long\nparquet.columns.a = %{a}":        "the bodies are not stored",
		"parquet.columns = a:long\nparquet.columns.a = user.":       "ends in a dot",
		"hdfs.codeC = bzip2":                                        "not with bzip2",
	} {
		if got := flumetest.Diagnose(flumetest.NewRig(t, keys), spec); !strings.Contains(got, want) || strings.Count(got, "\n") != 1 {
			t.Errorf("%.80s: the findings are %q, want one with %q", keys, got, want)
		}
	}
}

func FuzzScan(f *testing.F) {
	for _, seed := range []string{`{"a":1,"b":[true,{"a":null},-0.5e+3],"a":2}`, `{"\u0061":"\ud83c\udf0a\ud83c \n 0123456789"}`, `[1,]`, `{"a":01}`, "\"12345678\x1f\""} {
		f.Add(seed)
	}
	var fields jsontext.Fields
	fields.Add([]string{"a"}, 0)
	f.Fuzz(func(t *testing.T, text string) {
		valid := json.Valid([]byte(text))
		if jsontext.ValidString(text) != valid {
			t.Fatalf("encoding/json says that valid is %v", valid)
		}
		found := make([]string, 1)
		if _, err := fields.Scan(text, found); (err == nil) != (valid && strings.TrimSpace(text)[0] == '{') {
			t.Fatalf("the error is %v, and valid is %v", err, valid)
		} else if err != nil || !strings.HasPrefix(found[0], `"`) {
			return
		}
		var want, paired string
		_ = json.Unmarshal([]byte(found[0]), &want)
		_ = json.Unmarshal(jsontext.AppendPaired(nil, found[0]), &paired)
		if got := repair(string(jsontext.AppendUnescaped(nil, found[0][1:len(found[0])-1]))); got != want || paired != want {
			t.Fatalf("the string is %q and %q, want %q", got, paired, want)
		}
	})
}

func FuzzParseDouble(f *testing.F) {
	for _, text := range []string{"0.1", "10.007", "999999999999999", "1234567.1234567", "0.0000000000003", "1.", ".5", "1.2.3", "-0"} {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := parseDouble(text)
		if want, wantErr := parseAnyDouble(text); math.Float64bits(got) != math.Float64bits(want) || !errors.Is(err, wantErr) {
			t.Errorf("%q gives %v, %v; want %v, %v", text, got, err, want, wantErr)
		}
	})
}

func FuzzParseWhole(f *testing.F) {
	for _, seed := range []string{"0", "-9223372036854775808", "922337203685477580.8e1", "+1200e-2", "0.001e3"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		got, err := parseWhole(text)
		if d, ok := parseDecimal(text); !ok || len(d.exponent) > 4 {
			return
		}
		want, _ := new(big.Rat).SetString(text)
		if fits := want.IsInt() && want.Num().IsInt64(); fits != (err == nil) || fits && want.Num().Int64() != got {
			t.Fatalf("got %d and %v, want %v", got, err, want)
		}
	})
}

func FuzzEveryAcceptedEventIsReadable(f *testing.F) {
	f.Add(`{"s":"\ud800","j":{"a":"\u00e9"},"n":1e3,"d":"2","b":true,"t":"2026-12-25T10:00:00Z"}`)
	f.Add("{\"s\":\"\xff\",\"j\":[\"\xc3\"]}")
	f.Fuzz(func(t *testing.T, body string) {
		const keys = "parquet.columns = j:json p:json s:string n:long d:double b:boolean t:timestamp\nparquet.columns.p = j.a"
		staged, verdicts := stage(t, keys, flumetest.Event(body))
		rows := readRows(t, convert(t, staged))
		if len(rows)+len(verdicts) != 1 {
			t.Fatalf("there are %d rows and %d verdicts", len(rows), len(verdicts))
		}
		for _, row := range rows {
			for i, v := range row[:3] {
				if !v.IsNull() && (!utf8.Valid(v.ByteArray()) || i < 2 && !json.Valid(v.ByteArray())) {
					t.Fatalf("column %d holds %q", i, v.ByteArray())
				}
			}
		}
	})
}
