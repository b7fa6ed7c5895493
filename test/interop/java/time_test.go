//go:build interop

package java_test

import (
	"encoding/hex"
	"strconv"
	"strings"
	"testing"
	"time"

	"flume-agent/internal/java/charset"
	"flume-agent/internal/java/javaregex/regextest"
	"flume-agent/internal/java/javatime"
	"flume-agent/test/rig"
)

// Zones whose rules have not changed since Joda-Time 2.9.9 took its copy of them.
const zones = "UTC GMT+8 GMT-05:30 GMT+0545 GMT+530 Asia/Shanghai America/New_York Europe/Berlin Australia/Sydney PST CTT IST"

// randomTime is often near a new year, where week years differ, or on a day when clocks change.
func randomTime(t *testing.T, g regextest.Generator) (time.Time, string) {
	name := g.OneOf(zones)
	zone, err := javatime.LoadZone(name)
	rig.Must(t, err)
	at := time.Date(1995+g.IntN(35), 1, 1, 0, 0, 0, 0, zone)
	within := func(d time.Duration) time.Duration { return time.Duration(g.Int64N(int64(2*d))) - d }
	switch _, change := at.AddDate(0, g.IntN(12), 0).ZoneBounds(); {
	case g.IntN(3) == 0:
		at = at.Add(within(7 * 24 * time.Hour))
	case g.IntN(2) == 0 && !change.IsZero():
		at = change.Add(within(2 * time.Hour))
	default:
		at = at.Add(within(180 * 24 * time.Hour))
	}
	return at, name
}

func TestFormattingTimes(t *testing.T) {
	var e exam
	g := regextest.New(*seed)
	for range 20_000 {
		at, zone := randomTime(t, g)
		pattern := strings.Repeat(g.OneOf("G y Y M L w W D d F E u a H k K h m s S Z X q"), 1+g.IntN(5)) + g.OneOf(`- 'T' '' 'o''clock' 年 ' .z`)
		e.ask(func() (string, error) {
			layout, err := javatime.CompileLayout(pattern)
			if err != nil {
				return "", err
			}
			return layout.Format(at), nil
		}, "format", pattern, zone, strconv.FormatInt(at.UnixMilli(), 10))
	}
	e.mark(t)
}

func TestParsingTimes(t *testing.T) {
	const common = `yyyy-MM-dd HH:mm:ss|yyyy-MM-dd'T'HH:mm:ss.SSSZ|dd/MMM/yyyy:HH:mm:ss Z|yyyyMMddHHmmssSSS|yyMMdd HHmm|MMM d HH:mm:ss|` +
		`EEE, d MMMM yyyy h:mm a|M/d/yy K:m:s a|yyyy-DDD kk|HH:mm|yyyy年MM月dd日|yyyy-MM|yyyy-MM-dd HH:mm:ss,S|G yyyy|`
	var e exam
	g := regextest.New(*seed)
	for _, dialect := range []struct {
		question, patterns string
		compile            func(string) (*javatime.Layout, error)
	}{
		{"parse", common + "yyyy-MM-dd'T'HH:mm:ssXXX|yyyyMMddHHmmXX|YYYY-ww-u|yyyy MM W E|yyyy MM F E|EEE MMM dd HH:mm:ss 'GMT'Z yyyy", javatime.CompileLayout},
		{"joda", common + "YYYY-MM-dd'T'HH:mm:ss.SSSSSSZZ|xxxx-'W'ww-e|yyyy-MM-dd HH:mm:ss.SS", javatime.CompileJoda},
	} {
		for pattern := range strings.SplitSeq(dialect.patterns, "|") {
			layout, err := dialect.compile(pattern)
			rig.Must(t, err)
			for range 500 {
				at, zone := randomTime(t, g)
				text := layout.Format(at)
				if strings.HasPrefix(text, "Feb 29") {
					continue // It has no year, so it is in 1970, and Java rolls it over into March.
				}
				e.parse(dialect.question, layout, zone, text)
				e.parse(dialect.question, layout, zone, strings.ToUpper(text)+g.OneOf("x _"))
			}
		}
	}
	for _, c := range [][3]string{
		{"parse", "EEE MMM dd HH:mm:ss zzz yyyy", "Thu Feb 29 23:59:58 CST 2024"},
		{"parse", "yyyy-MM-dd HH:mm z", "2024-07-01 10:00 PDT"},
		{"parse", "yyyy-MM-dd HH:mm z", "2024-07-01 10:00 GMT-03:30"},
		{"parse", "MMM d yyyy", "feb  9 2024"},
		{"parse", "yyyy-MM-dd HH:mm", "2024-03-10 02:30"},
		{"joda", "yyyy-MM-dd HH:mm z", "2024-07-01 10:00 CST"},
		{"joda", "yyyy-MM-dd HH:mm ZZZ", "2024-07-01 10:00 Europe/Paris"},
		{"joda", "yyyy-MM-dd'T'HH:mmZ", "2024-07-01t10:00Z"},
		{"joda", "yyyy-MM-dd", "2023-02-29"},
		{"joda", "yyyy-MM-dd", "2023-2-9"},
		{"joda", "yyyy-MM-dd HH", "2023-02-09 24"},
	} {
		layout, err := javatime.CompileLayout(c[1])
		if c[0] == "joda" {
			layout, err = javatime.CompileJoda(c[1])
		}
		rig.Must(t, err)
		e.parse(c[0], layout, "Asia/Shanghai", c[2])
		e.parse(c[0], layout, "America/New_York", c[2])
	}
	e.mark(t)
}

func (e *exam) parse(question string, layout *javatime.Layout, zone, text string) {
	e.ask(func() (string, error) {
		location, _ := javatime.LoadZone(zone)
		at, err := layout.Parse(text, location)
		return strconv.FormatInt(at.UnixMilli(), 10), err
	}, question, layout.String(), zone, text)
}

func TestCharsets(t *testing.T) {
	var e exam
	for name := range strings.FieldsSeq(`UTF8 UTF-16 UTF-16LE UnicodeBigUnmarked UTF-32BE ASCII latin1 ISO8859_2 ISO-8859-15
		Cp1251 Cp1252 KOI8_R Cp437 Cp850 GBK MS936 GB2312 GB18030 Big5 SJIS MS932 EUC_JP EUC_KR UTF-9`) {
		const text = "a 北京🌊"
		e.ask(func() (string, error) {
			set, err := charset.Lookup(name)
			return hex.EncodeToString(set.Encode([]byte(text))), err
		}, "encode", name, text)
	}
	e.mark(t)
}
