package interceptor

import (
	"context"
	"errors"
	"net/netip"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/goleak"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/testing/expect"
)

func TestMain(m *testing.M) {
	time.Local = time.FixedZone("local", 2*3600)
	goleak.VerifyTestMain(m)
}

type spec = flume.Spec[flume.Interceptor]

var newEvent = flumetest.Event

func bodies(texts ...string) (events []flume.Event) {
	for _, text := range texts {
		events = append(events, newEvent(text))
	}
	return events
}

// pass sends events through an interceptor, and checks that it wrote into none of their memory.
func pass(t *testing.T, i flume.Interceptor, events ...flume.Event) []string {
	t.Helper()
	texts, _ := intercept(t, i, events)
	return texts
}

func intercept(t *testing.T, i flume.Interceptor, events []flume.Event) (texts []string, failed flume.EventErrors) {
	t.Helper()
	batch := flumetest.Batch(events...)
	before := slices.Clone(batch.Events)
	if err := i.Intercept(t.Context(), batch); err != nil && !errors.As(err, &failed) {
		t.Fatal(err)
	}
	expect.Equal(t, flumetest.Texts(before), flumetest.Texts(events)...)
	// Headers are read after the release, to show up any that point into a body.
	after := flumetest.Clone(batch.Events)
	batch.Release()
	return flumetest.Texts(after), failed
}

// example is an interceptor's keys, the events that go in and come out, and how many it fails on.
type example struct {
	name, keys string
	in         []flume.Event
	want       []string
	failures   int
}

func runExamples(t *testing.T, s spec, examples []example) {
	for _, x := range examples {
		t.Run(x.name, func(t *testing.T) {
			rig := flumetest.NewRig(t, x.keys)
			i := flumetest.Build(t, rig, s)
			got, failed := intercept(t, i, x.in)
			expect.Equal(t, got, x.want...)
			if len(failed) != x.failures {
				t.Errorf("failed on %d events, want %d: %v", len(failed), x.failures, failed)
			}
			if x.failures > 0 {
				return
			}
			var callers sync.WaitGroup
			for range 3 {
				callers.Go(func() { pass(t, i, x.in...) })
			}
			callers.Wait()
		})
	}
}

func TestTimestamp(t *testing.T) {
	in := []flume.Event{newEvent("a"), newEvent("b", "timestamp", "1", "seen", "2")}
	for keys, want := range map[string][]string{
		"": {"{timestamp=946684800000} a", "{seen=2, timestamp=946684800000} b"},
		"headerName = seen\npreserveExisting = true": {"{seen=946684800000} a", "{seen=2, timestamp=1} b"},
	} {
		synctest.Test(t, func(t *testing.T) {
			expect.Equal(t, pass(t, flumetest.Build(t, flumetest.NewRig(t, keys), Timestamp), in...), want...)
		})
	}
}

func TestStatic(t *testing.T) {
	in := []flume.Event{newEvent("a"), newEvent("b", "key", "")}
	runExamples(t, Static, []example{
		{name: "defaults", in: in, want: []string{"{key=value} a", "{key=} b"}},
		{name: "overwrites", keys: "value = 北京\npreserveExisting = false", in: in, want: []string{"{key=北京} a", "{key=北京} b"}},
	})
}

func TestUUID(t *testing.T) {
	i := flumetest.Build(t, flumetest.NewRig(t, "prefix = web-"), UUID)
	got := pass(t, i, newEvent("x"), newEvent("x"), newEvent("x", "id", "7"))
	version4 := regexp.MustCompile(`^\{id=web-[0-9a-f]{8}-[0-9a-f]{4}-4[0-9a-f]{3}-[89ab][0-9a-f]{3}-[0-9a-f]{12}\} x$`)
	if !version4.MatchString(got[0]) || !version4.MatchString(got[1]) || got[0] == got[1] || got[2] != "{id=7} x" {
		t.Errorf("got %q", got)
	}
}

// hosts resolves any name to its addresses, and any address to its names.
type hosts struct{ addresses, names []string }

func (h hosts) LookupNetIP(context.Context, string, string) (found []netip.Addr, _ error) {
	if h.addresses == nil {
		return nil, errors.New("no such host")
	}
	for _, address := range h.addresses {
		found = append(found, netip.MustParseAddr(address))
	}
	return found, nil
}

func (h hosts) LookupAddr(context.Context, string) ([]string, error) { return h.names, nil }

func TestHost(t *testing.T) {
	in := []flume.Event{newEvent("a"), newEvent("b", "host", "old")}
	runExamples(t, defineHost(hosts{[]string{"2001:db8::1", "::ffff:192.0.2.7"}, []string{"web1.example.com."}}), []example{
		{name: "prefers IPv4", in: in, want: []string{"{host=192.0.2.7} a", "{host=192.0.2.7} b"}},
		{name: "name", keys: "useIP = false\npreserveExisting = true", in: in, want: []string{"{host=web1.example.com} a", "{host=old} b"}},
	})
	runExamples(t, defineHost(hosts{addresses: []string{"192.0.2.7"}}), []example{
		{name: "no name", keys: "useIP = false\nhostHeader = h", in: in[:1], want: []string{"{h=192.0.2.7} a"}},
	})
	rig := flumetest.NewRig(t, "")
	expect.Equal(t, pass(t, flumetest.Build(t, rig, defineHost(hosts{})), in...), "{} a", "{host=old} b")
	if rig.Logs.FilterMessageSnippet("does not resolve").Len() != 1 {
		t.Errorf("logged %v", rig.Logs.All())
	}
}

func TestRemoveHeader(t *testing.T) {
	all := newEvent("x", "a", "1", "b", "1", "c", "1", "tmp.x", "1", "xtmp.x", "1")
	runExamples(t, RemoveHeader, []example{
		{
			name: "every way", keys: "withName = a\nfromList = b , c\nmatching = tmp\\\\..*",
			in:   []flume.Event{newEvent("w"), all, all, newEvent("y", "a", "2"), newEvent("z", "d", "2")},
			want: []string{"{} w", "{xtmp.x=1} x", "{xtmp.x=1} x", "{} y", "{d=2} z"},
		},
		{name: "separator", keys: "fromList = a;b|tmp.x\nfromListSeparator = [;|]", in: []flume.Event{all}, want: []string{"{c=1, xtmp.x=1} x"}},
	})
}

func TestTheOriginOfAnOverwrittenHeaderIsForgotten(t *testing.T) {
	for _, c := range []struct {
		spec spec
		keys string
		want bool
	}{
		{Static, "key = topic", false},
		{Static, "key = topic\npreserveExisting = false", true},
		{RemoveHeader, "matching = to.*", true},
		{RegexExtractor, "regex = (.)\nserializers = s\nserializers.s.name = topic", true},
		{JSON, "headers.topic = kind", true},
		{Parse, "format = logfmt\nheaders.topic = kind", true},
		{Parse, "format = access", false},
		{Expr, "headers.topic = 'a'", true},
	} {
		rig := flumetest.NewRig(t, c.keys)
		rig.Origins = []flume.HeaderOrigin{{Header: "other"}, {Header: "topic"}}
		flumetest.Build(t, rig, c.spec)
		if overwritten := len(rig.Origins) == 1; overwritten != c.want || rig.Origins[0].Header != "other" {
			t.Errorf("%s with %q: want %v for topic alone", c.spec.Name, c.keys, c.want)
		}
	}
}

func TestMistakesAreNamed(t *testing.T) {
	const extractor = "regex = (a)\nserializers = s\nserializers.s.name = h\n"
	for _, c := range []struct {
		spec       spec
		keys, want string
	}{
		{RegexFilter, "regex = a(b", "x.regex: bad regex: a ( is not closed"},
		{RegexFilter, `regex = \\X`, `\X is not supported`},
		{RegexFilter, `regex = \d+`, `drops the backslash`},
		{RegexExtractor, "regex = a", "x.serializers: is required"},
		{RegexExtractor, "regex = (a)\nserializers = s", "x.serializers.s.name: is required"},
		{RegexExtractor, extractor + "serializers.s.type = com.example.Mine", `x.serializers.s.type: unknown type "com.example.Mine"`},
		{RegexExtractor, extractor + "serializers.s.type = millis", "x.serializers.s.pattern: is required"},
		{RegexExtractor, extractor + "serializers.s.type = millis\nserializers.s.pattern = yyyy-MM-ddTHH", "T is not a field"},
		{RegexExtractor, extractor + "serializers.t.name = g", "t is configured but not listed"},
		{RegexExtractor, "regex = a\nserializers = s\nserializers.s.name = h", "the regex has no group 1"},
		{SearchReplace, "searchPattern = a\nreplaceString = $1", "x.replaceString: the regex has no group 1"},
		{SearchReplace, "searchPattern = a\ncharset = UTF-9", "x.charset: unknown charset"},
		{JSON, "timestamp = t\ntimestampFormat = nanos", "must be millis, seconds, iso8601 or a pattern"},
		{JSON, "timestampFormat = seconds", "has no effect"},
		{JSON, "invalid = skip", "is not one of drop, keep"},
		{JSON, "timeZone = UTC+8", "unknown time zone"},
		{Expr, "", "does nothing"},
		{Expr, "keep = body", "x.keep: expected bool"},
		{Expr, "body = bdy + 'x'", "x.body: unknown name bdy, at column 1"},
		{Expr, "keep = body matches '('", "x.keep: error parsing regexp"},
		{Expr, "headers.h = split(body, ',')", "x.headers.h: the result is a []string"},
		{Expr, "headers.h = formatTime(headers.t, 'q')", "q is not a field"},
		{Expr, "headers.h = formatTime(headers.t, 'y', 'Mars')", "unknown time zone"},
		{Expr, "headers.h = formatTime(headers.t, body)", "formatTime takes"},
		{Expr, "headers.h = formatTime()", "formatTime takes"},
	} {
		if got := flumetest.Diagnose(flumetest.NewRig(t, c.keys), c.spec); !strings.Contains(got, c.want) {
			t.Errorf("%s with %q says %q, want %q", c.spec.Name, c.keys, got, c.want)
		}
	}
}
