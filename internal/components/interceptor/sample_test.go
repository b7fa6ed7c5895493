package interceptor

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/testing/expect"
)

func TestSample(t *testing.T) {
	// By sha256sum, the hash of 3 starts with 4e, that of 1 with 6b, and that of 2 with d4.
	lacking := bodies(`{"id":null}`, `{"id":""}`, `{}`, "text")
	runExamples(t, Sample, []example{
		{name: "all", keys: "rate = 1", in: bodies("a", "b"), want: []string{"{} a", "{} b"}},
		{
			name: "a string, a number and an escape are one key", keys: "rate = 3\nkeyPath = id", in: bodies(`{"id":3}`, `{"id":1}`, `{"id":"3"}`, "\ufeff"+`{"id":"\u0033"}`, `{"id":"2"}`),
			want: []string{`{} {"id":3}`, `{} {"id":"3"}`, "{} \ufeff" + `{"id":"\u0033"}`},
		},
		{
			name: "a header", keys: "rate = 2\nkey = %{id}", in: []flume.Event{newEvent("a", "id", "1"), newEvent("b", "id", "2"), newEvent("c", "id", "3")},
			want: []string{"{id=1} a", "{id=3} c"},
		},
		{name: "missing = drop", keys: "rate = 1\nkeyPath = id\nmissing = drop", in: lacking},
		{name: "deep nesting", keys: "rate = 1\nkeyPath = id|@pretty\nmissing = drop", in: bodies(`{"id":` + strings.Repeat("[", 16<<20))},
		{name: "missing = keep", keys: "rate = 1000000000\nkeyPath = id\nmissing = keep", in: lacking, want: flumetest.Texts(lacking)},
		{
			name: "one header of several is a key", keys: "rate = 1\nkey = %{a}-%{b}\nmissing = drop",
			in: []flume.Event{newEvent("x", "a", ""), newEvent("y", "b", "1")}, want: []string{"{b=1} y"},
		},
	})
}

func TestSampleKeepsItsShare(t *testing.T) {
	var events []flume.Event
	for n := range 20_000 {
		events = append(events, newEvent("", "id", strconv.Itoa(n)))
	}
	sample := func(keys string) []string {
		return pass(t, flumetest.Build(t, flumetest.NewRig(t, keys), Sample), events...)
	}
	for _, key := range []string{"", "key = %{id}", "key = %{other}"} {
		// The bounds are seven standard deviations out.
		if kept := len(sample("rate = 10\n" + key)); kept < 1700 || kept > 2300 {
			t.Errorf("%q kept %d", key, kept)
		}
	}
	larger := sample("rate = 10\nkey = %{id}")
	expect.Equal(t, slices.DeleteFunc(sample("rate = 33\nkey = %{id}"), func(e string) bool { return slices.Contains(larger, e) }))
}

func TestSampleRefusesKeysThatMakeNoSense(t *testing.T) {
	for keys, want := range map[string]string{
		"":                                  "rate: is required",
		"rate = 0":                          "rate",
		"rate = 2\nkey = trace":             "the same for all events",
		"rate = 2\nkey = %{a}\nkeyPath = a": "together",
		"rate = 2\nmissing = drop":          "needs key",
	} {
		if got := fmt.Sprint(flumetest.Diagnose(flumetest.NewRig(t, keys), Sample)); !strings.Contains(got, want) {
			t.Errorf("%q: %s; want %s", keys, got, want)
		}
	}
}
