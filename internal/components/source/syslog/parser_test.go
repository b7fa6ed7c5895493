package syslog

import (
	"fmt"
	"testing"
	"time"

	"go.uber.org/goleak"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/format/framing"
	"flume-agent/internal/java/charset"
	"flume-agent/internal/testing/expect"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func newTestParser(d dialect, keep string) *parser {
	p := &parser{dialect: d, report: func(string) {}}
	if err := p.keep.UnmarshalText([]byte(keep)); err != nil {
		panic(err)
	}
	return p
}

func parseAll(p *parser, messages ...string) []flume.Event {
	batch := flume.NewBatch(0)
	defer batch.Release()
	for _, m := range messages {
		p.add(batch, framing.Frame{Data: []byte(m)})
	}
	return flumetest.Clone(batch.Events)
}

func TestHeadersOfEachDialect(t *testing.T) {
	const bad = "flume.syslog.status=Invalid"
	for _, c := range []struct{ message, single, multi string }{
		{
			"<165>1 2021-03-04T05:06:07.008Z web1 shop 42 ID7 - paid",
			"{Facility=20, Severity=5, host=web1, priority=165, timestamp=1614834367008, version=1} shop 42 ID7 - paid",
			"{Facility=20, Priority=165, Severity=5, Version=1, host=web1, timestamp=1614834367008} shop 42 ID7 - paid",
		}, {
			"<13>2021-03-04T14:06:07.123456+09:00 2001:db8::1 app: hi\r",
			"{Facility=1, Severity=5, host=2001:db8::1, priority=13, timestamp=1614834367123} app: hi",
			"{Facility=1, Priority=13, Severity=5, host=2001:db8::1, timestamp=1614834367123} app: hi",
		}, {
			"<13>1 2021-03-04T05:06:07Z 2001:db8:: hi",
			"{Facility=1, Severity=5, host=2001:db8::, priority=13, timestamp=1614834367000, version=1} hi",
			"{Facility=1, Priority=13, Severity=5, Version=1, host=2001:db8::, timestamp=1614834367000} hi",
		}, {
			"<13>2021-03-04T05:06:07Z [::1] hi",
			"{Facility=1, Severity=5, host=[::1], priority=13, timestamp=1614834367000} hi",
			"{Facility=1, Priority=13, Severity=5, host=[::1], timestamp=1614834367000} hi",
		}, {
			"<13>2021-03-04T05:06:07Z Net::SMTP: no host",
			"{Facility=1, Severity=5} <13>2021-03-04T05:06:07Z Net::SMTP: no host",
			"{Facility=1, Priority=13, Severity=5, host=Net::SMTP:, timestamp=1614834367000} no host",
		}, {
			"<0>1 2021-03-04T05:06:07.5Z - x",
			"{Facility=0, Severity=0, priority=0, timestamp=1614834367500, version=1} x",
			"{Facility=0, Priority=0, Severity=0, Version=1, host=-, timestamp=1614834367500} x",
		}, {
			"<13>2021-03-04T05:06:07Z app[1]: no host",
			"{Facility=1, Severity=5} <13>2021-03-04T05:06:07Z app[1]: no host",
			"{Facility=1, Priority=13, Severity=5, host=app[1]:, timestamp=1614834367000} no host",
		},
		{"<34>just text", "{Facility=4, Severity=2} <34>just text", "{" + bad + "} <34>just text"},
		{"no priority", "{Facility=0, Severity=0, " + bad + "} no priority", "{" + bad + "} no priority"},
		{"<1234>x", "{Facility=0, Severity=0, " + bad + "} <1234>x", "{" + bad + "} <1234>x"},
	} {
		// Twice, since a repeat takes the short way.
		expect.Equal(t, flumetest.Texts(parseAll(newTestParser(singlePort, ""), c.message, c.message)), c.single, c.single)
		expect.Equal(t, flumetest.Texts(parseAll(newTestParser(multiport, ""), c.message, c.message)), c.multi, c.multi)
	}
}

func TestAnAbsentTimestamp(t *testing.T) {
	const message = "<13>1 - web1 hi"
	expect.Equal(t, flumetest.Texts(parseAll(newTestParser(singlePort, ""), message)),
		"{Facility=1, Severity=5, host=web1, priority=13, version=1} hi")
	p := newTestParser(multiport, "")
	got, _ := parseAll(p, message)[0].Headers.Get("timestamp")
	expect.Equal(t, []string{got}, fmt.Sprint(p.calendar.now.UnixMilli()))
}

func TestKeepFields(t *testing.T) {
	const modern, old = "<13>1 2021-03-04T05:06:07Z web1 hi", "<13>Mar  4 05:06:07 web1 hi"
	for keep, want := range map[string][]string{
		"none":               {"hi", "hi"},
		"TRUE":               {modern, old},
		"hostname, priority": {"<13>web1 hi", "<13>web1 hi"},
		"version timestamp":  {"1 2021-03-04T05:06:07Z hi", "Mar  4 05:06:07 hi"},
	} {
		expect.Equal(t, flumetest.Bodies(parseAll(newTestParser(singlePort, keep), modern, old)), want...)
	}
}

func TestAStampWithoutYearOrZone(t *testing.T) {
	tokyo := time.FixedZone("", 9*60*60)
	for _, c := range []struct{ now, stamp, want string }{
		{"2025-06-15", "Mar  4 05:06:07", "2025-03-04T05:06:07+09:00"},
		{"2025-01-01", "Dec 31 23:59:59", "2024-12-31T23:59:59+09:00"},
		{"2025-12-31", "Jan 1 00:00:01", "2026-01-01T00:00:01+09:00"},
		{"2024-03-01", "Feb 29 12:00:00", "2024-02-29T12:00:00+09:00"},
		{"2025-06-15", "2021-03-04T05:06:07", "2021-03-04T05:06:07+09:00"},
	} {
		now, _ := time.Parse(time.DateOnly, c.now)
		calendar := newCalendar(now, tokyo)
		got, _ := calendar.read([]byte(c.stamp))
		expect.Equal(t, []string{got.Format(time.RFC3339)}, c.want)
	}
}

func TestThePeersHeadersWin(t *testing.T) {
	p := newTestParser(singlePort, "")
	p.setPeer(flume.Headers{{Key: "host", Value: "relay"}})
	expect.Equal(t, flumetest.Texts(parseAll(p, "<13>- web1 hi")), "{Facility=1, Severity=5, host=relay, priority=13} hi")
}

// FuzzParser checks that nothing is lost, and that a message's event does not depend on the one before.
func FuzzParser(f *testing.F) {
	f.Add("<13>Mar  4 05:06:07 web1 a", "<13>Mar  4 05:06:07 web1 b")
	f.Add("<13>1 2021-03-04T05:06:07.1+01:00 h ", "<13>1 - - x")
	f.Fuzz(func(t *testing.T, first, second string) {
		p := newTestParser(singlePort, "priority hostname")
		expect.Equal(t, flumetest.Texts(parseAll(p, first, second)),
			flumetest.Texts(append(parseAll(p, first), parseAll(p, second)...))...)
		expect.Equal(t, flumetest.Bodies(parseAll(newTestParser(multiport, "all"), first+".")), first+".")
	})
}

// burst returns messages whose headers all differ, or are all the same.
func burst(varied bool) (frames []framing.Frame) {
	for i := range 500 {
		if !varied {
			i = 0
		}
		text := fmt.Appendf(nil, "<134>Dec 25 10:00:%02d web%d nginx: %0200d", i%60, i, i)
		frames = append(frames, framing.Frame{Data: text})
	}
	return frames
}

func parseBurst(p *parser, frames []framing.Frame) {
	batch := flume.NewBatch(len(frames))
	for _, frame := range frames {
		p.add(batch, frame)
	}
	batch.Release()
}

func TestParsingAllocatesPerBatch(t *testing.T) {
	p, frames := newTestParser(multiport, "hostname"), burst(true)
	if allocations := testing.AllocsPerRun(20, func() { parseBurst(p, frames) }); allocations > 50 {
		t.Fatalf("%v allocations for %d messages", allocations, len(frames))
	}
}

func BenchmarkParser(b *testing.B) {
	for name, varied := range map[string]bool{"one header": false, "varied headers": true} {
		b.Run(name, func(b *testing.B) {
			p, frames := newTestParser(multiport, "all"), burst(varied)
			p.text.set = new(charset.Charset)
			for b.Loop() {
				parseBurst(p, frames)
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*len(frames)), "ns/event")
		})
	}
}
