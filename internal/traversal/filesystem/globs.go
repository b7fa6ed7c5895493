package filesystem

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/bmatcuk/doublestar/v4"
)

// Globs is patterns for paths relative to the root.
type Globs []string

// UnmarshalText reads patterns that are apart by commas or white space, outside any braces and brackets.
func (g *Globs) UnmarshalText(text []byte) error {
	*g = nil
	for _, pattern := range splitGlobs(string(text)) {
		if !doublestar.ValidatePattern(pattern) {
			return fmt.Errorf("%q is not a glob: a bracket or brace is not closed, or it ends in a backslash", pattern)
		}
		// As in .gitignore, only a slash before the end ties a pattern to the root.
		if !strings.Contains(strings.TrimSuffix(pattern, "/"), "/") {
			pattern = "**/" + pattern
		}
		if strings.HasSuffix(pattern, "/") {
			pattern += "**"
		}
		*g = append(*g, strings.TrimPrefix(strings.TrimPrefix(pattern, "./"), "/"))
	}
	return nil
}

func splitGlobs(text string) []string {
	var patterns []string
	start, depth, escaped := 0, 0, false
	for i, r := range text {
		switch {
		case escaped || r == '\\':
			escaped = !escaped
		case r == '{' || r == '[':
			depth++
		case r == '}' || r == ']':
			depth--
		case depth <= 0 && (r == ',' || unicode.IsSpace(r)):
			patterns, start = append(patterns, text[start:i]), i+len(string(r))
		}
	}
	return slices.DeleteFunc(append(patterns, text[start:]), func(p string) bool { return p == "" })
}

func (g Globs) match(path string) bool {
	return slices.ContainsFunc(g, func(pattern string) bool { return doublestar.MatchUnvalidated(pattern, path) })
}
