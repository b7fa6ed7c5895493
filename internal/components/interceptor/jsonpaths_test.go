package interceptor

import (
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func drawJSON(r *rapid.T, depth int) string {
	scalars := []string{`null`, `true`, `-1.50`, `""`, `"x"`, `"\"\u00e9\ud800\n"`, `"{\"a\":1}"`, `"null"`}
	kind := rapid.IntRange(0, 3).Draw(r, "kind")
	if depth == 0 || kind == 3 {
		return rapid.SampledFrom(scalars).Draw(r, "scalar")
	}
	members := make([]string, rapid.IntRange(0, 4).Draw(r, "members"))
	for i := range members {
		if kind < 2 {
			members[i] = rapid.SampledFrom([]string{`"a":`, `"b" : `, `"\u0061":`, `"0":`, `"a.b":`, `"é -":`, `"":`}).Draw(r, "name")
		}
		members[i] += drawJSON(r, depth-1)
	}
	if kind < 2 {
		return "{ " + strings.Join(members, ", ") + "}"
	}
	return "[" + strings.Join(members, ",") + " ]"
}

func TestPathsFindWhatGjsonDoes(t *testing.T) {
	paths := []string{"a", "b", "a.b", "a.a.b", "b.a", "a.0", "0", "0.a", `a\.b`, "é -", "a.é -", "a.#", "a", "", "a..b"}
	body := newJSONPaths(paths).newBody(nil)
	rapid.Check(t, func(r *rapid.T) {
		text := drawJSON(r, 3)
		if !body.load(text) {
			r.Fatalf("%s is refused", text)
		}
		for _, path := range paths {
			got, found := body.textAt(path)
			if want, exists := textAt(text, path); found != exists || found && got != want {
				r.Fatalf("%s of %s: got %q, %v; want %q, %v", path, text, got, found, want, exists)
			}
		}
	})
}
