package e2e

import (
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"flume-agent/test/rig"
)

// TestRecipesPage runs each recipe of docs/recipes.md on its sample.
func TestRecipesPage(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile(filepath.Join(rig.Root(), "docs", "recipes.md"))
	rig.Must(t, err)
	sections := strings.Split(string(page), "\n## ")
	if len(sections) == 1 {
		t.Fatal("the page has no recipes")
	}
	base := codeBlock(t, sections[0], "properties")
	for _, recipe := range sections[1:] {
		title, _, _ := strings.Cut(recipe, "\n")
		t.Run(title, func(t *testing.T) {
			home, sample, want := t.TempDir(), codeBlock(t, recipe, "text"), codeBlock(t, recipe, "json")
			keys := writeFile(t, filepath.Join(home, "recipe.conf"), codeBlock(t, recipe, "properties"))
			got := rig.Try(t, home, base, sample, "-f", keys)
			// An expect file would let through a field that the page leaves out, which might be a secret.
			got.Stdout = nestBodies(t, got.Stdout)
			got.Want(t, 0, want)
			if strings.Contains(got.Stderr, ": warning: ") {
				t.Errorf("the config draws a warning: %s", got.Stderr)
			}
			if got := rig.Try(t, home, base, sample, "-f", keys, "--expect", writeExpect(t, want)); got.Code != 0 {
				t.Errorf("as an expect file: %+v", got)
			}
		})
	}
}

func codeBlock(t *testing.T, section, language string) string {
	t.Helper()
	blocks := regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(section, -1)
	if len(blocks) != 1 {
		t.Fatalf("there are %d blocks of %s, want 1", len(blocks), language)
	}
	return blocks[0][1]
}

// nestBodies takes the quotes and escapes off each body that is a JSON object.
func nestBodies(t *testing.T, results string) string {
	t.Helper()
	const field = `"body":`
	return regexp.MustCompile(field+`"\{.*\}"`).ReplaceAllStringFunc(results, func(match string) string {
		var body string
		rig.Must(t, json.Unmarshal([]byte(match[len(field):]), &body))
		return field + body
	})
}
