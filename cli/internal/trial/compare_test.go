package trial

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"flume-agent/flume"
	"flume-agent/internal/agent"
)

func kept(body string, headers ...flume.Header) agent.Fate {
	return agent.Fate{Event: flume.Event{Headers: headers, Body: []byte(body)}, Route: flume.Route{Required: []string{"c2"}, Optional: []string{"c1"}}}
}

// compare returns what is printed, or else why the file is refused.
func compare(t *testing.T, file string, fates ...agent.Fate) (string, bool) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "want")
	if err := os.WriteFile(path, []byte(file), 0o600); err != nil {
		t.Fatal(err)
	}
	expected, err := readExpectations(path)
	if err != nil {
		return strings.Replace(err.Error(), path, "want", 1), false
	}
	var out strings.Builder
	c := comparison{file: "want", expected: expected, out: &out}
	for _, fate := range fates {
		_ = c.add(resultOf(fate, nil))
	}
	same := c.conclude() == nil
	return out.String(), same
}

func TestOnlyWhatIsWrittenIsCompared(t *testing.T) {
	event := kept(`{"id":9007199254740993,"at":17,"user":{"name":"ann","tags":["a",{"b":1}]},"none":null}`, flume.Header{Key: "k", Value: "v"}, flume.Header{Key: "id", Value: "7"})
	failed := agent.Fate{DroppedBy: "i1", Failure: errors.New("bad")}
	long := strings.Repeat("ö", 1000)
	for _, c := range []struct {
		want       string
		fate       agent.Fate
		difference string
	}{
		{`{"channels":["c2","c1"],"optional":["c1"]}`, event, ""},
		{`{"channels":[]}`, event, `channels|[]|["c1" "c2"]`},
		{`{"optional":[]}`, event, `optional|[]|["c1"]`},
		{`{"headers":{"k":"v","gone":null}}`, event, ""},
		{`{"headers":{"k":null}}`, event, `headers.k|nothing|"v"`},
		{`{"headers":{"other":""}}`, event, `headers.other|""|nothing`},
		{`{"body":"a"}`, kept("a\r"), `body|"a"|"a\r"`},
		{`{"body":""}`, kept(`"a"`), "body|\"\"|`\"a\"`"},
		{`{"body":"` + long + `a"}`, kept(long + "b" + long), `body, from byte 2001 on|…"` + long[:40] + `a"|…"` + long[:40] + "b" + long[:118] + `"…`},
		{`{"body":{"id":9007199254740993,"user":{"password":null,"tags":["a",{}]},"none":null}}`, event, ""},
		{`{"body":{"id":9007199254740992}}`, event, "body.id|9007199254740992|9007199254740993"},
		{`{"body":{"at":"17"}}`, event, `body.at|"17"|17`},
		{`{"body":{"user":{"name":null}}}`, event, `body.user.name|null or nothing|"ann"`},
		{`{"body":{"user":{"tags":["a"]}}}`, event, `body.user.tags|["a"]|["a",{"b":1}]`},
		{`{"body":{"user":1}}`, kept(`{"user":{}}`), `body.user|1|{}`},
		{`{"body":{"a":null}}`, kept(`{"b":1} x`), "body|{\"a\":null}|what is not JSON: `{\"b\":1} x`"},
		{`{"droppedBy":"i1"}`, failed, ""},
		{`{"droppedBy":"i1","reason":"bad"}`, agent.Fate{DroppedBy: "i1"}, `reason|"bad"|nothing`},
		{`{"droppedBy":"i2"}`, failed, `event|dropped by i2|dropped by i1, which failed: "bad"`},
		{`{"droppedBy":"i1"}`, kept("a"), `event|dropped by i1|kept, with the body "a"`},
		{`{"headers":{"gone":null}}`, agent.Fate{DroppedBy: "i1"}, "event|kept|dropped by i1"},
	} {
		want := "ok: 1 event as expected\n"
		if parts := strings.Split(c.difference, "|"); c.difference != "" {
			want = "want:1: event 1 differs\n  " + parts[0] + "\n    want " + parts[1] + "\n    got  " + parts[2] + "\nFAILED: 1 of 1 event not as expected\n"
		}
		if got, same := compare(t, c.want, c.fate); got != want || same != (c.difference == "") {
			t.Errorf("%.100s gives\n%swant\n%s", c.want, got, want)
		}
	}
}

func TestTheNumberOfEventsCounts(t *testing.T) {
	const a = `{"body":"a"}` + "\n"
	got, same := compare(t, a+"\n"+a, kept("a"))
	if want := "want:3: event 2 is missing\nFAILED: 1 of 2 events not as expected; the sample gave 1, and the file has 2\n"; same || got != want {
		t.Errorf("too few give %s", got)
	}
	many := make([]agent.Fate, 100)
	got, same = compare(t, `{"body":""}`, many...)
	if same || strings.Count(got, "more than expected") != mostShown || !strings.Contains(got, "99 of 100 events") {
		t.Errorf("too many give %s", got)
	}
}

func TestAnExpectFileMayBeSavedAnyWay(t *testing.T) {
	const plain = `{"body":"a"}` + "\n" + `{"body":"b"}`
	for _, file := range []string{
		plain, "\ufeff" + strings.ReplaceAll("\n"+plain+"\n", "\n", "\r\n \r\n"), strings.ReplaceAll(plain, "{", "{\n\t"),
		"\xff\xfe" + strings.Join(strings.Split(plain, ""), "\x00") + "\x00",
	} {
		if got, same := compare(t, file, kept("a"), kept("b")); !same {
			t.Errorf("%q gives %s", file, got)
		}
	}
}

func TestAFaultyExpectFileIsRefused(t *testing.T) {
	for file, want := range map[string]string{
		"":                                   "want is empty",
		"\ufeff\r\n":                         "want is empty",
		"{}":                                 "want: line 1: this object would match any event",
		"{\"body\":\"a\"}\n{\"headers\":{}}": "want: line 2: this object would match any event",
		`{"chanels":["c1"]}`:                 "did you mean channels?",
		`{"Body":"a"}`:                       "did you mean body?",
		`{"body":"a","body":"b"}`:            "body is there twice",
		`{"body":null,"channels":[]}`:        "body must be a string",
		`{"channels":"c1"}`:                  "channels must be a list of names",
		`{"headers":{"status":404}}`:         "headers must be an object whose values are strings",
		`{"droppedBy":"i","body":"a"}`:       "a dropped event has only",
		"{\"body\":\"f\xfcr\"}":              "this is not UTF-8",
		`{"reason":"a"}`:                     "reason needs droppedBy",
		`[{"body":"a"}]`:                     "not a JSON object",
		`{"body":"a",}`:                      "this is not JSON",
		`{"body":"a"`:                        "the object does not end",
	} {
		if got, same := compare(t, file, kept("a")); same || !strings.Contains(got, want) {
			t.Errorf("%q gives %q, want %q", file, got, want)
		}
	}
}

// Whatever an event holds, its result is an expect file that it passes. As an expect file itself, its body causes no panic.
func FuzzExpect(f *testing.F) {
	f.Add("k", "v\xff", `{"body":{"a":[1,null]},"headers":{"k":null}}`)
	f.Add("\xfe", "", "\xff\xfe<\u2028")
	f.Fuzz(func(t *testing.T, key, value, body string) {
		fate := kept(body, flume.Header{Key: key, Value: value})
		var own strings.Builder
		if err := printer(&own)(resultOf(fate, nil)); err != nil {
			t.Fatal(err)
		}
		if got, same := compare(t, own.String(), fate); !same {
			t.Errorf("%s gives %s", &own, got)
		}
		compare(t, body, fate)
	})
}
