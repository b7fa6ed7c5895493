package main

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"
)

// TestImportsPointOneWay holds the packages to docs/architecture.md.
func TestImportsPointOneWay(t *testing.T) {
	const concrete = `components/(source/|sink/|channel/(file|kafka|memory|spillable)|interceptor|selector|serializer|configfilter)`
	forbidden := []struct{ from, to string }{
		{`event`, `.`},
		{`.`, `components/catalog`},
		{`(agent|service|monitor|control|config)\b`, concrete},
		{`(components|config|compat|wal|rpc|kafka|dfs|traversal)\b`, `(agent|service|monitor|control)$`},
		{`components/(source|sink)/`, concrete},
		{`store/`, `(components/|agent|service|monitor|control)`},
	}
	listing, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, "../../internal/...").Output()
	if err != nil {
		t.Fatal(err)
	}
	matches := func(pattern, path string) bool {
		return regexp.MustCompile("^flume-agent/internal/" + pattern).MatchString(path)
	}
	for line := range strings.Lines(string(listing)) {
		paths := strings.Fields(line)
		for _, rule := range forbidden {
			if !matches(rule.from, paths[0]) {
				continue
			}
			for _, imported := range paths[1:] {
				if matches(rule.to, imported) {
					t.Errorf("%s imports %s", paths[0], imported)
				}
			}
		}
	}
}
