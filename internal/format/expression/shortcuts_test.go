package expression

import (
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"flume-agent/flume"
)

func drawCondition(r *rapid.T, depth int) string {
	pick := func(choices ...string) string { return rapid.SampledFrom(choices).Draw(r, "word") }
	text := func() string { return pick(`body`, `headers.a`, `headers["b"]`, `headers.none`, `""`, `"x"`, `"xy"`) }
	switch kind := rapid.IntRange(0, 3).Draw(r, "kind"); {
	case kind == 0:
		return pick(`body`, `headers.a`, `"a"`, `"none"`) + pick(" in ", " not in ") + pick(`headers`, `["x", ""]`, `["xy"]`)
	case kind == 1 || depth == 0:
		return pick(`body`, `headers.a`, `headers.none`) + pick(" == ", " != ", " contains ", " not contains ", " startsWith ", " endsWith ") + text()
	case kind == 2:
		return pick("!(", "not (") + drawCondition(r, depth-1) + ")"
	default:
		return drawCondition(r, depth-1) + pick(" && ", " and ", " || ", " or ") + drawCondition(r, depth-1)
	}
}

func TestDirectConditionsEqualTheirPrograms(t *testing.T) {
	rapid.Check(t, func(r *rapid.T) {
		source := drawCondition(r, 3)
		x, err := CompileCondition("keep", source)
		if err != nil || x.direct == nil {
			r.Fatalf("%s is not direct: %v", source, err)
		}
		value := rapid.StringMatching("[axy]{0,2}")
		e := flume.Event{Headers: flume.Headers{{Key: "a", Value: value.Draw(r, "a")}, {Key: "b", Value: value.Draw(r, "b")}}, Body: []byte(value.Draw(r, "body"))}
		var m Machine
		m.Enter(&e)
		got, _ := m.Holds(x)
		if want, err := m.Holds(&Expression{program: x.program}); got != want || err != nil {
			r.Fatalf("%s on %v: got %v; want %v, %v", source, e, got, want, err)
		}
	})
}

func TestOneMemberEqualsTheWholeObjects(t *testing.T) {
	for _, body := range []string{
		`{"a":"x","b":1}`, `{"b":1}`, `{"a":1,"a":2}`, `{"a":null}`, `{"\u0061":"\"é"}`, "{\"a\":\"\xff\"}", `{"a":""}`, `{"a":9007199254740993}`,
		`{"a":{"b":[1.5]},"c":18446744073709551617}`, `{"a":1e999}`, `[1]`, `"a"`, `null`, `{"a":1} x`, `{"a":`, ``,
		`{"a":{"z":0,"b":"x"}}`, `{"a":{"b":1},"a":{"z":2}}`, `{"a":{"b":1,"b":2}}`, `{"a":{"z":1}}`, `{"a":[{"b":1}]}`, `{"a":{"b":{"c":null}}}`,
		strings.Repeat(`{"z":0,"a":`, 9) + "1" + strings.Repeat("}", 9),
	} {
		for _, source := range []string{
			`toJSON(%s.a)`, `%s["a"] == "x"`, `%s?.a?.b[0] ?? "none"`, `%s.a.b[0] + 1`, `%s.a > 9007199254740992`,
			`toJSON(%s.a.b)`, `%s.a?.b?.c ?? "none"`, `toJSON(%s.a.a.a.a.a.a.a.a)`, `toJSON([%s.a, %[1]s.a.b, {"b": 2}.b])`, `toJSON((%s.a ?? {}).z)`,
		} {
			got, gotErr := evaluate(t, fmt.Sprintf(source, "fromJSON(body)"), body)
			want, wantErr := evaluate(t, "let j = fromJSON(body); "+fmt.Sprintf(source, "j"), body)
			reason := func(err error) string { text, _, _ := strings.Cut(fmt.Sprint(err), ", at column"); return text }
			if got != want || reason(gotErr) != reason(wantErr) {
				t.Errorf("%s of %s: got %q, %v; want %q, %v", source, body, got, gotErr, want, wantErr)
			}
		}
	}
}
