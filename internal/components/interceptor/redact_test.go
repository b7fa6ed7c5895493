package interceptor

import (
	"fmt"
	"strings"
	"testing"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
)

func TestRedact(t *testing.T) {
	tooDeep := `\u005c` + strings.Repeat("u005c", 20)
	addressed := []flume.Event{newEvent("a@b.org", "to", "c@d.org", "cc", "e@f.org"), newEvent("x", "to", "c@d.org", "cc", "e@f.org"), newEvent("y")}
	runExamples(t, Redact, []example{
		{name: "only the kinds that are named", keys: "detect = Email card", in: bodies("a@b.org 10.0.0.1 4111111111111111", ""), want: []string{"{} [email] 10.0.0.1 [card]", "{} "}},
		{name: "a regex", keys: `regex.pin = (?<=pin=)\\d+`, in: bodies("a@b.org pin=12"), want: []string{"{} a@b.org pin=[pin]"}},
		{
			name: "some headers", keys: "detect = email\nheaders = to", in: addressed,
			want: []string{"{cc=e@f.org, to=[email]} [email]", "{cc=e@f.org, to=[email]} x", "{} y"},
		},
		{name: "all headers", keys: "detect = email\nheaders = *", in: addressed[:1], want: []string{"{cc=[email], to=[email]} [email]"}},
		{name: "a tag is always covered", keys: "detect = email", in: []flume.Event{newEvent("x", "flume.error", "a@b.org")}, want: []string{"{flume.error=[email]} x"}},
		{name: "a hash", keys: "detect = email\nhashKey = 0123456789abcdef", in: bodies("A@b.org"), want: []string{"{} [email:d460aa443e519141669bc02853e9cc52]"}},
		{
			name: "failures", keys: "detect = email\nheaders = h", in: []flume.Event{newEvent(tooDeep), newEvent("x", "h", tooDeep), newEvent("y", "h", tooDeep), newEvent("a@b.org")},
			want: []string{"{} " + tooDeep, "{h=" + tooDeep + "} x", "{h=" + tooDeep + "} y", "{} [email]"}, failures: 3,
		},
	})
}

func TestRedactRefusesKeysThatWouldHideLessThanMeant(t *testing.T) {
	for keys, want := range map[string]string{
		"":                               "nothing would be hidden",
		"detect = email,card":            "separate them by spaces",
		`regex.a"b = c`:                  "cannot have a quote",
		"detect = ip\nheaders = a, b":    "separated by spaces",
		"detect = ip\nheaders = x-*":     "whole names",
		"detect = ip\nhashKey = hunter2": "fewer than 16 bytes",
	} {
		if got := fmt.Sprint(flumetest.Diagnose(flumetest.NewRig(t, keys), Redact)); !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%q: %s; want %s", keys, got, want)
		}
	}
}
