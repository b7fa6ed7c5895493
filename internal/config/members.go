package config

import (
	"slices"
	"strings"

	"flume-agent/internal/format/spelling"
)

// Name returns the last part of the prefix: the name of the agent or component that the section is.
func (s Section) Name() string { return leaf(s.prefix) }

// Names returns the names that key lists, each once.
func (s Section) Names(key string) []string {
	var listed, names []string
	s.Read(key, &listed)
	for _, name := range listed {
		if !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// InComment reports whether a name that key lists is at or after a #, which has drawn a warning of its own.
func (s Section) InComment(key, name string) bool {
	names := s.Names(key)
	hash := slices.IndexFunc(names, func(name string) bool { return strings.HasPrefix(name, "#") })
	return hash > 0 && slices.Index(names, name) >= hash
}

// Members returns the sections of the components that key lists, such as
// "sinks". It warns of, and leaves out, those listed or configured but not both.
func (s Section) Members(key string) []Section {
	var members []Section
	var configured []string
	family, listed := s.Sub(key), s.Names(key)
	for rest := range family.Keys() {
		if name, _, nested := strings.Cut(rest, "."); nested && !slices.Contains(configured, name) {
			configured = append(configured, name)
		}
	}
	for _, name := range listed {
		s.report.components = append(s.report.components, family.FullKey(name))
		if slices.Contains(configured, name) {
			members = append(members, family.Sub(name))
		} else if !s.InComment(key, name) {
			family.Sub(name).lookup("type") // So that a hint can point at it.
			s.Warnf(key, "%s is listed but not configured, and is left out%s", name, NameHint(name, without(configured, listed)))
		}
	}
	for _, name := range without(configured, listed) {
		// Without a type it is more likely a misspelt or misplaced key, and is reported as one.
		if stray := family.Sub(name); stray.Has("type") || stray.Has("sinks") {
			stray.Warnf("", "is configured but not listed in %s, and is left out", s.FullKey(key))
			stray.Skip()
		}
	}
	return members
}

// NameHint returns the end of a message about a listed name that is not among names, which may be "".
func NameHint(name string, names []string) string {
	if strings.ContainsAny(name, ",;") {
		return "; only spaces go between names"
	}
	return spelling.DidYouMean(name, names)
}

func without(names, unwanted []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(unwanted, name) })
}
