package journald

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/testing/expect"
)

// frame returns the batches of a sample in the export format.
func frame(t *testing.T, keys, export string) (batches [][]flume.Event, rig *flumetest.Rig, err error) {
	path := filepath.Join(t.TempDir(), "sample")
	expect.NoError(t, os.WriteFile(path, []byte(export), 0o600))
	rig = flumetest.NewRig(t, keys)
	err = flumetest.Build(t, rig, *Spec.Framing)(t.Context(), flume.Sample{File: path}, func(b *flume.Batch) error {
		batches = append(batches, flumetest.Clone(b.Events))
		return nil
	})
	return batches, rig, err
}

func TestEvents(t *testing.T) {
	batches, rig, err := frame(t, "maxEventSize = 5",
		"__REALTIME_TIMESTAMP=1700000000123456\n_HOSTNAME=web1\n_SYSTEMD_UNIT=a.service\nPRIORITY=3\nSYSLOG_IDENTIFIER=a\nMESSAGE=one\n\n"+
			"__CURSOR=torn\n__CURSOR=2\n_HOSTNAME=web2\n\nMESSAGE=too long\n\n")
	expect.NoError(t, err)
	expect.Equal(t, flumetest.Texts(batches[0]), flumetest.Texts([]flume.Event{
		flumetest.Event("one", "timestamp", "1700000000123", "host", "web1", "unit", "a.service", "priority", "3", "identifier", "a"),
		flumetest.Event("", "host", "web2"),
		flumetest.Event("too l"),
	})...)
	expect.Equal(t, rig.Losses(), flume.Loss{Reason: flume.Damaged, Events: 1}, flume.Loss{Reason: flume.TooLarge, Bytes: 3})
}

func TestBatchesAreBounded(t *testing.T) {
	batches, _, err := frame(t, "batchSize = 3", strings.Repeat("MESSAGE="+strings.Repeat("x", batchBytes/2)+"\n\n", 2)+strings.Repeat("MESSAGE=\n\n", 4))
	expect.NoError(t, err)
	expect.Equal(t, []int{len(batches[0]), len(batches[1]), len(batches[2])}, 2, 3, 1)
}

func TestAMixOfMachinesDrawsAWarning(t *testing.T) {
	for boots, want := range map[string]int{"aabbcc": 0, "abba": 1} {
		var export strings.Builder
		for _, boot := range boots {
			export.WriteString("__CURSOR=s=1;b=" + string(boot) + "\n\n")
		}
		_, rig, err := frame(t, "", export.String())
		expect.NoError(t, err)
		if got := rig.Logs.FilterMessageSnippet("several machines").Len(); got != want {
			t.Errorf("boots %s: %d warnings, want %d", boots, got, want)
		}
	}
}

func TestASampleInAnotherFormatIsRefused(t *testing.T) {
	_, _, err := frame(t, "", "Dec 29 10:00:00 web1 app: hello\n")
	expect.Error(t, err, "journalctl -o export")
}

func TestFilters(t *testing.T) {
	export := strings.ReplaceAll(`MESSAGE=app _SYSTEMD_UNIT=app.service _SYSTEMD_SLICE=shop.slice PRIORITY=6
MESSAGE=about _SYSTEMD_UNIT=init.scope _PID=1 UNIT=app.service PRIORITY=3
MESSAGE=escaped _SYSTEMD_UNIT=a\x2db.mount PRIORITY=4
MESSAGE=dotted _SYSTEMD_UNIT=php8.2-fpm.service PRIORITY=10
MESSAGE=own _SYSTEMD_UNIT=flume-agent.service PRIORITY=0
MESSAGE=bare
`, "\n", "\n\n")
	for keys, want := range map[string]string{
		"":                                "app about escaped dotted bare",
		"excludeUnits = none":             "app about escaped dotted own bare",
		"excludeUnits = app *.mount":      "dotted own bare",
		"units =":                         "app about escaped dotted bare",
		"units = app":                     "app about",
		"units = init.scope, php8.2-fpm":  "about dotted",
		"units = *":                       "app about escaped dotted",
		"units = shop.slice":              "app",
		`units = a\\x2db.mount`:           "escaped",
		"priority = WARNING":              "about escaped",
		"priority = 3\nunits = a*":        "about",
		"units = --since=tomorrow $(app)": "",
	} {
		batches, _, err := frame(t, keys, strings.ReplaceAll(export, " ", "\n"))
		expect.NoError(t, err)
		if got := strings.Join(flumetest.Bodies(batches[0]), " "); got != want {
			t.Errorf("%q chooses %q, want %q", keys, got, want)
		}
	}
}

func TestMistakesInFilters(t *testing.T) {
	for keys, want := range map[string]string{
		"priority = 8":        "is not one of emerg, alert",
		"units = app[":        "is not the name of a unit",
		`units = "app"`:       "is not the name of a unit",
		"units = flume-agent": "is left out by excludeUnits",
	} {
		if got := flumetest.Diagnose(flumetest.NewRig(t, keys), Spec); !strings.Contains(got, want) {
			t.Errorf("%s gives %q, want %q", keys, got, want)
		}
	}
}
