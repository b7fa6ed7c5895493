package config

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"

	"flume-agent/flume"
)

// Section is the keys below one prefix, such as a1.sinks.k1, and the report
// that problems with them go to. Its methods take keys relative to the prefix;
// "" is the prefix itself.
type Section struct {
	properties *Properties
	report     *Report
	prefix     string
	fallback   string
}

// Section returns the keys below prefix.
func (p *Properties) Section(prefix string, report *Report) Section {
	return Section{properties: p, report: report, prefix: prefix}
}

// Sub returns the keys below key.
func (s Section) Sub(key string) Section { return s.properties.Section(s.FullKey(key), s.report) }

// FullKey returns key as it is written in the file.
func (s Section) FullKey(key string) string {
	if key == "" || s.prefix == "" {
		return s.prefix + key
	}
	return s.prefix + "." + key
}

// Has reports whether key is set.
func (s Section) Has(key string) bool { return s.properties.entries[s.FullKey(key)] != nil }

// Value returns the value of the prefix itself, or the default of the option that the section came from.
func (s Section) Value() string {
	var value typeName
	s.Read("", &value)
	return cmp.Or(string(value), s.fallback)
}

// lookup returns key's entry, or nil, and marks the key as known.
func (s Section) lookup(key string) *entry {
	key = s.FullKey(key)
	s.report.asked[key] = true
	return s.properties.entries[key]
}

// Keys yields the keys that are set below the prefix, in alphabetical order.
func (s Section) Keys() iter.Seq[string] {
	return func(yield func(string) bool) {
		prefix := strings.TrimPrefix(s.prefix+".", ".")
		for _, key := range s.properties.keysFrom(prefix) {
			if rest, ok := strings.CutPrefix(key, prefix); !ok || !yield(rest) {
				return
			}
		}
	}
}

// Empty reports whether no key is set below the prefix.
func (s Section) Empty() bool {
	for range s.Keys() {
		return false
	}
	return true
}

// Skip marks the prefix and every key below it as known, when one diagnostic speaks for them all.
func (s Section) Skip() {
	if s.Has("") {
		s.lookup("")
	}
	for key := range s.Keys() {
		s.lookup(key)
	}
}

// Same reports whether both sections have the same keys and values, apart from the keys at or below except.
func (s Section) Same(other Section, except ...string) bool {
	return s.within(other, except) && other.within(s, except)
}

func (s Section) within(other Section, except []string) bool {
	for key := range s.Keys() {
		if first, _, _ := strings.Cut(key, "."); slices.Contains(except, first) {
			continue
		}
		theirs := other.properties.entries[other.FullKey(key)]
		if theirs == nil || theirs.value != s.properties.entries[s.FullKey(key)].value {
			return false
		}
	}
	return true
}

// Reporting returns the same keys with another report.
func (s Section) Reporting(report *Report) Section {
	s.report = report
	return s
}

// Notef reports a fact about key.
func (s Section) Notef(key, format string, args ...any) { s.add(Note, key, format, args...) }

// Warnf reports a likely mistake that does not stop the agent.
func (s Section) Warnf(key, format string, args ...any) { s.add(Warning, key, format, args...) }

// Errorf reports a mistake that stops the agent from starting.
func (s Section) Errorf(key, format string, args ...any) { s.add(Error, key, format, args...) }

// Fail reports err, against its key if it is a KeyError.
func (s Section) Fail(err error) {
	if keyed, ok := errors.AsType[*flume.KeyError](err); ok {
		s.Errorf(keyed.Key, "%v", keyed.Err)
	} else {
		s.Errorf("", "%v", err)
	}
}

// ErrorCount grows with each error in the whole report, even one that it already had.
func (s Section) ErrorCount() int { return s.report.failures }

func (s Section) add(severity Severity, key, format string, args ...any) {
	key = s.FullKey(key)
	message := s.properties.secrets.Redact(fmt.Sprintf(format, args...))
	s.report.Add(Diagnostic{severity, s.properties.locate(key), key, message})
}
