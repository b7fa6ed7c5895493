package fields

import (
	"encoding/csv"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/go-logfmt/logfmt"

	"flume-agent/internal/testing/expect"
)

// shown returns the values as JSON, which it checks, or else "error".
func shown(t *testing.T, r *Record, err error, withNames bool) string {
	t.Helper()
	if err != nil {
		return "error"
	}
	var values []string
	for _, f := range r.Fields {
		object := NewObject([]string{"v"}).Append(make([]byte, 0, 32), []Field{f})
		value := object[len(`{"v":`) : len(object)-1]
		if !json.Valid(value) || !utf8.Valid(value) || !utf8.ValidString(f.Name) {
			t.Fatalf("%q is %q", f.Name, value)
		}
		if withNames {
			value = fmt.Appendf(nil, "%s:%s", f.Name, value)
		}
		values = append(values, string(value))
	}
	return strings.Join(values, " ")
}

const (
	head      = `192.0.2.7 - - [25/Dec/2026:10:00:01 +0100] `
	shownHead = `"192.0.2.7" null null "25/Dec/2026:10:00:01 +0100" `
)

var accessLines = map[string]string{
	head + `"GET /a HTTP/1.1" 200 17`:                                      shownHead + `"GET" "/a" "HTTP/1.1" 200 17 null null`,
	head + `"GET /a HTTP/1.1" 304 - "-" "curl/8.5" "x" 0.003 rt=1`:         shownHead + `"GET" "/a" "HTTP/1.1" 304 null null "curl/8.5"`,
	head + `"GET /a HTTP/1.1" 200 0 1234`:                                  shownHead + `"GET" "/a" "HTTP/1.1" 200 0 null null`,
	head + `"GET /a?q=\"x\" y HTTP/2.0" 200 1 "c:\\" "a\tb \" c"`:          shownHead + `"GET" "/a?q=\"x\" y" "HTTP/2.0" 200 1 "c:\\" "a\u0009b \" c"`,
	head + `"GET /caf\xC3\xa9\x22\x5C HTTP/1.1" 200 1 "" "\u00e9 \q é \x"`: shownHead + `"GET" "/café\"\\" "HTTP/1.1" 200 1 "" "é \\q é \\x"`,
	head + `"GET /a"b HTTP/1.1" 200 1 "\x2d" "cut sho`:                     shownHead + `"GET" "/a\"b" "HTTP/1.1" 200 1 "-" "cut sho"`,
	head + `"\x16\x03\xFF a" 400 157 "-" "-"`:                              shownHead + `null "\u0016\u0003� a" null 400 157 null null`,
	head + `"-" 408 -`:                    shownHead + `null null null 408 null null null`,
	head + `"" 000 0`:                     shownHead + `null "" null 0 0 null null`,
	head + `"M-SEARCH *" 009 99999999999`: shownHead + `"M-SEARCH" "*" null 9 99999999999 null null`,
	`2001:db8::1 id a [b] \"c [2026-12-25T10:00:01Z] "-" 401 1`: `"2001:db8::1" "id" "a [b] \"c" "2026-12-25T10:00:01Z" null null null 401 1 null null`,
	`192.0.2.1, 192.0.2.2 - "" [t] "-" 401 1`:                   `"192.0.2.1, 192.0.2.2" null "" "t" null null null 401 1 null null`,
	head + `"GET /a HTTP/1.1" 200`:                              "error",
	head + `"GET /a HTTP/1.1" 2x0 1`:                            "error",
	head + `"GET /a HTTP/1.1`:                                   "error",
	`a [t] "-" 200 1`:                                           "error",
	`] "`:                                                       "error",
	``:                                                          "error",
}

func TestAccess(t *testing.T) {
	var r Record
	for line, want := range accessLines {
		if got := shown(t, &r, r.ReadAccess(line), false); got != want {
			t.Errorf("%s\n got %s\nwant %s", line, got, want)
		}
	}
}

func FuzzAccess(f *testing.F) {
	for line := range accessLines {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var r Record
		shown(t, &r, r.ReadAccess(text), false)

		// Whatever a client sends comes back, escaped as by Apache or as by nginx.
		for _, shortEscapes := range []bool{true, false} {
			escaped := []byte("x")
			for _, c := range []byte(text) {
				switch quoting := c == '"' || c == '\\'; {
				case quoting && shortEscapes:
					escaped = append(escaped, '\\', c)
				case quoting || c < ' ' || c > '~':
					escaped = fmt.Appendf(escaped, `\x%02X`, c)
				default:
					escaped = append(escaped, c)
				}
			}
			line := fmt.Sprintf(`::1 - %s [25/Dec/2026:10:00:01 +0100] "GET %[1]s HTTP/1.1" 200 1 "%[1]s" "%[1]s"`, escaped)
			err := r.ReadAccess(line)
			for _, place := range []int{user, path, referrer, agent} {
				if err != nil || r.Fields[place].Value != "x"+text {
					t.Fatalf("%s: got %q, %v", line, r.Fields, err)
				}
			}
			shown(t, &r, nil, false)
		}
	})
}

func FuzzAccessTime(f *testing.F) {
	for _, seed := range []string{"25/Dec/2026:10:00:01 +0100", "29/Feb/2024:23:59:59 -0930", "29/Feb/2100:00:00:00 +0000", "01/anF/2026:00:00:00 +0000"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		const layout = "02/Jan/2006:15:04:05 -0700"
		got, ok := commonLogTime(text)
		want, err := time.Parse(layout, text)
		_, offset := want.Zone()
		exact := err == nil && want.Format(layout) == text && max(offset, -offset) < 24*3600
		if leapSecond := strings.Contains(text, ":60 "); (exact || ok && !leapSecond) && !got.Equal(want) {
			t.Fatalf("%q: got %v, %v; want %v, %v", text, got, ok, want, err)
		}
	})
}

var logfmtLines = map[string]string{
	`level=info msg="two words" n=1`:          `level:"info" msg:"two words" n:"1"`,
	" a=\tdebug b=\"\" \n c=-":                `a:"" debug:true b:"" c:"-"`,
	`url=/a?b=c&d="e" dir=c:\new`:             `url:"/a?b=c&d=\"e\"" dir:"c:\\new"`,
	`m="a\"b\\ \n\u00e9\ud83c\udf0a\x1b\d"`:   `m:"a\"b\\ \né🌊\u001b\\d"`,
	`a=1 b=2 a=3`:                             `a:"3" b:"2"`,
	"k\xff=\xfe k\xfe=2 http.status=200 é=\\": `k�:"2" http.status:"200" é:"\\"`,
	`"my key"=1 "a=\"b"="c d"`:                `my key:"1" a="b:"c d"`,
	`a=1 "quoted words"`:                      "error",
	`just some words`:                         "error",
	`a="open`:                                 "error",
	`=1`:                                      "error",
	`{"a":"b=c"}`:                             "error",
	``:                                        "error",
}

func TestLogfmt(t *testing.T) {
	var r Record
	for line, want := range logfmtLines {
		if got := shown(t, &r, r.ReadLogfmt(line), true); got != want {
			t.Errorf("%s\n got %s\nwant %s", line, got, want)
		}
	}
}

// What go-logfmt reads means the same here.
func FuzzLogfmt(f *testing.F) {
	for line := range logfmtLines {
		f.Add(line)
	}
	f.Add(numberedPairs(600) + numberedPairs(900))
	f.Fuzz(func(t *testing.T, line string) {
		var r Record
		err := r.ReadLogfmt(line)
		shown(t, &r, err, true)
		got, want := map[string]string{}, map[string]string{}
		for _, f := range r.Fields {
			if got[f.Name] = string([]rune(f.Value)); f.Kind == Literal {
				got[f.Name] = ""
			}
		}
		decoder := logfmt.NewDecoder(strings.NewReader(line))
		for decoder.ScanRecord() {
			for decoder.ScanKeyval() {
				want[string(decoder.Key())] = string([]rune(string(decoder.Value())))
			}
		}
		if len(got) != len(r.Fields) || decoder.Err() == nil && strings.Contains(line, "=") && (err != nil || !maps.Equal(got, want)) {
			t.Fatalf("%q: got %q, %v; want %q", line, r.Fields, err, want)
		}
	})
}

// BenchmarkLogfmt shows why go-logfmt is not used: its decoder cannot be pointed at another line, and allocates for escapes.
func BenchmarkLogfmt(b *testing.B) {
	const line = `at=2026-12-25T10:00:00.5Z level=info msg="handled \"/item/7\" from the cache" service=cart ms=12.5 user=ann`
	b.Run("own", func(b *testing.B) {
		var r Record
		for b.ReportAllocs(); b.Loop(); {
			_ = r.ReadLogfmt(line)
		}
	})
	b.Run("go-logfmt", func(b *testing.B) {
		for b.ReportAllocs(); b.Loop(); {
			decoder := logfmt.NewDecoderSize(strings.NewReader(line), len(line)+1)
			for decoder.ScanRecord(); decoder.ScanKeyval(); {
				_ = decoder.Value()
			}
		}
	})
}

var csvLines = map[string]string{
	`a,b c,`:              `"a" "b c" ""`,
	`"a,b","""x""",""`:    `"a,b" "\"x\"" ""`,
	"5\" disk,\"a\nb\",-": `"5\" disk" "a\nb" "-"`,
	`a,b`:                 "error",
	`a,b,c,`:              "error",
	`a,b,"c`:              "error",
	`a,"b"x,c`:            "error",
}

func TestCSV(t *testing.T) {
	var r Record
	for line, want := range csvLines {
		for _, delimiter := range []string{",", "│"} {
			err := r.ReadCSV(strings.ReplaceAll(line, ",", delimiter), []string{"x", "y", "z"}, delimiter)
			if got := shown(t, &r, err, false); got != strings.ReplaceAll(want, ",", delimiter) {
				t.Errorf("%s\n got %s\nwant %s", line, got, want)
			}
		}
	}
}

// What encoding/csv reads means the same here.
func FuzzCSV(f *testing.F) {
	for line := range csvLines {
		f.Add(line)
	}
	f.Fuzz(func(t *testing.T, line string) {
		var r Record
		err := r.ReadCSV(line, []string{"x", "y", "z"}, ",")
		shown(t, &r, err, false)
		want, wantErr := csv.NewReader(strings.NewReader(line)).Read()
		if wantErr != nil || strings.ContainsAny(line, "\r\n") {
			return
		}
		if (err == nil) != (len(want) == 3) || err == nil && !slices.EqualFunc(r.Fields, want, func(f Field, value string) bool { return f.Value == value }) {
			t.Fatalf("%q: got %q, %v; want %q", line, r.Fields, err, want)
		}
	})
}

var conversions = map[Type]map[string]string{
	Int:  {"007": "7", "\t+5": "5", "-2147483648": "-2147483648", "2147483648": "error", "1.0": "error", "1_0": "error", "": "null", "-": "null"},
	Long: {"9007199254740993": "9007199254740993", "9223372036854775808": "error", "0x10": "error"},
	Double: {"12.50": "12.50", "+01.": "1", "-.5": "-0.5", "00": "0", "0e3": "0e3", "1.E+3": "1E+3",
		"NaN": "error", "inf": "error", "1e999": "error", "0x1p2": "error", "1,5": "error"},
	Boolean: {"TRUE": "true", "0": "false", "yes": "error"},
}

func convert(t *testing.T, text string, to Type) string {
	r := Record{Fields: []Field{{Value: text}}}
	return shown(t, &r, r.Convert(&r.Fields[0], to), false)
}

func TestConvert(t *testing.T) {
	for to, cases := range conversions {
		for text, want := range cases {
			if got := convert(t, text, to); got != want {
				t.Errorf("%q as %s is %s, want %s", text, typeNames[to], got, want)
			}
		}
	}
}

func FuzzConvert(f *testing.F) {
	for text := range conversions[Double] {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		want, _ := strconv.ParseFloat(strings.TrimSpace(text), 64)
		for _, to := range []Type{Int, Long, Double} {
			if got, err := strconv.ParseFloat(convert(t, text, to), 64); err == nil && got != want {
				t.Fatalf("%q as %s is %v", text, typeNames[to], got)
			}
		}
	})
}

func numberedPairs(size int) string {
	var line []byte
	for i := 0; len(line) < size; i++ {
		line = fmt.Appendf(line, "k%d=%d ", i, size)
	}
	return string(line)
}

func TestTimeIsInStepWithSize(t *testing.T) {
	repeated := func(before, piece, after string) func(int) string {
		return func(size int) string { return before + strings.Repeat(piece, size/len(piece)) + after }
	}
	readCSV := func(r *Record, line string) error { return r.ReadCSV(line, []string{"x", "y"}, ",") }
	for name, c := range map[string]struct {
		read func(*Record, string) error
		line func(size int) string
	}{
		"access with escapes":  {(*Record).ReadAccess, repeated(head+`"GET `, `\\\"\x`, `" 200 1`)},
		"access with quotes":   {(*Record).ReadAccess, repeated(head+`"GET `, `"a`, `" 200 1`)},
		"access with brackets": {(*Record).ReadAccess, repeated(`a b `, `] [`, ` [t] "-" 200 1`)},
		"logfmt with new keys": {(*Record).ReadLogfmt, numberedPairs},
		"logfmt with one key":  {(*Record).ReadLogfmt, repeated("", `a="\n" `, "")},
		"csv with quotes":      {readCSV, repeated(`"`, `""é`, `",b`)},
	} {
		t.Run(name, func(t *testing.T) {
			expect.Linear(t, c.line, func(line string) {
				var r Record
				if err := c.read(&r, line); err != nil || len(Object{}.Append(nil, r.Fields)) < len("{}") {
					t.Fatal(err)
				}
			})
		})
	}
}
