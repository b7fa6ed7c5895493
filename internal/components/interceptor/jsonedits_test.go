package interceptor

import (
	"strings"
	"testing"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
)

func TestJSONEdits(t *testing.T) {
	runExamples(t, JSON, []example{
		{
			name: "headers are read first", keys: "headers.u = user.id\ntimestamp = ts\nremove = user ts\nrename.msg = message\nset.meta.who = %{u} at %{timestamp}",
			in:   bodies(`{"id":9007199254740993,"msg":"a","ts":5,"user":{"id":7}}`),
			want: []string{`{timestamp=5, u=7} {"id":9007199254740993,"message":"a","meta":{"who":"7 at 5"}}`},
		},
		{
			name: "a header stays text", keys: "set.h = %{h}%{missing}\nset.n = 50%d\nset.empty = %{missing}",
			in:   []flume.Event{newEvent("\ufeff{}\r", "h", "\",\"admin\":true\n\xff")},
			want: []string{"{h=\",\"admin\":true\n\xff} \ufeff" + `{"empty":"","h":"\",\"admin\":true\n�","n":"50%d"}` + "\r"},
		},
		{
			name: "no failure keeps a secret", keys: "remove = pw\nset.a.b = x\ntimestamp = ts\nrequired = id\ninvalid = keep",
			in:   bodies(`{"id":1,"pw":1}`, `{"id":1,"ts":5,"a":1,"pw":1}`, `{"pw":1}`),
			want: []string{`{} {"id":1,"a":{"b":"x"}}`, `{timestamp=5} {"id":1,"ts":5,"a":1}`, `{} {}`}, failures: 2,
		},
	})
}

func TestJSONEditsNameMistakes(t *testing.T) {
	for keys, want := range map[string]string{
		"remove = a, b":                     "x.remove: the path \"a,\" has a ,",
		"remove = pass*":                    "no wildcards",
		"rename.a = b..c":                   "x.rename.a: the path \"b..c\" has an empty name",
		"rename.a = x\nrename.a.b = y":      "x.rename.a.b: one of a and a.b is inside the other",
		"rename.a = x\nrename.b = x.y":      "x.rename.b: one of x and x.y is inside the other",
		"set.a = 1\nset.a.b = 2":            "x.set.a.b: one of a and a.b is inside the other",
		"set.l.#.a = 1":                     "which only remove takes",
		"set.a = %{host":                    "x.set.a: a %{ must be followed",
		"rename.u = user\nremove = user.pw": "warning: x.remove: comes before rename",
	} {
		if got := flumetest.Diagnose(flumetest.NewRig(t, keys), JSON); !strings.Contains(got, want) {
			t.Errorf("%q says %q, want %q", keys, got, want)
		}
	}
}
