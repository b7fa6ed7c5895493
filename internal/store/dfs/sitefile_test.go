package dfs

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"flume-agent/flume"
)

func configuration(elements ...string) string {
	return `<configuration xmlns:xi="http://www.w3.org/2001/XInclude">` + strings.Join(elements, "\n") + "</configuration>"
}

func property(name, value string) string {
	return "<property><name>" + name + "</name><value>" + value + "</value></property>"
}

func include(href string, children ...string) string {
	return `<xi:include href="` + href + `">` + strings.Join(children, "") + "</xi:include>"
}

// siteOf takes names and texts, in which DIR is their folder. The settings are found through a link to DIR/real/conf.
func siteOf(t *testing.T, files ...string) (site, error) {
	dir := t.TempDir()
	for file := range slices.Chunk(files, 2) {
		path := filepath.Join(dir, "real/conf", file[0])
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(strings.ReplaceAll(file[1], "DIR", dir)), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	if err := os.Symlink("real/conf", filepath.Join(dir, "conf")); err != nil {
		t.Fatal(err)
	}
	return loadSite(flume.System{"flume.conf.dir": filepath.Join(dir, "conf")})
}

func TestIncludes(t *testing.T) {
	fallback := func(elements ...string) string {
		return "<xi:fallback>" + strings.Join(elements, "") + "</xi:fallback>"
	}
	s, err := siteOf(t,
		"core-site.xml", configuration(
			property("order", "before"), include("parts/a.xml", fallback(property("unused", "fallback"))), property("last", "after"),
			include("absent.xml", fallback(include("absent.xml", fallback(property("fallback", "nested"))))), include("absent.xml", fallback()),
			include("../up.xml"), include("DIR/real/absolute.xml"), include("file://DIR/real/as%20uri.xml"),
		),
		"parts/a.xml", configuration(property("order", "included"), property("last", "included"), include("b.xml"), include("parts/c.xml")),
		"parts/b.xml", property("beside", "b"),
		"parts/c.xml", configuration(property("classpath", "c")),
		"../up.xml", property("up", "1"), "../absolute.xml", property("absolute", "2"), "../as uri.xml", property("uri", "3"),
	)
	const want = "map[absolute:2 beside:b classpath:c fallback:nested last:after order:included up:1 uri:3] [] <nil>"
	if got := fmt.Sprint(s.values, s.skipped, err); got != want {
		t.Errorf("got %s", got)
	}
}

func TestWhatCannotBeIncludedIsSkippedAndNamed(t *testing.T) {
	for href, want := range map[string]string{
		"absent.xml": "absent.xml: no such file", "core-site.xml": "includes itself", "cut.xml": "cut.xml: XML syntax error",
		"http://me:secret@conf.test/a.xml": "http://me:xxxxx@conf.test/a.xml is not a local file",
	} {
		s, err := siteOf(t, "core-site.xml", configuration(include(href), property("a", "1")), "cut.xml", "<configuration>")
		if err != nil || s.values["a"] != "1" || len(s.skipped) == 0 || !strings.Contains(s.skipped[0].Error(), want) {
			t.Errorf("%s: got %v, %v", href, s, err)
		}
	}
}

func TestAmpersandInASecretIsNamedAndNotQuoted(t *testing.T) {
	_, err := siteOf(t, "core-site.xml", configuration(property("a", "ab&hunter2=1")))
	if got := fmt.Sprint(err); !strings.Contains(got, "line 1: an & must be") || strings.Contains(got, "hunter2") {
		t.Errorf("got %s", got)
	}
}

func TestLaterPropertiesWinUnlessEmptyOrFinal(t *testing.T) {
	s, err := siteOf(t,
		"core-site.xml", configuration(property("a", "1"), property("b", "1"), `<property name="c" value="1" final="true"/>`,
			"<property><name>d</name><value><![CDATA[1]]></value><final>true</final></property>"),
		"hdfs-site.xml", configuration(property("a", "2"), property("b", ""), property("c", "2"), property("d", "2")))
	if got := fmt.Sprint(s.values, err); got != "map[a:2 b:1 c:1 d:1] <nil>" {
		t.Errorf("got %s", got)
	}
}

func TestUmaskInBothForms(t *testing.T) {
	for text, want := range map[string]string{
		"027": "27 true", "u=rwx,g=rx,o=": "27 true", "a+rx, u=rwx": "22 true", "=rwx,o-w": "7 true", "u=rwz": "0 false", "999": "0 false",
	} {
		if umask, ok := parseUmask(text); fmt.Sprintf("%o %t", umask, ok) != want {
			t.Errorf("%s: got %o %t, want %s", text, umask, ok, want)
		}
	}
}

func TestDeclaredEncodings(t *testing.T) {
	declared := func(encoding, value string) string {
		return `<?xml version="1.0" encoding="` + encoding + `"?>` + configuration(property("a", value))
	}
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(declared("UTF-16", "café"))
	for _, text := range []string{
		declared("ISO-8859-1", "caf\xe9"), declared("windows-1252", "caf\xe9"), declared("GBK", "caf\xa8\xa6"), declared("US-ASCII", "caf&#233;"),
		"\uFEFF" + declared("utf8", "café"), wide,
	} {
		if s, err := siteOf(t, "core-site.xml", text); s.values["a"] != "café" {
			t.Errorf("%q: got %v, %v", text, s.values, err)
		}
	}
	if _, err := siteOf(t, "core-site.xml", declared("runes", "")); err == nil || !strings.Contains(err.Error(), `core-site.xml: xml: opening charset "runes"`) {
		t.Errorf("got %v", err)
	}
}

func FuzzSiteFile(f *testing.F) {
	f.Add([]byte(configuration(property("a", "1"), include("b.xml", "<xi:fallback/>"))))
	f.Add([]byte(`<?xml version="1.0" encoding="ISO-8859-1"?>` + property("a", "caf\xe9")))
	f.Add([]byte("\xff\xfe<\x00a\x00/\x00>\x00"))
	f.Fuzz(func(t *testing.T, text []byte) {
		root, err := parseSiteFile(text)
		if err == nil && (root.XMLName.Local == "" || !utf8.ValidString(root.Value)) {
			t.Errorf("got %+v", root)
		}
	})
}
