package config

import (
	"slices"
	"strings"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/format/spelling"
)

// Load reads documents and returns the keys of one agent, with their references
// resolved. name may be empty if there is only one agent. Other agents' keys draw no warnings.
func Load(documents []Document, name string, system flume.System, report *Report) (agent Section, ok bool) {
	root := Parse(documents, report).Section("", report)
	agents := root.agents()
	switch nearest, misspelt := spelling.Nearest(name, agents); {
	case slices.Contains(agents, name):
	case len(agents) == 0:
		root.Errorf("", "no agent is defined; one begins with lines such as a1.channels = c1")
		return Section{}, false
	case name == "" && len(agents) == 1:
		name = agents[0]
	case name == "":
		root.Errorf("", "there are several agents (%s); choose one with -n", strings.Join(agents, ", "))
		return Section{}, false
	case misspelt:
		root.Errorf("", "there is no agent %q; did you mean %q?", name, nearest)
		return Section{}, false
	default:
		root.Errorf("", "there is no agent %q; the file has %s", name, strings.Join(agents, ", "))
		return Section{}, false
	}
	report.Drop(func(d Diagnostic) bool {
		owner, _, _ := strings.Cut(d.Key, ".")
		return d.Severity == Warning && owner != name && slices.Contains(agents, owner)
	})
	substitute(root.Sub(name), system, time.Now())
	root.warnOwnerless(agents, name)
	return root.Sub(name), true
}

// Agents returns the names of the agents that documents define.
func Agents(documents []Document) []string {
	report := NewReport()
	return Parse(documents, report).Section("", report).agents()
}

// AgentsWithSource returns the names of the agents that list a source of that name.
func AgentsWithSource(documents []Document, source string) []string {
	report := NewReport()
	root := Parse(documents, report).Section("", report)
	return slices.DeleteFunc(root.agents(), func(agent string) bool { return !slices.Contains(root.Sub(agent).Names("sources"), source) })
}

var componentLists = []string{"sources", "channels", "sinks", "sinkgroups", "configfilters"}

func (s Section) agents() []string {
	var names []string
	for key := range s.Keys() {
		if name, rest, _ := strings.Cut(key, "."); slices.Contains(componentLists, rest) && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

// warnOwnerless warns of keys that look like a component's but begin with no agent's name.
func (s Section) warnOwnerless(agents []string, chosen string) {
	for key := range s.Keys() {
		owner, rest, _ := strings.Cut(key, ".")
		if list, _, _ := strings.Cut(rest, "."); slices.Contains(componentLists, list) && !slices.Contains(agents, owner) && !s.report.asked[key] {
			s.Warnf(key, "belongs to no agent, and is ignored; did you mean %s.%s?", chosen, rest)
		}
	}
}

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
