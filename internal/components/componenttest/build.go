// Package componenttest builds and drives single components in tests.
package componenttest

import (
	"context"
	"strings"
	"testing"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"flume-agent/internal/components"
	"flume-agent/internal/config"
	"flume-agent/internal/metrics"
)

// Rig is the surroundings of one component. Its Env may be changed before Build.
type Rig struct {
	*components.Env
	Report *config.Report
	Logs   *observer.ObservedLogs
}

// NewRig takes the component's keys without their prefix, one to a line, as in a properties file.
func NewRig(t testing.TB, keys string) *Rig {
	t.Helper()
	var text strings.Builder
	for line := range strings.Lines(keys) {
		if line = strings.TrimSpace(line); line != "" {
			text.WriteString("x." + line + "\n")
		}
	}
	report := config.NewReport()
	properties := config.Parse([]config.Document{{Name: "test.conf", Text: []byte(text.String())}}, report)
	core, logs := observer.New(zap.DebugLevel)
	return &Rig{Report: report, Logs: logs, Env: &components.Env{
		Agent: "a1", Name: "x", Config: properties.Section("x", report),
		System: config.System{"user.home": t.TempDir()},
		Log:    zap.New(core), Metrics: metrics.NewSet(), Catalog: &components.Catalog{},
		Fed: true, Drained: true,
	}}
}

// Diagnose builds spec, and returns the warnings and errors as check would print them.
func Diagnose[T any](rig *Rig, spec components.Spec[T]) string {
	spec.Build(rig.Env)
	rig.Config.WarnUnknown()
	var text strings.Builder
	for _, d := range rig.Report.Diagnostics() {
		if d.Severity != config.Note {
			text.WriteString(d.String() + "\n")
		}
	}
	return text.String()
}

// Build builds spec, and fails the test on an error or an unknown key.
func Build[T any](t testing.TB, rig *Rig, spec components.Spec[T]) T {
	t.Helper()
	component, ok := spec.Build(rig.Env)
	warnings := rig.Report.Count(config.Warning)
	rig.Config.WarnUnknown()
	if !ok || rig.Report.Count(config.Warning) > warnings {
		t.Fatalf("building %s: %v", spec.Name, rig.Report.Diagnostics())
	}
	return component
}

// Open builds and opens spec, and closes it when the test ends.
func Open[T components.Lifecycle](t testing.TB, rig *Rig, spec components.Spec[T]) T {
	t.Helper()
	component := Build(t, rig, spec)
	if err := component.Open(context.Background()); err != nil {
		t.Fatalf("opening %s: %v", spec.Name, err)
	}
	t.Cleanup(func() {
		if err := component.Close(); err != nil {
			t.Errorf("closing %s: %v", spec.Name, err)
		}
	})
	return component
}
