// Package flumetest builds and drives single components in tests, and holds
// the conformance suites that every type passes.
package flumetest

import (
	"context"
	"slices"
	"strings"
	"testing"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"flume-agent/flume"
	"flume-agent/internal/config"
	"flume-agent/internal/config/registry"
	"flume-agent/internal/observe/metrics"
)

// Rig is the surroundings of one component. Its Env and Types may be changed
// before Build, and an Env.Crash fails the test unless it is replaced.
type Rig struct {
	*flume.Env
	// Types holds the serializers that a sink's keys may name. It starts with one
	// named text, which has no keys and writes each body as a line.
	Types []flume.Type
	Logs  *observer.ObservedLogs

	keys    config.Section
	report  *config.Report
	metrics *metrics.Set
}

// NewRig takes the component's keys without their prefix, one to a line, as in a properties file.
func NewRig(t testing.TB, keys string) *Rig {
	t.Helper()
	var text strings.Builder
	for line := range strings.Lines(keys) {
		line = strings.TrimSpace(line)
		if line != "" {
			text.WriteString("x." + line + "\n")
		}
	}
	core, logs := observer.New(zap.DebugLevel)
	r := &Rig{Types: []flume.Type{plainText}, Logs: logs, report: config.NewReport(), metrics: metrics.NewSet()}
	r.keys = config.Parse([]config.Document{{Name: "test.conf", Text: []byte(text.String())}}, r.report).Section("x", r.report)
	r.Env = &flume.Env{
		Agent: "a1", Name: "x", Config: r.keys.View(), System: flume.System{"user.home": t.TempDir()},
		Log: zap.New(core), Metrics: r.metrics, Cursors: new(Cursors),
		Crash: func(err error) { t.Errorf("the component crashed: %v", err) },
	}
	return r
}

// Points returns a metric's values by their labels, joined with colons.
func (r *Rig) Points(name string) map[string]float64 {
	values := map[string]float64{}
	for _, metric := range r.metrics.All() {
		if metric.Name == name {
			for _, point := range metric.Read() {
				values[strings.Join(point.Labels, ":")] = point.Value
			}
		}
	}
	return values
}

// Losses returns the totals of what the component has lost, in order of reason.
func (r *Rig) Losses() []flume.Loss { return r.metrics.Losses() }

// Err returns the errors that were reported to Config, as one, or nil.
func (r *Rig) Err() error { return r.report.Err() }

// LastError returns the error that the status page would show, or "".
func (r *Rig) LastError() string {
	if fault := r.metrics.LastFault(); fault != nil {
		return fault.Message
	}
	return ""
}

// Findings returns the notes, warnings and errors so far, as check would print them.
func (r *Rig) Findings() string { return r.findings(config.Note) }

func (r *Rig) findings(least config.Severity) string {
	var text strings.Builder
	for _, d := range slices.DeleteFunc(r.report.Diagnostics(), func(d config.Diagnostic) bool { return d.Severity < least }) {
		text.WriteString(d.String() + "\n")
	}
	return text.String()
}

// Diagnose builds spec, and returns the warnings and errors as check would print them.
func Diagnose[T any](rig *Rig, spec flume.Spec[T]) string {
	registry.Build(spec, rig.Env, rig.keys, rig.Types)
	rig.keys.WarnUnknown()
	return rig.findings(config.Warning)
}

// Build builds spec, and fails the test on an error or an unknown key.
func Build[T any](t testing.TB, rig *Rig, spec flume.Spec[T]) T {
	t.Helper()
	component, ok := registry.Build(spec, rig.Env, rig.keys, rig.Types)
	warnings := rig.report.Count(config.Warning)
	rig.keys.WarnUnknown()
	if !ok || rig.report.Count(config.Warning) > warnings {
		t.Fatalf("building %s: %s", spec.Name, rig.Findings())
	}
	return component
}

// Open builds and opens spec, and closes it when the test ends.
func Open[T flume.Lifecycle](t testing.TB, rig *Rig, spec flume.Spec[T]) T {
	t.Helper()
	component := Build(t, rig, spec)
	if err := component.Open(context.Background()); err != nil {
		t.Fatalf("opening %s: %v", spec.Name, err)
	}
	t.Cleanup(func() {
		if err := component.Close(context.Background()); err != nil {
			t.Errorf("closing %s: %v", spec.Name, err)
		}
	})
	return component
}
