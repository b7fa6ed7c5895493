package cli

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// groups is the folders of docs/architecture.md, from the top down. Each may import only itself and those below it.
var groups = []string{
	"cmd", "cli", "flume/flumetest", "internal/testing", "internal/agent", "internal/components", "internal/java/plugin",
	"internal/config", "internal/traversal", "internal/store", "internal/net", "internal/observe", "internal/format", "internal/java",
	"flume", "internal/routine",
}

func within(path, folder string) bool { return path == folder || strings.HasPrefix(path, folder+"/") }

// servesTests reports whether a package is one such as queuetest, which is as free of the rules as a test is.
func servesTests(path string) bool {
	return within(path, "internal") && strings.HasSuffix(path, "test")
}

func rank(path string) int {
	return slices.IndexFunc(groups, func(group string) bool { return within(path, group) })
}

// breach returns the rule that an import breaks, or "".
func breach(from, to string) string {
	const types = "internal/components"
	switch {
	case rank(from) < 0 || rank(to) < 0:
		return "every package belongs to a group"
	case rank(to) < rank(from):
		return "imports point down"
	case within(to, types) && !within(from, types) && !within(from, "cli"):
		return "only cli knows the concrete types"
	case within(to, types) && (within(from, types+"/source") || within(from, types+"/sink")):
		return "no source or sink imports another type"
	case within(to, "internal/store/queue") && within(from, types) && !within(from, types+"/channel"):
		return "types other than channels use the public contracts"
	default:
		return ""
	}
}

func TestImportsPointOneWay(t *testing.T) {
	listing, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`,
		"../cmd/...", "../cli/...", "../flume/...", "../internal/...").Output()
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(listing)) {
		paths := strings.Fields(line)
		from := strings.TrimPrefix(paths[0], "flume-agent/")
		if servesTests(from) {
			continue
		}
		for _, path := range paths[1:] {
			if to, ours := strings.CutPrefix(path, "flume-agent/"); ours && breach(from, to) != "" {
				t.Errorf("%s imports %s, but %s", from, to, breach(from, to))
			}
		}
	}
}
