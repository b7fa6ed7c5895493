package interceptor

import (
	"testing"

	"flume-agent/flume"
)

func TestExpr(t *testing.T) {
	runExamples(t, Expr, []example{
		{
			name: "keep", keys: `keep = body contains "a" && headers.level != "DEBUG"`,
			in:   []flume.Event{newEvent("a", "level", "DEBUG"), newEvent("a"), newEvent("b"), newEvent("a", "level", "INFO")},
			want: []string{"{} a", "{level=INFO} a"},
		},
		{
			name: "every expression sees the event as it arrived", keys: "headers.a = headers.b\nheaders.b = body\nbody = upper(body) + headers.a",
			in: []flume.Event{newEvent("x", "a", "1", "b", "2")}, want: []string{"{a=2, b=x} X1"},
		},
		{
			name: "nil changes nothing", keys: "headers.a = 'a' in headers ? nil : 'new'\nbody = nil",
			in: []flume.Event{newEvent("x", "a", ""), newEvent("y")}, want: []string{"{a=} x", "{a=new} y"},
		},
		{
			name: "numbers and booleans", keys: "headers.n = len(body)\nheaders.f = fromJSON(body).t\nheaders.b = 1 < 2",
			in: bodies(`{"t":1709222398123}`), want: []string{`{b=true, f=1709222398123, n=19} {"t":1709222398123}`},
		},
		{
			name: "formatTime", keys: "headers.a = formatTime(headers.t, 'yyyyMMdd HH')\nheaders.b = headers.t | formatTime('d/MMM HH', 'GMT-8')",
			in: []flume.Event{newEvent("x", "t", "0"), newEvent("y")}, want: []string{"{a=19700101 02, b=31/Dec 16, t=0} x", "{} y"}, failures: 1,
		},
		{name: "a failed keep keeps", keys: "keep = int(body) > 1", in: bodies("1", "2", "x"), want: []string{"{} 2", "{} x"}, failures: 1},
		{
			name: "a condition that is not boolean fails", keys: "keep = fromJSON(body).ok",
			in: bodies(`{"ok":false}`, `{"ok":"yes"}`), want: []string{`{} {"ok":"yes"}`}, failures: 1,
		},
		{
			name: "a failure changes nothing", keys: "headers.a = 'set'\nbody = fromJSON(body).m",
			in: bodies(`{"m":"text"}`, `{"m":[]}`, `{`), want: []string{"{a=set} text", `{} {"m":[]}`, "{} {"}, failures: 2,
		},
	})
}
