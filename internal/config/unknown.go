package config

import (
	"maps"
	"slices"
	"strings"

	"flume-agent/internal/format/spelling"
)

// WarnUnknown warns of each key below the prefix that nothing has looked for.
func (s Section) WarnUnknown() {
	var known []string
	for _, key := range slices.Sorted(maps.Keys(s.report.asked)) {
		if rest, ok := strings.CutPrefix(key, s.prefix+"."); ok {
			known = append(known, rest)
		}
	}
	for key := range s.Keys() {
		if s.report.asked[s.FullKey(key)] {
			continue
		}
		s.lookup(key)
		if meant, ok := suggest(key, known); ok {
			s.Warnf(key, "unknown key, ignored; did you mean %s?", s.FullKey(meant))
		} else {
			s.Warnf(key, "unknown key, ignored")
		}
	}
}

// suggest finds the key that was meant: a misspelt one, or the right name at the wrong depth.
func suggest(key string, known []string) (string, bool) {
	if meant, ok := spelling.Nearest(key, known); ok {
		return meant, true
	}
	leaves := make([]string, len(known))
	for i := range known {
		leaves[i] = leaf(known[i])
	}
	if meant, ok := spelling.Nearest(leaf(key), leaves); ok {
		return known[slices.Index(leaves, meant)], true
	}
	return "", false
}

func leaf(key string) string { return key[strings.LastIndexByte(key, '.')+1:] }
