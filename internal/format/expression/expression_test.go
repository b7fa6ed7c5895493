package expression

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"flume-agent/flume"
)

func evaluate(t testing.TB, source, body string) (string, error) {
	t.Helper()
	x, err := CompileText("body", source)
	if err != nil {
		t.Fatalf("%s: %v", source, err)
	}
	var m Machine
	m.Enter(&flume.Event{Headers: flume.Headers{{Key: "h", Value: "<v>"}}, Body: []byte(body)})
	text, _, err := m.Text(x)
	return text, err
}

func wantResults(t *testing.T, prefix, body string, results map[string]string) {
	t.Helper()
	for source, want := range results {
		if got, err := evaluate(t, prefix+source, body); got != want || err != nil {
			t.Errorf("%s = %s, %v; want %s", source, got, err, want)
		}
	}
}

func TestToJSON(t *testing.T) {
	wantResults(t, "", "a\n\xff<&>", map[string]string{
		`toJSON({b: [1, 2.5, nil], a: {c: true}})`:          `{"a":{"c":true},"b":[1,2.5,null]}`,
		`toJSON([body, headers])`:                           `["a\n` + "\ufffd" + `<&>",{"h":"<v>"}]`,
		`toJSON(groupBy(1..3, # % 2))`:                      `{"0":[2],"1":[1,3]}`,
		`toJSON(fromPairs([[nil, 1], [true, 2], [.5, 3]]))`: `{"0.5":3,"null":1,"true":2}`,
		`toJSON(groupBy([0], # / 0))`:                       `{"NaN":[0]}`,
		`toJSON([0 / 0, 1 / 0, 1e6, 1e21])`:                 `[null,null,1000000,1e+21]`,
		`toJSON([date("2026-01-02"), duration("1s")])`:      `["2026-01-02T00:00:00Z",1000000000]`,
		`toJSON(filter([1], false))`:                        `[]`,
		`headers | toJSON()`:                                `{"h":"<v>"}`,
		`toJSON($env) endsWith '"Headers":{"h":"<v>"}}'`:    `true`,
	})
}

func TestLargeIntegersKeepTheirDigitsAndStayNumbers(t *testing.T) {
	const body = `{"huge":18446744073709551617,"id":9007199254740993,"list":[9000000000000000001,9000000000000000003],"n":404,"ns":1798192800123456789}`
	wantResults(t, "let j = fromJSON(body); ", body, map[string]string{
		`toJSON(j)`: body, `j.id`: "9007199254740993", `j.huge`: "18446744073709551617", `string(j.huge) + string(j.id)`: "184467440737095516179007199254740993",
		`j.id == 9007199254740993`: "true", `j.id == 9007199254740992`: "false", `j.id + 1`: "9007199254740994", `int(j.id) % 10`: "3",
		`j.id in [9007199254740993]`: "true", `j.huge > j.id`: "true", `-j.huge < 0`: "true", `j.huge + 1 > 1e19`: "true", `j.none == nil`: "true",
		`j.ns * 1000 > 1e21`: "true", `int(j.ns / 1e9)`: "1798192800", `j.list[0] + j.list[1] > 0`: "true", `sum(j.list) > 0`: "true",
		`sum(j.list, #) > 0`: "true", `max(j.list)`: "9000000000000000003", `mean(j.list) > 8e18`: "true", `max(j.huge, 1) > 1e19`: "true",
		`abs(j.huge) > 0`: "true", `sortBy([j.huge, j.id], #)[1]`: "18446744073709551617", `all(j.list, # > 0)`: "true", `(j?.a?.b ?? 1) + 1`: "2",
		`j?.a?.b == 1`: "false", `j.n == 404 && j.n / 8 == 50.5 && j.n in [404] && j.n not in 1..9`: "true", `type(j.n)`: "float", `"n" in j`: "true",
		`1 < j.n < 500`: "true", `reduce(1..3, #acc * #, 1) % 4`: "2",
	})
}

func TestDeepNestingIsAnErrorAndNoCrash(t *testing.T) {
	deep := func(n int) string { return strings.Repeat("[", n) + strings.Repeat("]", n) }
	if got, err := evaluate(t, "toJSON(fromJSON(body))", deep(10_000)); got != deep(10_000) {
		t.Error(err)
	}
	for _, source := range []string{"toJSON(fromJSON(body))", "toJSON(reduce(1..30000, [#acc], 1))"} {
		if _, err := evaluate(t, source, deep(8<<20)); err == nil || !strings.Contains(err.Error(), "deep") {
			t.Errorf("%s: %v", source, err)
		}
	}
}

func TestNoFailureQuotesTheEvent(t *testing.T) {
	for source, want := range map[string]string{
		`int(body)`:                       `body: "int" does not work on the value that it was given, at column 1`,
		`"é" + string(float(body))`:       `"float"`,
		`string(date(body))`:              `"date"`,
		`string(duration(body))`:          `"duration"`,
		`string(timezone(body))`:          `"timezone"`,
		`"a" matches body`:                `"matches"`,
		`fromJSON("1")[body]`:             `at column`,
		`toJSON(sort([1], body))`:         `"sort"`,
		`fromJSON(body)`:                  `not JSON`,
		`formatTime(body, "yyyy")`:        `the time is not a number`,
		`fromJSON(toJSON(body)) > 1`:      `invalid operation: string > int`,
		`upper(fromJSON("{}")[body])`:     `interface conversion`,
		`toJSON(fromPairs([[body]]))`:     `"fromPairs"`,
		`fromJSON(string(len(body)>0))+1`: `bool + int`,
	} {
		if _, err := evaluate(t, source, "(hunter2"); err == nil || strings.Contains(err.Error(), "hunter") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v; want %s", source, err, want)
		}
	}
}

func FuzzJSONRoundTrip(f *testing.F) {
	for _, seed := range []string{`{"a":[1,-0,1e-7,"\ud800<"],"":null}`, `123456789012345678901234567890`, `1 2`, `[1e999]`, `{"a":1}]`} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, body string) {
		var want, got any
		text, err := evaluate(t, "toJSON(fromJSON(body))", body)
		if json.Unmarshal([]byte(body), &want) != nil {
			if err == nil && !json.Valid([]byte(body)) {
				t.Fatalf("%q was read as %s", body, text)
			}
			return
		}
		if err != nil || strings.Contains(text, "\n") || json.Unmarshal([]byte(text), &got) != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("%q became %q, %v", body, text, err)
		}
	})
}
