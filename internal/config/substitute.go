package config

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/java/javatime"
)

// maxValueLength stops keys that each refer to the next twice from filling the memory.
const maxValueLength = 1 << 20

// substituter resolves Flume's ${…} references. What the environment or a -D
// flag supplies is taken as it is, and not searched for further references.
type substituter struct {
	root   Section
	system flume.System
	now    time.Time

	resolved map[string]string
	// active is the keys being resolved, outermost first.
	active []string
}

// substitute resolves the references in the keys below agent.
func substitute(agent Section, system flume.System, now time.Time) {
	s := substituter{root: agent.properties.Section("", agent.report), system: system, now: now, resolved: map[string]string{}}
	for key := range agent.Keys() {
		s.key(agent.FullKey(key))
	}
	for key, value := range s.resolved {
		agent.properties.entries[key].value = value
	}
	agent.properties.tidy()
}

func (s *substituter) key(key string) string {
	if value, done := s.resolved[key]; done {
		return value
	}
	if i := slices.Index(s.active, key); i >= 0 {
		s.root.Errorf(key, "refers to itself: %s -> %s", strings.Join(s.active[i:], " -> "), key)
		return ""
	}
	s.active = append(s.active, key)
	value, err := s.expand(s.root.properties.entries[key].value, 0)
	s.active = s.active[:len(s.active)-1]
	if err != nil {
		s.root.Errorf(key, "%v", err)
	}
	s.resolved[key] = value
	return value
}

func (s *substituter) expand(text string, depth int) (string, error) {
	const maxDepth = 32
	if depth > maxDepth {
		return "", fmt.Errorf("references are nested more than %d deep", maxDepth)
	}
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, "${")
		if escaped, ok := strings.CutSuffix(before, "$"); found && ok {
			out.WriteString(escaped + "${")
			text = after
			continue
		}
		end := closingBrace(after)
		if !found || end < 0 {
			return out.String() + text, nil
		}
		value, err := s.reference(after[:end], depth)
		if err != nil {
			return "", err
		}
		out.WriteString(before + value)
		if out.Len() > maxValueLength {
			return "", errors.New("grows past 1 MiB as its references are resolved")
		}
		text = after[end+1:]
	}
}

// closingBrace returns the index of the brace that ends a reference, past any nested ones, or -1.
func closingBrace(text string) int {
	open := 1
	for i := range len(text) {
		if strings.HasPrefix(text[i:], "${") {
			open++
		} else if text[i] == '}' {
			open--
			if open == 0 {
				return i
			}
		}
	}
	return -1
}

// reference resolves what stands between ${ and }.
func (s *substituter) reference(written string, depth int) (string, error) {
	name, fallback, hasFallback := cutDefault(written)
	name, err := s.expand(name, depth+1)
	if err != nil {
		return "", err
	}
	if value, ok, err := s.lookup(name); ok || err != nil {
		return value, err
	}
	if hasFallback {
		return s.expand(fallback, depth+1)
	}
	kept := "${" + name + "}"
	if !filterReference.MatchString(kept) {
		hint := ""
		if _, ok := os.LookupEnv(name); ok {
			hint = fmt.Sprintf("; for the environment variable write ${env:%s}", name)
		}
		s.root.Warnf(s.active[len(s.active)-1], "%s is not set, and is kept as written%s", kept, hint)
	}
	return kept, nil
}

// cutDefault splits a reference at its own :- and not at that of one nested in it.
func cutDefault(reference string) (name, fallback string, found bool) {
	for i := 0; i < len(reference); i++ {
		if nested, ok := strings.CutPrefix(reference[i:], "${"); ok {
			i += len("${") + closingBrace(nested)
		} else if rest, ok := strings.CutPrefix(reference[i:], ":-"); ok {
			return reference[:i], rest, true
		}
	}
	return reference, "", false
}

func (s *substituter) lookup(name string) (value string, ok bool, err error) {
	kind, argument, _ := strings.Cut(name, ":")
	switch strings.ToLower(kind) + name[len(kind):len(name)-len(argument)] {
	case "env:":
		value, ok = os.LookupEnv(argument)
	case "sys:":
		value, ok = s.system.Lookup(argument)
	case "date:":
		value, err = formatDate(cmp.Or(argument, "M/d/yy, h:mm a"), s.now)
		ok = true
	default:
		switch {
		case s.root.lookup(name) != nil:
			value, ok = s.key(name), true
		case s.root.properties.blank[name]:
			ok = true
		case bareNamesReadEnvironment(s.system):
			value, ok = os.LookupEnv(name)
		}
	}
	return value, ok, err
}

func formatDate(pattern string, now time.Time) (string, error) {
	layout, err := javatime.CompileLayout(pattern)
	if err != nil {
		return "", err
	}
	return layout.Format(now), nil
}

func bareNamesReadEnvironment(system flume.System) bool {
	return system["propertiesImplementation"] == "org.apache.flume.node.EnvVarResolverProperties"
}
