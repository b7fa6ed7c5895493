package logging

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"flume-agent/internal/observe/secret"
)

func TestThrottleCountsWhatItHoldsBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		core, logs := observer.New(zap.InfoLevel)
		log := Throttle(zap.New(core))
		for range 100 {
			log.Warn("again")
			log.Info("never limited")
		}
		log.Warn("another")
		time.Sleep(interval)
		log.Warn("again")
		again := logs.FilterMessage("again").All()
		if len(again) != burst+1 || again[burst].ContextMap()["suppressed"] != int64(100-burst) || logs.Len() != burst+102 {
			t.Fatal(logs.Len(), again)
		}
	})
}

func TestSecretsAreHiddenAlsoWhenQuoted(t *testing.T) {
	var out strings.Builder
	log, err := New(Options{Level: "INFO", Format: "json"}, &out)
	if err != nil {
		t.Fatal(err)
	}
	log.Hide(secret.List{`pa"ss\word`})
	log.Info("login", zap.String("url", `db://u:pa"ss\word@h`))
	log.Close()
	var line struct{ URL string }
	if err := json.Unmarshal([]byte(out.String()), &line); err != nil || line.URL != "db://u:[secret]@h" {
		t.Fatal(err, out.String())
	}
}

func TestReopenFollowsARotation(t *testing.T) {
	path := filepath.Join(t.TempDir(), "agent.log")
	log, err := New(Options{Level: "warn", Format: "console", File: path}, nil)
	if err != nil {
		t.Fatal(err)
	}
	log.Warn("before")
	if os.Rename(path, path+".1") != nil || log.Reopen() != nil {
		t.Fatal("cannot rotate")
	}
	log.Info("below the level")
	log.Warn("after")
	log.Close()
	if text, _ := os.ReadFile(path); !strings.HasSuffix(string(text), " WARN after\n") || strings.Count(string(text), "\n") != 1 {
		t.Fatal(string(text))
	}
}

func TestPrintable(t *testing.T) {
	if got := Printable([]byte("北京 a\nb\x1b[2J\xff\u202e")); got != "北京 a.b.[2J.." {
		t.Fatal(got)
	}
}
