package agent_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"flume-agent/internal/config"
)

func TestEachMistakeIsNamed(t *testing.T) {
	group := func(keys ...string) []string { return append([]string{"sinkgroups = g1"}, keys...) }
	for _, c := range []struct {
		links string
		keys  []string
		want  string
	}{
		{"r1>c1 c1>k1", []string{"sinks.k1.type = faek"}, `flume.conf:8: error: a1.sinks.k1.type: unknown type "faek"; did you mean "fake"?`},
		{"r1>c1 c1>k1", []string{"sinks.k1.type = "}, "warning: a1.sinks.k1.type: is not set, so the sink does not run"},
		{"r1>c1 c1>k1", []string{"sources.r1.type = ", "sources.r1.tpye = fake"}, "so the source does not run; is a1.sources.r1.tpye meant to be it?"},
		{"r1>c1 c1>k1", []string{"channels.c1.type = ", "channels.c1.capacity = 5"}, "error: a1.channels.c1.type: is required"},
		{"c1>k1 c1>k2", group("sinkgroups.g1.sinks = k1 k2", "sinks.k2.type = "), "warning: a1.sinkgroups.g1.sinks: k2 does not run"},
		{"r1>c1 c1>k1", []string{"sinks.k1.type = com.acme.Sink"}, `unknown type "com.acme.Sink"`},
		{"r1>c1 c1>k1", []string{"channels.c1.capacity = 1e6"}, `error: a1.channels.c1.capacity: "1e6" is not a whole number`},
		{"r1>c1 c1>k1", []string{"channels.c1.capcity = 5"}, "flume.conf:9: warning: a1.channels.c1.capcity: unknown key, ignored; did you mean a1.channels.c1.capacity?"},
		{"r1>c1 c1>k1", []string{"channel.c1.capacity = 5"}, "did you mean a1.channels.c1.capacity?"},
		{"r1>c1 c1>k1", []string{"sinks = k1 k2"}, "warning: a1.sinks: k2 is listed but not configured"},
		{"r1>c1 c1>k1 c1>k2", []string{"sinks = k1"}, "warning: a1.sinks.k2: is configured but not listed in a1.sinks"},
		{"r1>c1 c1>k1", []string{"sources.r1.channels = c1 gone"}, "warning: a1.sources.r1.channels: gone is not a channel"},
		{"r1>c1 c1>k1", []string{"sinks.k1.channel = "}, "error: a1.sinks.k1.channel: is required"},
		{"r1>c1 c1>k1", []string{"sinks.k1.channel = c1 c2"}, "error: a1.sinks.k1.channel: a sink takes from one channel"},
		{"r1>c1 c1>k1", []string{"sources.r1.channels = c1,c2"}, "c1,c2 is not a channel of this agent, and is left out; only spaces go between names"},
		{"r1>c1 c1>k1", []string{"sinks.k9.hdfs.path = /x"}, "unknown key, ignored; a1.sinks does not list k9"},
		{"r1>c1 c1>k1", []string{"sinks.k1.interceptors = i1"}, "unknown key, ignored; only a source has interceptors"},
		{"r1>c1", nil, "warning: a1.channels.c1: no sink drains this channel"},
		{"r1>c1 c1>k1", []string{"sinks.k1.deadLetterChannel = c1"}, "error: a1.sinks.k1.deadLetterChannel: makes a cycle"},
		{"r1>c1 c1>k1 c2>k2", []string{"sinks.k1.deadLetterChannel = c2", "sinks.k2.deadLetterChannel = c1"}, "makes a cycle"},
		{"r1>c1 c1>k1", []string{"sinks.k1.deadLetterChannel = dead"}, "error: a1.sinks.k1.deadLetterChannel: dead is not a channel"},
		{"r1>c1 c1>k1", []string{"sources.r1.selector.type = multiplexing", "sources.r1.selector.mapping.x = c9"}, "error: a1.sources.r1.selector.mapping.x: c9 is not one of this source's channels"},
		{"r1>c1 c1>k1", []string{"channels.c1.type = com.acme.Channel"}, "a channel or a sink processor cannot be a Java class"},
		{"c1>k1 c1>k2", group("sinkgroups.g1.sinks = k1 k2"), "error: a1.sinkgroups.g1.processor.type: a group of several sinks needs"},
		{"c1>k1", group("sinkgroups.g1.sinks = k1", "sinkgroups.g1.processor.type = failover", "sinkgroups.g1.processor.priority.k9 = 1"), "k9 is not in this group"},
		{"c1>k1", []string{"sinkgroups = g1 g2", "sinkgroups.g1.sinks = k1", "sinkgroups.g2.sinks = k1"}, "error: a1.sinkgroups.g2.sinks: k1 is already in the group g1"},
		{"c1>k1", []string{"sinks.k1.version = ${f1['NO_SUCH_VARIABLE']}", "configfilters = f1", "configfilters.f1.type = env"}, "error: a1.sinks.k1.version: config filter f1 has no value for NO_SUCH_VARIABLE"},
		{"c1>k1", []string{"sinks.k1.version = ${f1['X']}"}, "warning: a1.sinks.k1.version: there is no config filter f1"},
	} {
		w := newWorld(t)
		plan, report := w.plan(topology(c.links, c.keys...))
		got := fmt.Sprint(report.Diagnostics())
		if !strings.Contains(got, c.want) || (plan == nil) != strings.Contains(got, "error: ") {
			t.Errorf("%s %q:\n got %s\nwant %s", c.links, c.keys, got, c.want)
		}
		w.wantHistory("")
	}
}

func TestAHintStaysWithinItsComponent(t *testing.T) {
	for key, want := range map[string]string{
		"sinks.k1.capacity":                   "",
		"channels.c1.batch":                   "",
		"sinks.k1.foo":                        "",
		"sources.r1.interceptors.i1.channels": "",
		"sinks.k2.vresion":                    "sinks.k2.version",
		"sinks.k2.hdfs.batch":                 "sinks.k2.batch",
		"sources.k2.batch":                    "sinks.k2.batch",
		"k2.batch":                            "sinks.k2.batch",
		"sinks.kk2.batch":                     "sinks.k2.batch",
		"sources.r1.channel":                  "sources.r1.channels",
		"sources.r1.interceptor.i1.version":   "sources.r1.interceptors.i1.version",
		"sources.r1.i2.type":                  "sources.r1.interceptors.i2.type",
		"sink":                                "sinks",
	} {
		_, report := newWorld(t).plan(topology("r1>c1 c1>k1 c1>k2", "sources.r1.interceptors = i1 i2", "sources.r1.interceptors.i1.type = fake", key+" = 1"))
		message := "a1." + key + ": unknown key, ignored"
		if want != "" {
			message += "; did you mean a1." + want + "?"
		}
		if !slices.ContainsFunc(report.Diagnostics(), func(d config.Diagnostic) bool { return strings.HasSuffix(d.String(), message) }) {
			t.Errorf("got %v\nwant %s", report.Diagnostics(), message)
		}
	}
}

func TestACommentAfterAListDrawsOneWarning(t *testing.T) {
	_, report := newWorld(t).plan(topology("r1>c1 c1>k1", "sinks = k1 # the only one", "sources.r1.channels = c1 # and no other"))
	if got := report.Summary(); got != "0 errors, 2 warnings" {
		t.Fatal(report.Diagnostics())
	}
}

func TestASoundConfigDrawsNoDiagnostic(t *testing.T) {
	conf := topology("r1>c1 r1>c2 c1>k1 c2>k2", "sources.r1.selector.type = multiplexing", "sources.r1.selector.mapping.v1.2 = c1")
	if _, report := newWorld(t).plan(conf); len(report.Diagnostics()) > 0 {
		t.Fatal(report.Diagnostics())
	}
}

func TestAllErrorsAreReportedAtOnce(t *testing.T) {
	_, report := newWorld(t).plan(topology("r1>c1 c1>k1", "sources.r1.type = x", "channels.c1.capacity = x", "sinks.k1.batch = x"))
	if got := report.Summary(); got != "3 errors, 0 warnings" {
		t.Fatal(got, report.Diagnostics())
	}
}

func TestASecretIsInNoDiagnostic(t *testing.T) {
	t.Setenv("HIDDEN", "hunter2")
	_, report := newWorld(t).plan(topology("c1>k1", "sinks.k1.batch = ${f1['HIDDEN']}", "configfilters = f1", "configfilters.f1.type = env"))
	if got := fmt.Sprint(report.Err()); !strings.Contains(got, `"[secret]" is not a whole number`) {
		t.Fatal(got)
	}
}

func TestASinkIsToldWhetherItSharesItsChannel(t *testing.T) {
	inWorld(t, func(w *world) {
		w.apply("r1>c1 r1>c2 c1>k1 c1>k2 c2>k3")
		for sink, want := range map[string]bool{"k1": true, "k2": true, "k3": false} {
			if got := w.envs[sink].SharesChannel; got != want {
				w.Errorf("SharesChannel of %s is %t", sink, got)
			}
		}
	})
}
