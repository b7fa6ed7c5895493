package config

import (
	"maps"
	"slices"
	"strings"

	"flume-agent/internal/format/spelling"
)

// WarnUnknown warns of each key below the prefix that nothing has looked for.
func (s Section) WarnUnknown() {
	h := newHints(s)
	for key := range s.Keys() {
		if s.report.asked[s.FullKey(key)] {
			continue
		}
		s.lookup(key)
		s.Warnf(key, "unknown key, ignored%s", h.hint(s.FullKey(key)))
	}
}

// hints finds the key that was meant. That another component has a key of the same name is no clue.
type hints struct {
	Section
	// known holds the keys that each component looked for, relative to it, and those of the section itself.
	known map[string][]string
}

func newHints(s Section) hints {
	h := hints{s, map[string][]string{}}
	for _, key := range slices.Sorted(maps.Keys(s.report.asked)) {
		if owner, rest, ok := h.split(key); ok {
			h.known[owner] = append(h.known[owner], rest)
		}
	}
	return h
}

// split returns the innermost component that key is below, or else the section's prefix.
func (h hints) split(key string) (owner, rest string, ok bool) {
	owner = h.prefix
	for _, component := range h.report.components {
		if len(component) > len(owner) && strings.HasPrefix(key, component+".") {
			owner = component
		}
	}
	rest, ok = strings.CutPrefix(key, owner+".")
	return owner, rest, ok
}

// hint returns the end of the warning about key, which may be "".
func (h hints) hint(key string) string {
	if meant, ok := h.suggest(key); ok {
		return "; did you mean " + meant + "?"
	}
	owner, rest, _ := h.split(key)
	parts := strings.Split(rest, ".")
	switch list := parts[0]; {
	case len(parts) > 2 && slices.Contains(h.known[owner], list) && (list == "interceptors" || slices.Contains(componentLists, list)):
		return "; " + owner + "." + list + " does not list " + parts[1]
	case list == "interceptors" && !slices.Contains(h.known[owner], list):
		return "; only a source has interceptors"
	default:
		return ""
	}
}

func (h hints) suggest(key string) (string, bool) {
	owner, rest, _ := h.split(key)
	if meant, ok := spelling.Nearest(rest, h.known[owner]); ok {
		return owner + "." + meant, true
	}
	if part, below, ok := h.misaddressed(owner, rest); ok {
		if meant, ok := h.suggest(part + "." + below); ok && !h.isSet(meant) {
			return meant, true
		}
	}
	// The right name may be at the wrong depth. One that is set, such as type, was not meant.
	unset := slices.DeleteFunc(slices.Clone(h.known[owner]), func(known string) bool {
		return h.isSet(owner+"."+known) || !sameStem(rest, known)
	})
	leaves := make([]string, len(unset))
	for i := range unset {
		leaves[i] = leaf(unset[i])
	}
	if meant, ok := spelling.Nearest(leaf(rest), leaves); ok {
		return owner + "." + unset[slices.Index(leaves, meant)], true
	}
	return "", false
}

// sameStem reports whether a last part that two keys share would make them one name. In
// serializer.class and kafka.producer.partitioner.class it is only a word of each.
func sameStem(key, known string) bool {
	before := key[:len(key)-len(leaf(key))]
	return strings.Count(known, ".") < 2 || strings.HasPrefix(known, before) ||
		strings.HasSuffix(known[:len(known)-len(leaf(known))], "."+leaf(strings.TrimSuffix(before, "."))+".")
}

func (h hints) isSet(key string) bool { return h.properties.entries[key] != nil }

// misaddressed finds the component within owner that key has the name of, or all but, and the rest of the key.
func (h hints) misaddressed(owner, key string) (component, rest string, ok bool) {
	var paths []string
	for _, component := range h.report.components {
		path, isWithin := strings.CutPrefix(component, owner+".")
		if !isWithin || strings.Count(path, ".") != 1 {
			continue
		}
		if _, rest, named := strings.Cut("."+key, "."+leaf(path)+"."); named {
			return component, rest, true
		}
		paths = append(paths, path)
	}
	parts := strings.SplitN(key, ".", 3)
	if len(parts) < 3 {
		return "", "", false
	}
	path, ok := spelling.Nearest(parts[0]+"."+parts[1], paths)
	return owner + "." + path, parts[2], ok
}

func leaf(key string) string { return key[strings.LastIndexByte(key, '.')+1:] }
