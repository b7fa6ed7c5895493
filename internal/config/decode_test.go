package config_test

import (
	"fmt"
	"net/netip"
	"reflect"
	"strings"
	"testing"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/config"
)

type options struct {
	Host     string            `key:"host" required:"true" alias:"hostname" old:"server"`
	Port     int               `key:"port" default:"41" min:"1" max:"65535"`
	Wait     time.Duration     `key:"wait" default:"3" unit:"s"`
	Mode     string            `key:"mode" oneof:"Fast Safe"`
	On       *bool             `key:"on"`
	Dirs     []string          `key:"dirs" sep:","`
	Address  netip.Addr        `key:"address"`
	Headers  map[string]string `key:"headers.*"`
	Password flume.Secret      `key:"password"`
	Threads  flume.NoEffect    `key:"threads"`
	Kerberos flume.Unsupported `key:"kerberos" default:"false" help:"it is not built"`
	Roll     struct {
		Size int `key:"size"`
	} `key:"roll"`
}

func decode(keys string) (options, *config.Report) {
	root, report := parse("x." + strings.ReplaceAll(keys, "\n", "\nx."))
	var o options
	root.Sub("x").Decode(&o)
	root.Sub("x").WarnUnknown()
	return o, report
}

func TestDecode(t *testing.T) {
	got, report := decode("hostname=h\nmode=SAFE\non=False\ndirs=a b, c,\naddress=::1\nheaders.a.b=1\npassword=p\nthreads=4\nkerberos=FALSE\nroll.size=9")
	want := options{
		Host: "h", Port: 41, Wait: 3 * time.Second, Mode: "Safe", On: new(false), Dirs: []string{"a b", "c"},
		Address: netip.IPv6Loopback(), Headers: map[string]string{"a.b": "1"}, Password: "p",
	}
	want.Roll.Size = 9
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v", got)
	}
	wantDiagnostic(t, report, "")
}

func TestDecodeNamesMistakes(t *testing.T) {
	for keys, want := range map[string]string{
		"port=1":                    "f1:1: error: x.host: is required and not set",
		"server=h":                  "warning: x.server: is an outdated spelling; write x.host",
		"host=h\nhostname=g":        "f1:2: warning: x.hostname: is ignored, because x.host is set too",
		"host=h\nport=0":            "error: x.port: must be at least 1",
		"host=h\nport=65536":        "error: x.port: must be at most 65535",
		"host=h\nwait=5s":           `error: x.wait: "5s" is not a whole number (the unit is s)`,
		"host=h\nmode=quick":        `"quick" is not one of Fast, Safe`,
		"host=h\non=yes":            `"yes" is not one of true, false`,
		"host=h\nkerberos=true":     "error: x.kerberos: is not supported: it is not built",
		"host=h\nport=80 # the web": "warning: x.port: the # and what follows are ignored here",
		"host=h\nsize=1":            "did you mean x.roll.size?",
		"host=h\nroll.port=1":       "did you mean x.port?",
		"host=h\nprot=1":            "did you mean x.port?",
	} {
		_, report := decode(keys)
		wantDiagnostic(t, report, want)
	}
}

func TestAHintNeedsMoreThanALastWordInCommon(t *testing.T) {
	for key, hinted := range map[string]bool{"serializer.class": false, "partitioner.class": true, "kafka.class": true, "class": true} {
		root, report := parse("x." + key + " = 1")
		root.Sub("x").Read("kafka.producer.partitioner.class", new(string))
		root.Sub("x").WarnUnknown()
		if got := fmt.Sprint(report.Diagnostics()); strings.Contains(got, "did you mean") != hinted {
			t.Error(got)
		}
	}
}

func TestTheSummaryCountsWhatIsPrinted(t *testing.T) {
	root, report := parse("x.port = 0")
	for range 2 {
		if root.Sub("x").Decode(new(options)) {
			t.Fatal("an error that was reported before is still an error")
		}
	}
	if got := report.Summary(); got != "2 errors, 0 warnings" || len(report.Diagnostics()) != 2 {
		t.Fatal(got, report.Diagnostics())
	}
}

func TestNeverAsADurationDoesNotOverflow(t *testing.T) {
	if got, _ := decode("host=h\nwait=9223372036854775807"); got.Wait < 99*365*24*time.Hour {
		t.Fatal(got.Wait)
	}
}

func TestASecretDoesNotPrint(t *testing.T) {
	got, _ := decode("host=h\npassword=hunter2")
	if text := fmt.Sprintf("%v %+v %#v %q", got, got, got, got.Password); strings.Contains(text, "hunter2") {
		t.Fatal(text)
	}
}
