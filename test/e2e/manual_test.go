package e2e

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"flume-agent/test/rig"
)

func codeBlock(t *testing.T, section, language string) string {
	t.Helper()
	blocks := regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(section, -1)
	if len(blocks) != 1 {
		t.Fatalf("there are %d blocks of %s, want 1", len(blocks), language)
	}
	return blocks[0][1]
}

func manualPage(t *testing.T, name string) string {
	t.Helper()
	page, err := os.ReadFile(filepath.Join(rig.Root(), "docs", name))
	rig.Must(t, err)
	return string(page)
}

// recipesOf returns the section of a page that is headed Recipes.
func recipesOf(t *testing.T, name string) string {
	t.Helper()
	_, section, _ := strings.Cut(manualPage(t, name), "\n## Recipes\n")
	section, _, _ = strings.Cut(section, "\n## ")
	return section
}

// eachRecipe runs a subtest for each part of text that begins with the heading, such as ###.
func eachRecipe(t *testing.T, text, heading string, run func(t *testing.T, recipe string)) {
	t.Helper()
	recipes := strings.Split(text, "\n"+heading+" ")[1:]
	if len(recipes) == 0 {
		t.Fatal("the page has no recipes")
	}
	for _, recipe := range recipes {
		title, _, _ := strings.Cut(recipe, "\n")
		t.Run(title, func(t *testing.T) { run(t, recipe) })
	}
}
