package e2e

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"flume-agent/test/rig"
)

// TestRecipesPage runs each recipe of docs/recipes.md on its sample.
func TestRecipesPage(t *testing.T) {
	t.Parallel()
	page := manualPage(t, "recipes.md")
	introduction, _, _ := strings.Cut(page, "\n## ")
	base := codeBlock(t, introduction, "properties")
	eachRecipe(t, page, "##", func(t *testing.T, recipe string) {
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
