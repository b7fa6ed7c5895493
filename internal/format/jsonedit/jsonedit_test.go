package jsonedit

import (
	"encoding/json"
	"strings"
	"testing"

	"flume-agent/internal/format/jsontext"
	"flume-agent/internal/testing/expect"
)

func mustParse(text string) Path {
	path, err := ParsePath(text)
	if err != nil {
		panic(err)
	}
	return path
}

// editsOf reads -PATH as a removal, FROM>TO as a rename and PATH=JSON as a set.
func editsOf(script string) (edits Edits, values []string) {
	for word := range strings.FieldsSeq(script) {
		if path, value, ok := strings.Cut(word, "="); ok {
			edits.Set, values = append(edits.Set, mustParse(path)), append(values, value)
		} else if from, to, ok := strings.Cut(word, ">"); ok {
			edits.Rename = append(edits.Rename, Rename{mustParse(from), mustParse(to)})
		} else {
			edits.Remove = append(edits.Remove, mustParse(word[1:]))
		}
	}
	return edits, values
}

// outlineOf has room for four members, so that the drawn objects lie on both sides of the limit.
func outlineOf(text string) []jsontext.Span {
	outline, _ := new(jsontext.Fields).Outline(text, nil, make([]jsontext.Span, 4))
	return outline
}

func apply(script, text string) (string, error) {
	edits, values := editsOf(script)
	result, err := new(Editor).Apply(Compile(edits), text, outlineOf(text), values)
	return string(result), err
}

var examples = []struct {
	script, text, want string
	fails              bool
}{
	{"-b", `{"a":9007199254740993,"b":1,"c":1.10e+2,"d":"\u00e9"}`, `{"a":9007199254740993,"c":1.10e+2,"d":"\u00e9"}`, false},
	{"-a", ` { "a" : 1, "b" : 2 } `, ` { "b" : 2 } `, false},
	{"-b", "{\n  \"a\": 1,\n  \"b\": 2\n}", "{\n  \"a\": 1\n}", false},
	{"-a -b", `{"a":1,"b":{"c":"}\\"}}`, `{}`, false},
	{"-u.pw", `{"u":{"pw":1,"x":2,"p\u0077":3},"\u0075":{"pw":4}}`, `{"u":{"x":2},"\u0075":{}}`, false},
	{`-a\.b -\#`, `{"a.b":1,"a":{"b":2},"#":3}`, `{"a":{"b":2}}`, false},
	{"-l.0 -l.1", `{"l":[0,1,2]}`, `{"l":[2]}`, false},
	{"-l.#.pw -l.0.x", `{"l":[{"pw":1,"x":2},3,{"pw":4,"x":5}]}`, `{"l":[{},3,{"x":5}]}`, false},
	{"-a.b -x x>y", `{"a":"b"}`, `{"a":"b"}`, false},
	{"-a a>b", `12`, `12`, false},

	{"msg>message", `{"msg": [1, 2.0],"z":1}`, `{"message": [1, 2.0],"z":1}`, false},
	{"a>b", `{"b":0,"z":0,"a":1}`, `{"b":1,"z":0}`, false},
	{"a>b", `{"a":1,"z":0,"a":null}`, `{"z":0,"b":null}`, false},
	{"a>b b>a", `{"a":1,"b":2}`, `{"a":2,"b":1}`, false},
	{"a>b b>c", `{"a":1,"b":2}`, `{"b":1,"c":2}`, false},
	{"a>c b>c", `{"a":1,"b":2}`, `{"c":2}`, false},
	{"u.id>id", `{"u":{"id":1},"z":0}`, `{"u":{},"z":0,"id":1}`, false},
	{"error>error.message", `{"error":"x","z":0}`, `{"error":{"message":"x"},"z":0}`, false},
	{"m.text>m", `{"m":{"text":"x"}}`, `{"m":"x"}`, false},
	{"l.0>first", `{"l":[1,2]}`, `{"l":[2],"first":1}`, false},
	{"a>s.a", `{"a":1,"s":"text"}`, `{"a":1,"s":"text"}`, true},

	{"h=1", `{}`, `{"h":1}`, false},
	{"h=1", `{"h":0, "z":0, "h" : 0}`, `{"z":0, "h" : 1}`, false},
	{"a.b.c=1 a.d=2 n.x=3", `{"n":null}`, `{"n":{"x":3},"a":{"b":{"c":1},"d":2}}`, false},
	{"l.1=true o.1=true", `{"l":[0,0]}`, `{"l":[0,true],"o":{"1":true}}`, false},
	{"-l.0 l.0=true", `{"l":[0,1,2]}`, `{"l":[true,2]}`, false},
	{"-a a.c=1", `{"a":{"b":0}}`, `{"a":{"c":1}}`, false},
	{"l.2=1", `{"l":[0,0]}`, `{"l":[0,0]}`, true},
	{"h=1", `[1]`, `[1]`, true},
	{"-pw s.x=1 t=2", `{"pw":1,"s":false}`, `{"s":false,"t":2}`, true},
	{"-u.pw u>user user.ok=true u=0", `{"u":{"pw":1}}`, `{"user":{"ok":true},"u":0}`, false},
}

func TestExamples(t *testing.T) {
	for _, x := range examples {
		if got, err := apply(x.script, x.text); got != x.want || (err != nil) != x.fails {
			t.Errorf("%s on %s: got %s, %v; want %s", x.script, x.text, got, err, x.want)
		}
	}
}

func TestBadPaths(t *testing.T) {
	for _, text := range []string{"", "a.", ".a", "a..b", `a\`, "pass*", "a|b", "a,b", "l.#(id=1)"} {
		if _, err := ParsePath(text); err == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestTimeIsInStepWithSize(t *testing.T) {
	const script = "-pw -l.#.pw a>b.c b.d=1"
	for name, text := range map[string]func(n int) string{
		"duplicates": func(n int) string { return "{" + strings.Repeat(`"pw":1,"a":2,`, n/13) + `"z":0}` },
		"targets": func(n int) string {
			return "{" + strings.Repeat(`"b":{},`, n/14) + `"a":"` + strings.Repeat("x", n/2) + `"}`
		},
		"elements":        func(n int) string { return `{"l":[` + strings.Repeat(`{"pw":1},`, n/9) + `0]}` },
		"escaped names":   func(n int) string { return "{" + strings.Repeat(`"\u0061\n":0,`, n/13) + `"z":0}` },
		"escapes":         func(n int) string { return `{"a":"` + strings.Repeat(`\\`, n/4) + strings.Repeat(`\"`, n/4) + `"}` },
		"nesting":         func(n int) string { return `{"a":` + strings.Repeat("[", n/2) + strings.Repeat("]", n/2) + "}" },
		"much whitespace": func(n int) string { return "{" + strings.Repeat(" ", n/2) + strings.Repeat(`"pw":1,`, n/14) + `"z":0}` },
	} {
		t.Run(name, func(t *testing.T) {
			expect.Linear(t, text, func(text string) {
				if got, err := apply(script, text); err != nil || strings.Contains(got, "pw") {
					t.Fatalf("got %.80s, %v", got, err)
				}
			})
		})
	}
}

func FuzzApply(f *testing.F) {
	for i, x := range examples {
		f.Add(uint8(i), x.text)
	}
	f.Fuzz(func(t *testing.T, example uint8, text string) {
		if json.Valid([]byte(text)) {
			edits, values := editsOf(examples[int(example)%len(examples)].script)
			checkAgainstModel(t, edits, values, text)
		}
	})
}
