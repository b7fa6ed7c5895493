package container

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"
	"unicode/utf8"
)

const stamp = "2026-12-25T10:00:00.123456789Z"

var lines = map[string]string{
	stamp + " stdout F a b\n":                      `1798192800123 stdout "a b\n"`,
	stamp + " stderr P  a \n":                      `1798192800123 stderr " a "`,
	stamp + " stdout F \n":                         `1798192800123 stdout "\n"`,
	stamp + " stdout F\n":                          `1798192800123 stdout "\n"`,
	stamp + " stdout F cut":                        `1798192800123 stdout "cut\n"`,
	stamp + " stdout P:later:tags a\n":             `1798192800123 stdout "a"`,
	"2026-12-25T10:00:00Z stdout F a\n":            `1798192800000 stdout "a\n"`,
	"2026-12-25T10:00:00.5+01:00 stdout F a\n":     `1798189200500 stdout "a\n"`,
	"2026-12-25T10:00:00.05-00:30 stdout F \xff\n": `1798194600050 stdout "\xff\n"`,

	`{"log":"\"a\" \u003c\\\n","stream":"stderr","time":"` + stamp + "\"}\n":                             `1798192800123 stderr "\"a\" <\\\n"`,
	"{\"log\":\"\xff\"" + `,"stream":"stdout","time":"` + stamp + "\"}\r\n":                              `1798192800123 stdout "\xff"`,
	`{"log":"a","stream":"stdout","time":"` + stamp + "\"}\n":                                            `1798192800123 stdout "a"`,
	`{"log":"a\n","stream":"stdout","attrs":{"time":"x","b":"},\"time\":\""},"time":"` + stamp + "\"}\n": `1798192800123 stdout "a\n"`,
	`{"time": "` + stamp + `", "stream": "stdout", "log": "\ud83c\udf0a\n"}` + "\r\n":                    `1798192800123 stdout "🌊\n"`,

	"":                                       "",
	"plain text\n":                           "",
	stamp + " stdout Failed\n":               "",
	stamp + " stdout no tag\n":               "",
	stamp + " stdin F a\n":                   "",
	stamp + " stdout ":                       "",
	"2026-02-30T10:00:00Z stdout F a\n":      "",
	"2026-12-25T10:00:00 stdout F a\n":       "",
	"2026-12-25T10:00:00.Z stdout F a\n":     "",
	`{"log":"a\n","stream":"stdout"}` + "\n": "",
	`{"msg":"log","stream":"stdout","time":"` + stamp + "\"}\n":             "",
	`{"log":"torn{"log":"a\n","stream":"stdout","time":"` + stamp + "\"}\n": "",
}

func describe(l *Line) string {
	if l == nil {
		return ""
	}
	return fmt.Sprintf("%d %s %q", l.Time, l.Stream, l.Text)
}

func TestParse(t *testing.T) {
	var p Parser
	for line, want := range lines {
		if got := describe(p.Parse([]byte(line))); got != want {
			t.Errorf("%q is %s, want %s", line, got, want)
		}
	}
}

// FuzzParse checks that no line depends on the one before, and that Docker's lines mean what they do to encoding/json.
func FuzzParse(f *testing.F) {
	for line := range lines {
		f.Add([]byte(stamp+" stdout F a\n"), []byte(line))
	}
	f.Fuzz(func(t *testing.T, before, line []byte) {
		var used, fresh Parser
		used.Parse(before)
		original := bytes.Clone(line)
		got := describe(used.Parse(line))
		if want := describe(fresh.Parse(line)); got != want || !bytes.Equal(line, original) {
			t.Fatalf("%q is %s after %q, and else %s", original, got, before, want)
		}
		if json.Valid(line) && utf8.Valid(line) && !bytes.Contains(line, []byte(`"attrs"`)) {
			if want := describe(fresh.anyJSON(line)); got != want {
				t.Fatalf("%q is %s, and as JSON %s", line, got, want)
			}
		}
	})
}

// FuzzRoundTrip checks that what a runtime writes is read back.
func FuzzRoundTrip(f *testing.F) {
	f.Add("a \"b\" <\\>\u2028", int64(1798192800123456789), int16(60), true)
	f.Fuzz(func(t *testing.T, text string, nanos int64, zoneMinutes int16, partial bool) {
		text = strings.ReplaceAll(strings.ToValidUTF8(text, "?"), "\n", " ")
		at := time.Unix(0, nanos).In(time.FixedZone("", int(zoneMinutes)%(24*60)*60))
		cri := fmt.Sprintf("%s stderr P %s\n", at.Format(time.RFC3339Nano), text)
		if !partial {
			cri, text = strings.Replace(cri, " P ", " F ", 1), text+"\n"
		}
		quoted, _ := json.Marshal(text)
		docker := fmt.Sprintf(`{"log":%s,"stream":"stderr","time":%q}`+"\n", quoted, at.Format(time.RFC3339Nano))
		var p Parser
		for _, line := range []string{cri, docker} {
			if got, want := describe(p.Parse([]byte(line))), describe(&Line{at.UnixMilli(), Stderr, []byte(text)}); got != want {
				t.Fatalf("%q is %s, want %s", line, got, want)
			}
		}
	})
}

func TestNames(t *testing.T) {
	id := strings.Repeat("a", 64)
	web := Name{"shop", "web-5d9", "my-db"}
	for path, want := range map[string]Name{
		"/var/log/containers/web-5d9_shop_my-db-" + id + ".log":               web,
		"/host/links/web-5d9_shop_my-db-" + id + ".log.1":                     web,
		"/var/log/pods/shop_web-5d9_0c1f-77/my-db/0.log":                      web,
		"/mnt/shop_web-5d9_0c1f/my-db/12.log.20261225-100000.gz":              web,
		"/var/log/containers/a.log.b_shop_api-" + id + ".log":                 {"shop", "a.log.b", "api"},
		"/var/log/containers/" + strings.Repeat("p", 240) + "_shop_my-db.log": {},
		"/var/log/pods/shop_web-5d9_0c1f/my-db/app.log":                       {},
		"/var/lib/docker/containers/" + id + "/" + id + "-json.log":           {},
		"/var/log/a_b_c.log": {},
		"":                   {},
	} {
		if got, ok := NameOf(path); ok != (want != Name{}) || ok && got != want {
			t.Errorf("%s is of %v, %t", path, got, ok)
		}
	}
}

func TestRootOf(t *testing.T) {
	for path, want := range map[string]bool{"/root/shop_web_1/api/0.log": true, "/root/1a/1a-json.log.1": true, "/root/app/0.log": false} {
		if root, ok := RootOf(path); ok != want || ok && root != "/root" {
			t.Errorf("%s is below %s, %t", path, root, ok)
		}
	}
}
