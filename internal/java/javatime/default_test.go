package javatime_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"flume-agent/internal/java/javatime"
	"flume-agent/internal/testing/expect"
)

// describeZone gives the offsets in January and July, and then any problems.
func describeZone(s javatime.ZoneSettings) string {
	zone, problems := s.Zone()
	offset := func(month time.Month) string { return time.Date(2024, month, 15, 0, 0, 0, 0, zone).Format("-0700") }
	parts := []string{offset(time.January), offset(time.July)}
	for _, p := range problems {
		parts = append(parts, fmt.Sprintf("%s: %v", strings.TrimPrefix(p.Setting, s.Etc+"/"), p.Err))
	}
	return strings.Join(parts, " ")
}

func wantZone(t *testing.T, s javatime.ZoneSettings, want string) {
	t.Helper()
	if got := describeZone(s); !strings.HasPrefix(got, want) || strings.Count(want, " ") == 1 && got != want {
		t.Errorf("%+v\n got %s\nwant %s", s, got, want)
	}
}

// zoneFile is a version 1 zone file that is always 3 hours east.
var zoneFile = "TZif" + strings.Repeat("\x00", 35) + "\x01\x00\x00\x00\x04" + "\x00\x00\x2a\x30\x00\x00MSK\x00"

func TestTheDefaultZone(t *testing.T) {
	file := filepath.Join(t.TempDir(), "zone")
	expect.NoError(t, os.WriteFile(file, []byte(zoneFile), 0o600))
	for _, c := range [][3]string{
		{"", "", "+0000 +0000"},
		{"Asia/Shanghai", "Asia/Tokyo", "+0800 +0800"},
		{"GMT+8", "Nowhere", "+0800 +0800"},
		{"Asia/Beijing", "Asia/Tokyo", `+0900 +0900 -Duser.timezone: unknown time zone "Asia/Beijing"`},
		{"", "CST-8", "+0800 +0800"},
		{"", "CST-8\r", "+0800 +0800"},
		{"", "GMT+8", "+0800 +0800"},
		{"", "UTC+8", "-0800 -0800"},
		{"", "<+0530>-5:30", "+0530 +0530"},
		{"", "PST", "-0800 -0700"},
		{"", ":posix/Europe/Berlin", "+0100 +0200"},
		{"", "CET-1CEST,M3.5.0,M10.5.0/3", "+0100 +0200"},
		{"", ":" + file, "+0300 +0300"},
		{"", "/absent/zoneinfo/Asia/Tokyo", "+0900 +0900"},
		{"", "/absent/zone", "+0000 +0000 TZ: open /absent/zone"},
		{"", "Asia/Beijing", `+0000 +0000 TZ: unknown time zone "Asia/Beijing"`},
		{"", "+08:00", "+0000 +0000 TZ: unknown time zone"},
	} {
		wantZone(t, javatime.ZoneSettings{Property: c[0], TZ: c[1], Etc: t.TempDir()}, c[2])
	}
}

func TestTheMachinesZone(t *testing.T) {
	for _, c := range []struct{ localtime, link, timezone, want string }{
		{localtime: zoneFile, want: "+0300 +0300"},
		{localtime: zoneFile, timezone: "Etc/GMT-3\n", want: "+0300 +0300"},
		{localtime: zoneFile, timezone: "Asia/Shanghai\n", want: "+0300 +0300 timezone: names Asia/Shanghai, which older JDKs use"},
		{timezone: "Asia/Shanghai\r\n", want: "+0800 +0800"},
		{link: "../absent/zoneinfo/Asia/Tokyo", want: "+0900 +0900"},
		{link: "../absent/zoneinfo/Asia/Beijing", want: "+0000 +0000 localtime: unknown time zone"},
		{localtime: "Asia/Shanghai\n", want: "+0000 +0000 localtime: "},
	} {
		etc := t.TempDir()
		for name, text := range map[string]string{"localtime": c.localtime, "timezone": c.timezone} {
			if text != "" {
				expect.NoError(t, os.WriteFile(filepath.Join(etc, name), []byte(text), 0o600))
			}
		}
		if c.link != "" {
			expect.NoError(t, os.Symlink(c.link, filepath.Join(etc, "localtime")))
		}
		wantZone(t, javatime.ZoneSettings{Etc: etc}, c.want)
	}
}
