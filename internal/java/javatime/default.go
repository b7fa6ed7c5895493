package javatime

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// ZoneSettings is what a JVM takes its default time zone from, in order of precedence.
type ZoneSettings struct {
	// Property is -Duser.timezone, and TZ the environment variable.
	Property, TZ string
	// Etc is the folder of the files localtime and timezone.
	Etc string
}

// HostZoneSettings returns the settings of this process, given its -Duser.timezone.
func HostZoneSettings(property string) ZoneSettings {
	return ZoneSettings{Property: property, TZ: os.Getenv("TZ"), Etc: "/etc"}
}

// ZoneProblem is a setting that does not decide the zone, though its owner would think so.
type ZoneProblem struct {
	Setting string
	Err     error
}

// Zone returns the default time zone. As in Java, a setting that cannot be read never stops the start.
func (s ZoneSettings) Zone() (*time.Location, []ZoneProblem) {
	name := strings.TrimSpace(s.Property)
	if name == "" {
		return s.systemZone()
	}
	zone, err := LoadZone(name)
	if err == nil {
		return zone, nil
	}
	zone, problems := s.systemZone()
	return zone, append(problems, ZoneProblem{"-Duser.timezone", err})
}

func (s ZoneSettings) systemZone() (*time.Location, []ZoneProblem) {
	tz := strings.TrimSpace(s.TZ)
	if tz == "" {
		return s.machineZone()
	}
	zone, err := variableZone(strings.TrimPrefix(tz, ":"))
	if err != nil {
		return time.UTC, []ZoneProblem{{"TZ", err}}
	}
	return zone, nil
}

// variableZone tries Java's names before the C library's forms. So GMT+8 is east of Greenwich, and UTC+8 west.
func variableZone(tz string) (*time.Location, error) {
	if filepath.IsAbs(tz) {
		return fileZone(tz)
	}
	zone, err := LoadZone(strings.TrimPrefix(tz, "posix/"))
	if err == nil {
		return zone, nil
	}
	if zone, ok := posixZone(tz); ok {
		return zone, nil
	}
	return nil, err
}

// machineZone goes by localtime, as current JDKs do. Older ones prefer Debian's timezone file, which is often stale.
func (s ZoneSettings) machineZone() (*time.Location, []ZoneProblem) {
	localtime, timezone := filepath.Join(s.Etc, "localtime"), filepath.Join(s.Etc, "timezone")
	name, _ := os.ReadFile(timezone) // Most systems have no such file.
	named, unnamed := LoadZone(strings.TrimSpace(string(name)))
	zone, err := fileZone(localtime)
	switch {
	case err == nil && unnamed == nil && !sameOffsets(zone, named):
		return zone, []ZoneProblem{{timezone, fmt.Errorf("names %s, which older JDKs use, but %s differs; choose with -Duser.timezone", named, localtime)}}
	case err == nil:
		return zone, nil
	case unnamed == nil:
		return named, nil
	case errors.Is(err, fs.ErrNotExist):
		return time.UTC, nil
	default:
		return time.UTC, []ZoneProblem{{localtime, err}}
	}
}

// sameOffsets reports whether two zones agree now and in the opposite season.
func sameOffsets(a, b *time.Location) bool {
	agree := func(t time.Time) bool { return t.In(a).Format("-0700") == t.In(b).Format("-0700") }
	return agree(time.Now()) && agree(time.Now().AddDate(0, 6, 0))
}

// fileZone reads a zone file. Without the tzdata package there is none, but its path or link still names the zone.
func fileZone(path string) (*time.Location, error) {
	const maxSize = 1 << 20
	file, err := os.Open(path)
	if err != nil {
		if target, notLink := os.Readlink(path); notLink == nil {
			path = target
		}
		if _, name, ok := strings.Cut(path, "zoneinfo/"); ok {
			return LoadZone(strings.TrimPrefix(name, "posix/"))
		}
		return nil, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxSize))
	if err != nil {
		return nil, err
	}
	zone, err := time.LoadLocationFromTZData(path, data)
	if err != nil {
		return nil, fmt.Errorf("%s is not a time zone file", path)
	}
	return zone, nil
}

// posixZone reads a rule such as CST-8 or CET-1CEST,M3.5.0,M10.5.0/3. Go takes one only as the
// footer of a zone file (RFC 8536), and if it is malformed falls back on the file's own zone.
func posixZone(rule string) (*time.Location, bool) {
	const (
		fallback = "?"
		// After the version come 15 unused bytes and 6 counts: of these, 1 zone and 2 bytes of names.
		header = "TZif2" + "\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00" +
			"\x00\x00\x00\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x00" + "\x00\x00\x00\x01" + "\x00\x00\x00\x02"
		block = header + "\x00\x00\x00\x00\x00\x00" + fallback + "\x00"
	)
	zone, err := time.LoadLocationFromTZData(rule, []byte(block+block+"\n"+rule+"\n"))
	if err != nil {
		return nil, false
	}
	name, _ := time.Now().In(zone).Zone()
	return zone, name != fallback
}
