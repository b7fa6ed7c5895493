package escape

import (
	"context"
	"errors"
	"net/netip"
	"os"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	_ "time/tzdata"

	"flume-agent/flume"
)

func compile(t testing.TB, pattern string, clock Clock) *Template {
	t.Helper()
	template, err := Compile(pattern)
	if err != nil {
		t.Fatal(err)
	}
	template.Clock = clock
	return template
}

func at(text string) flume.Headers {
	moment, _ := time.Parse(time.RFC3339, text)
	return flume.Headers{{Key: "timestamp", Value: strconv.FormatInt(moment.UnixMilli(), 10)}}
}

func TestExpand(t *testing.T) {
	utc, kathmandu := Clock{Zone: time.UTC}, time.FixedZone("", (5*60+45)*60)
	berlin, _ := time.LoadLocation("Europe/Berlin")
	leap := at("2024-02-09T15:07:08.123Z")
	for _, c := range []struct {
		pattern string
		clock   Clock
		headers flume.Headers
		want    string
	}{
		{"%Y %y %m %n %d %e %j %D", utc, leap, "2024 24 02 2 09 9 040 02/09/24"},
		{"%H %k %I %l %M %S %p %z", utc, leap, "15 15 03 3 07 08 PM +0000"},
		{"%H %k %I %l %p", utc, at("2024-02-09T00:07:08Z"), "00 0 12 12 AM"},
		{"%a %A %b %B|%c", utc, leap, "Fri Friday Feb February|Fri Feb 9 15:07:08 2024"},
		{"%s %t", Clock{Zone: time.UTC, RoundUnit: time.Second, RoundValue: 5}, leap, "1707491225 1707491228123"},
		{"%H%M%S %z", Clock{Zone: kathmandu, RoundUnit: time.Minute, RoundValue: 10}, leap, "205000 +0545"},
		{"%H%M%S", Clock{Zone: kathmandu, RoundUnit: time.Hour, RoundValue: 1}, leap, "200000"},
		{"%H%M %z", Clock{Zone: berlin, RoundUnit: time.Hour, RoundValue: 6}, at("2024-03-31T03:30:00Z"), "0000 +0100"},
		{"%H%M %z", Clock{Zone: berlin, RoundUnit: time.Minute, RoundValue: 30}, at("2024-10-27T00:40:00Z"), "0230 +0200"},
		{"%Y %S", utc, at("1969-12-31T23:59:59.5Z"), "1969 59"},
		{"%{a.b-c}/%{missing}/$1", utc, flume.Headers{{Key: "a.b-c", Value: `%Y$1\`}}, `%Y$1\//$1`},
		{"100%% %%Y %{} %{a b} %-d %q 5%", utc, nil, "100% %Y %{} %{a b} %-d  5%"},
	} {
		if got, err := compile(t, c.pattern, c.clock).Expand(c.headers); got != c.want || err != nil {
			t.Errorf("%s: got %q, %v; want %q", c.pattern, got, err, c.want)
		}
	}
}

func TestTimestampMustBeUsable(t *testing.T) {
	for _, headers := range []flume.Headers{nil, {{Key: "timestamp"}}, {{Key: "timestamp", Value: "2024-02-09"}}} {
		if _, err := compile(t, "%Y", Clock{}).Expand(headers); !errors.Is(err, ErrTimestamp) {
			t.Errorf("%v: got %v", headers, err)
		}
	}
	synctest.Test(t, func(t *testing.T) {
		if got, err := compile(t, "%t", Clock{UseNow: true}).Expand(nil); got != "946684800000" {
			t.Errorf("got %q, %v", got, err)
		}
	})
}

type fakeDNS struct{ down bool }

func (d *fakeDNS) LookupNetIP(context.Context, string, string) ([]netip.Addr, error) {
	if d.down {
		return nil, errors.New("no answer")
	}
	return []netip.Addr{netip.MustParseAddr("192.0.2.7")}, nil
}

func (*fakeDNS) LookupAddr(context.Context, string) ([]string, error) {
	return []string{"web.example."}, nil
}

func TestHostEscapes(t *testing.T) {
	dns, usual := &fakeDNS{down: true}, resolver
	resolver = dns
	defer func() { resolver = usual }()
	template := compile(t, "%[localhost] %[ip] %[FQDN]", Clock{})
	if _, err := template.Expand(nil); err == nil || errors.Is(err, ErrTimestamp) {
		t.Errorf("without DNS: got %v", err)
	}
	dns.down = false
	name, _ := os.Hostname()
	if got, err := template.Expand(nil); got != name+" 192.0.2.7 web.example" {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := Compile("%[host]"); err == nil {
		t.Error("%[host] was accepted")
	}
}

func TestAlternatingResultsDoNotAllocate(t *testing.T) {
	template := compile(t, "/logs/%Y%m%d/%H", Clock{})
	one, other := at("2024-02-09T15:07:08Z"), at("2025-02-09T15:07:08Z")
	if n := testing.AllocsPerRun(100, func() { _, _ = template.Expand(one); _, _ = template.Expand(other) }); n > 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestWhatIsRememberedHoldsAcrossChangesOfTheClocks(t *testing.T) {
	for name, change := range map[string]string{
		"Europe/Berlin": "2024-10-27T01:00:00Z", "Australia/Lord_Howe": "2024-04-06T15:00:00Z",
		"America/St_Johns": "2006-10-29T02:31:00Z", "Africa/Monrovia": "1972-01-07T00:44:30Z", "America/Lima": "1970-01-01T03:00:00Z",
	} {
		zone, err := time.LoadLocation(name)
		if err != nil {
			t.Fatal(err)
		}
		middle, _ := Timestamp(at(change))
		for _, rounding := range []time.Duration{0, time.Second, time.Minute, time.Hour} {
			for _, letter := range timeLetters {
				used := compile(t, "%"+string(letter), Clock{Zone: zone, RoundUnit: rounding, RoundValue: 7})
				for millis := middle - 2*3600_000; millis < middle+2*3600_000; millis += 28_700 {
					got, _ := used.Expand(flume.Headers{{Key: "timestamp", Value: strconv.FormatInt(millis, 10)}})
					if want := used.build(millis); got != want {
						t.Fatalf("%s in %s at %d, rounded by %v: got %q, want %q", used, name, millis, rounding, got, want)
					}
				}
			}
		}
	}
}

// FuzzMemory checks that what a template remembers never changes a result.
func FuzzMemory(f *testing.F) {
	f.Add("%{h}/%S", "a", "b", int64(1000), int64(1999))
	f.Add("%t", "", "", int64(1000), int64(1001))
	f.Add("%S", "", "", int64(-1), int64(1))
	f.Add("%S", "", "", int64(1), int64(-1))
	f.Fuzz(func(t *testing.T, pattern, first, second string, earlier, later int64) {
		if strings.Contains(pattern, "%[") {
			return
		}
		headers := func(value string, millis int64) flume.Headers {
			return flume.Headers{{Key: "h", Value: value}, {Key: "timestamp", Value: strconv.FormatInt(millis, 10)}}
		}
		used := compile(t, pattern, Clock{})
		_, _ = used.Expand(headers(first, earlier))
		got, _ := used.Expand(headers(second, later))
		if want, _ := compile(t, pattern, Clock{}).Expand(headers(second, later)); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}
