package javatime_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"flume-agent/internal/java/javatime"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func TestFormat(t *testing.T) {
	at := time.Date(2024, 12, 29, 0, 5, 9, 42e6, must(javatime.LoadZone("GMT+5:30")))
	for pattern, want := range map[string]string{
		"yyyy-MM-dd'T'HH:mm:ss.SSSXXX": "2024-12-29T00:05:09.042+05:30",
		"yy M MMM MMMM E EEEE u D G":   "24 12 Dec December Sun Sunday 7 364 AD",
		"H k K h a S Z X z":            "0 24 0 12 AM 42 +0530 +05 GMT+05:30",
		"YYYY w W F":                   "2025 1 5 5",
		"h 'o''clock', ''yy年":          "12 o'clock, '24年",
	} {
		if got := must(javatime.CompileLayout(pattern)).Format(at); got != want {
			t.Errorf("%s gives %q, want %q", pattern, got, want)
		}
	}
}

func TestParse(t *testing.T) {
	simple, joda := javatime.CompileLayout, javatime.CompileJoda
	const refused = ""
	for _, c := range []struct {
		compile             func(string) (*javatime.Layout, error)
		pattern, text, want string
	}{
		{simple, "yyyyMMddHHmmssSSS", "20240229235958123", "2024-03-01T04:59:58.123Z"},
		{simple, "dd/MMM/yyyy:HH:mm:ss Z", "10/oct/2000:13:55:36 -0700", "2000-10-10T20:55:36Z"},
		{simple, "EEE MMM d h:mm a z yyyy", "Thu Feb  1 12:30 AM GMT+8:00 2024", "2024-01-31T16:30:00Z"},
		{simple, "yyyy-MM-dd HH:mm:ss.SSSSSSX", "2024-01-01 00:00:00.001999Z", "2024-01-01T00:00:00.001Z"},
		{simple, "YYYY-MM-dd", "2024-06-15 and more", "2024-06-15T04:00:00Z"},
		{simple, "YYYY-ww-u", "2025-01-7", "2024-12-29T05:00:00Z"},
		{simple, "yyyy-MM-dd HH:mm", "2024-03-10 02:30", "2024-03-10T07:30:00Z"},
		{simple, "yyyy-MM-dd HH:mm", "2024-11-03 01:30", "2024-11-03T06:30:00Z"},
		{joda, "yyyy-MM-dd HH:mm", "2024-11-03 01:30", "2024-11-03T05:30:00Z"},
		{simple, "ss.SSS", "01.5", "1970-01-01T05:00:01.005Z"},
		{joda, "ss.SSS", "01.5", "1970-01-01T05:00:01.5Z"},
		{joda, "MMM d HH:mm:ssZZ", "Feb 29 10:00:00+01:00", "2000-02-29T09:00:00Z"},
		{joda, "xxxx-'W'ww-e ZZZ", "2020-W53-5 Asia/Tokyo", "2020-12-31T15:00:00Z"},
		{joda, "yyyy-DDD z", "2024-200 CST", "2024-07-18T05:00:00Z"},
		{joda, "yyyy-MM-dd", "2024-06-15 and more", refused},
		{simple, "yyyy-MM-dd", "2023-02-29", refused},
		{simple, "yyyy-MM-dd", "2023-13-01", refused},
		{simple, "yyyy-MM-dd", "99999999999999999999999-01-01", refused},
		{simple, "HH:mm z", "10:00 XYZ", refused},
	} {
		got := refused
		at, err := must(c.compile(c.pattern)).Parse(c.text, must(javatime.LoadZone("America/New_York")))
		if err == nil {
			got = at.UTC().Format(time.RFC3339Nano)
		}
		if got != c.want {
			t.Errorf("%q by %s gives %q (%v), want %q", c.text, c.pattern, got, err, c.want)
		}
	}
}

func TestTwoDigitYearsAreNearThePresent(t *testing.T) {
	for _, want := range []int{time.Now().Year() - 70, time.Now().Year() + 10} {
		if got := must(must(javatime.CompileLayout("yy")).Parse(fmt.Sprintf("%02d", want%100), time.UTC)).Year(); got != want {
			t.Errorf("got %d, want %d", got, want)
		}
	}
}

func TestBadPatterns(t *testing.T) {
	for pattern, want := range map[string]string{"yyyy-MM-ddTHH": "T is not a field", "'open": "not closed", "XXXX": "too long", "zzzz": "not supported"} {
		if err := new(javatime.Layout).UnmarshalText([]byte(pattern)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", pattern, err, want)
		}
	}
}

func TestZones(t *testing.T) {
	for name, want := range map[string]string{
		"GMT+8": "+0800", "GMT+08:00": "+0800", "GMT-530": "-0530", "GMT+0545": "+0545", "GMT": "+0000", "UTC": "+0000",
		"Etc/GMT+8": "-0800", "CTT": "+0800", "PST": "-0700", "EST": "-0500", "Europe/Berlin": "+0200",
	} {
		var zone javatime.Zone
		err := zone.UnmarshalText([]byte(name))
		if got := time.Date(2024, 7, 1, 0, 0, 0, 0, zone.Location()).Format("-0700"); err != nil || got != want {
			t.Errorf("%s is %s (%v), want %s", name, got, err, want)
		}
	}
	for _, name := range []string{"", "Local", "UTC+8", "GMT+24", "GMT+8:0", "GMT+8x", "Asia/Beijing", "../zoneinfo/UTC"} {
		if _, err := javatime.LoadZone(name); err == nil {
			t.Errorf("%q was accepted", name)
		}
	}
	if (javatime.Zone{}).Location() != time.Local {
		t.Error("an unset zone must be the local one")
	}
}

func FuzzParse(f *testing.F) {
	f.Add("EEE, d MMM yyyy hh:mm:ss.SSS a z", "Thu, 29 Feb 2024 11:59:58.123 PM GMT+8", false)
	f.Add("xxxx-'W'ww-e ZZZ", "2020-W53-5 Asia/Tokyo", true)
	f.Fuzz(func(t *testing.T, pattern, text string, joda bool) {
		compile := javatime.CompileLayout
		if joda {
			compile = javatime.CompileJoda
		}
		layout, err := compile(pattern)
		if err != nil {
			return
		}
		if at, err := layout.Parse(text, time.UTC); err == nil && (at.Year() < -1 || at.Year() > 10_000) {
			t.Errorf("%q by %q gives %v", text, pattern, at)
		}
		layout.Format(time.Unix(1e9, 0))
	})
}
