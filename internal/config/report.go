package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// Severity says what a diagnostic means for the start.
type Severity int

// A note is for information, a warning lets the rest run, and an error starts nothing.
const (
	Note Severity = iota
	Warning
	Error
)

func (s Severity) String() string { return [...]string{"note", "warning", "error"}[s] }

// Origin is where a key was written. Line is 0 when only the file is known.
type Origin struct {
	File string
	Line int
}

func (o Origin) String() string {
	if o.Line == 0 {
		return o.File
	}
	return fmt.Sprintf("%s:%d", o.File, o.Line)
}

// Diagnostic is one finding about a configuration.
type Diagnostic struct {
	Severity Severity
	Origin   Origin
	Key      string
	Message  string
}

func (d Diagnostic) String() string {
	parts := []string{d.Origin.String(), d.Severity.String(), d.Key, d.Message}
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), ": ")
}

// Report gathers all that is found in one pass over a configuration.
type Report struct {
	diagnostics []Diagnostic
	added       map[Diagnostic]bool
	// failures counts each time that an error is added, even the same one.
	failures int
	// components holds the prefix of each component that is listed.
	components []string
	// asked holds every key that something looked for, set or not: the rest are unknown.
	asked map[string]bool
}

// NewReport returns an empty report.
func NewReport() *Report { return &Report{added: map[Diagnostic]bool{}, asked: map[string]bool{}} }

// Add records a diagnostic, on one line and once.
func (r *Report) Add(d Diagnostic) {
	if d.Severity == Error {
		r.failures++
	}
	d.Message = strings.ReplaceAll(d.Message, "\n", "; ")
	if !r.added[d] {
		r.added[d] = true
		r.diagnostics = append(r.diagnostics, d)
	}
}

// Drop takes back the diagnostics that are unwanted.
func (r *Report) Drop(unwanted func(Diagnostic) bool) {
	r.diagnostics = slices.DeleteFunc(r.diagnostics, unwanted)
}

// Count returns the number of diagnostics of one severity.
func (r *Report) Count(s Severity) (n int) {
	for _, d := range r.diagnostics {
		if d.Severity == s {
			n++
		}
	}
	return n
}

// Diagnostics returns the findings in file order.
func (r *Report) Diagnostics() []Diagnostic {
	return slices.SortedStableFunc(slices.Values(r.diagnostics), func(a, b Diagnostic) int {
		return cmp.Or(cmp.Compare(a.Origin.File, b.Origin.File), cmp.Compare(a.Origin.Line, b.Origin.Line))
	})
}

// Err returns the errors as one, or nil if there are none.
func (r *Report) Err() error {
	var lines []string
	for _, d := range r.Diagnostics() {
		if d.Severity == Error {
			lines = append(lines, d.String())
		}
	}
	if lines == nil {
		return nil
	}
	return fmt.Errorf("the configuration has errors: %s", strings.Join(lines, "; "))
}

// Summary counts the errors and warnings, in words.
func (r *Report) Summary() string {
	count := func(s Severity) string {
		if r.Count(s) == 1 {
			return "1 " + s.String()
		}
		return fmt.Sprintf("%d %ss", r.Count(s), s)
	}
	return count(Error) + ", " + count(Warning)
}
