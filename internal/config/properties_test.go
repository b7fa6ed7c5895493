package config_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf16"

	"pgregory.net/rapid"

	"flume-agent/flume"
	"flume-agent/internal/config"
)

func documents(texts ...string) []config.Document {
	var all []config.Document
	for i, text := range texts {
		all = append(all, config.Document{Name: fmt.Sprintf("f%d", i+1), Text: []byte(text)})
	}
	return all
}

func parse(texts ...string) (config.Section, *config.Report) {
	report := config.NewReport()
	return config.Parse(documents(texts...), report).Section("", report), report
}

func valueOf(s config.Section, key string) (value string) {
	s.Read(key, &value)
	return value
}

func wantDiagnostic(t *testing.T, report *config.Report, want string) {
	t.Helper()
	if got := fmt.Sprint(report.Diagnostics()); !strings.Contains(got, want) || want == "" && got != "[]" {
		t.Errorf("got %s, want %q", got, want)
	}
}

func TestSyntax(t *testing.T) {
	for text, want := range map[string]string{
		"k=v":                           "v",
		"  k : v \t":                    "v",
		"k v w":                         "v w",
		"\ufeffk=北京":                    "北京",
		"\xff\xfek\x00=\x00v\x00":       "v",
		"# caf\xe9\n! k=no\nk=v":        "v",
		"# k=no\\\nk=v":                 "v",
		"k=a \\\r\n   b\r\n":            "a b",
		"k=a\\\r  b\rj=c":               "ab",
		"k=a\\\n#b":                     "a#b",
		"k=a\\\\\nj=b":                  `a\`,
		"k=a\\":                         "a",
		`k=caf\u00e9 \uD83C\uDF0A`:      "café 🌊",
		`k=\\uD83C\\uDF0A`:              `\uD83C\uDF0A`,
		"k=a=b:c":                       "a=b:c",
		"k=  ":                          "",
		"k=${not.expanded.until.load}x": "${not.expanded.until.load}x",
	} {
		root, report := parse(text)
		if got := valueOf(root, "k"); got != want || root.Has("k") != (want != "") {
			t.Errorf("%q gives %q, want %q", text, got, want)
		}
		wantDiagnostic(t, report, "")
	}
}

func TestMistakesInSyntaxAreNamedWithTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"k=1\n\nj=a\\\n b\nk=2": "f1:5: warning: k: duplicate key; this replaces the value on line 1",
		"\r\nk=caf\xe9":         "f1:2: error: k: the line is not UTF-8",
		`k=C:\users`:            `f1:1: error: k: cannot read the line`,
		"k=\x00\x01":            "f1: error: this is not a text file",
		`k=^\d+`:                `warning: k: the properties format drops the backslash of \d; write \\d`,
		"k=v # why":             "warning: k: the # and what follows are part of the value",
	} {
		root, report := parse(text)
		valueOf(root, "k")
		wantDiagnostic(t, report, want)
	}
}

func TestALaterDocumentOverridesAndUnsets(t *testing.T) {
	root, report := parse("a=1\nb=1\nc=1", "b=2\nc=")
	if got := valueOf(root, "a") + valueOf(root, "b") + valueOf(root, "c"); got != "12" {
		t.Fatal(got)
	}
	wantDiagnostic(t, report, "")
}

func TestWhatJavaStoresIsReadBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		want, text := "<"+rapid.String().Draw(t, "value")+">", "k="
		for _, unit := range utf16.Encode([]rune(want)) {
			text += fmt.Sprintf(`\u%04X`, unit)
		}
		if root, _ := parse(text); valueOf(root, "k") != want {
			t.Fatalf("%s gives %q", text, valueOf(root, "k"))
		}
	})
}

func TestSubstitution(t *testing.T) {
	t.Setenv("ZONE", "eu")
	t.Setenv("NESTED", "${env:ZONE}")
	const others = "a.channels=c\nbase=/var/${a.leaf}\na.leaf=log\nblank=\nport.eu=41\n"
	for _, c := range []struct{ value, want, diagnostic string }{
		{"${env:ZONE}-${sys:tier}", "eu-web", ""},
		{"${base}/x", "/var/log/x", ""},
		{"${env:UNSET:-a:-b}", "a:-b", ""},
		{"${env:UNSET:-${env:ZONE}}", "eu", ""},
		{"${port.${env:ZONE}}", "41", ""},
		{"x${blank}y", "xy", ""},
		{"$${env:ZONE}", "${env:ZONE}", ""},
		{"${env:NESTED}", "${env:ZONE}", ""},
		{"${date:yyyy-MM}", "2000-01", ""},
		{"$5 ${open", "$5 ${open", ""},
		{"${ZONE}", "${ZONE}", "f1:6: warning: a.k: ${ZONE} is not set, and is kept as written; for the environment variable write ${env:ZONE}"},
		{"${a.k}", "", "error: a.k: refers to itself"},
	} {
		synctest.Test(t, func(t *testing.T) {
			time.Sleep(48 * time.Hour) // January 2000, in every zone.
			report := config.NewReport()
			agent, _ := config.Load(documents(others+"a.k="+c.value), "", flume.System{"tier": "web"}, report)
			if got := valueOf(agent, "k"); got != c.want {
				t.Errorf("%s gives %q, want %q", c.value, got, c.want)
			}
			wantDiagnostic(t, report, c.diagnostic)
		})
	}
}

func TestBareNamesReadTheEnvironmentOnRequest(t *testing.T) {
	t.Setenv("ZONE", "eu")
	system := flume.System{"propertiesImplementation": "org.apache.flume.node.EnvVarResolverProperties"}
	if agent, _ := config.Load(documents("a.channels=c\na.k=${ZONE}"), "a", system, config.NewReport()); valueOf(agent, "k") != "eu" {
		t.Fatal(valueOf(agent, "k"))
	}
}

func TestReferencesThatDoubleAreRefused(t *testing.T) {
	lines := []string{"a.channels=c", "a.k=${k60}", "k0=x"}
	for i := range 60 {
		lines = append(lines, fmt.Sprintf("k%d=${k%d}${k%[2]d}", i+1, i))
	}
	report := config.NewReport()
	config.Load(documents(strings.Join(lines, "\n")), "a", nil, report)
	wantDiagnostic(t, report, "grows past 1 MiB")
}

func TestChoosingTheAgent(t *testing.T) {
	const two = "agent1.channels=c\nweb.channels=c\nweb.x=1\nweb.x=2\n"
	for _, c := range []struct{ text, name, want string }{
		{two, "agent1", ""},
		{two, "", "error: there are several agents (agent1, web); choose one with -n"},
		{two, "agnet1", `error: there is no agent "agnet1"; did you mean "agent1"?`},
		{two, "db", "the file has agent1, web"},
		{"", "a1", "error: no agent is defined"},
		{"a1.channels=c\na2.sinks.k1.port=1", "", "f1:2: warning: a2.sinks.k1.port: belongs to no agent, and is ignored; did you mean a1.sinks.k1.port?"},
	} {
		report := config.NewReport()
		config.Load(documents(c.text), c.name, nil, report)
		wantDiagnostic(t, report, c.want)
	}
}

func FuzzLoad(f *testing.F) {
	f.Add("a.channels = c\r\na.channels.c.type = ${env:X:-${a.y}} \\\r\n z\na.y : \\uD83C\\uDF0A $${")
	f.Add("\xff\xfea\x00.\x00")
	f.Fuzz(func(t *testing.T, text string) {
		report := config.NewReport()
		agent, ok := config.Load(documents(text), "", nil, report)
		if !ok {
			if report.Err() == nil {
				t.Fatal("refused without a reason")
			}
			return
		}
		agent.Members("channels")
		for key := range agent.Keys() {
			if value := valueOf(agent, key); key != "" && (value == "" || value != strings.Trim(value, " \t\r\n")) {
				t.Fatalf("%q is %q", key, value)
			}
		}
		agent.WarnUnknown()
	})
}

func TestOnlyTheDelimiterOfParseMayBeWhiteSpace(t *testing.T) {
	root, _ := parse("a.type = parse\na.delimiter = \\t\nb.type = Parse \nb.delimiter = \\ \nc.type = com.acme.Split\nc.delimiter = \\t\nd.type = parse\nd.delimiter =")
	for key, want := range map[string]string{"a.delimiter": "tab", "b.delimiter": "space", "c.delimiter": "", "d.delimiter": ""} {
		if got := root.Sub(key).Value(); got != want {
			t.Errorf("%s is %q, want %q", key, got, want)
		}
	}
}
