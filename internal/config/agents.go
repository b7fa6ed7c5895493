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
