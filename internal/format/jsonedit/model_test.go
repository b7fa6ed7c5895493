package jsonedit

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// The model makes the edits in the tree that encoding/json decodes. It marks what is taken out, and sweeps after each stage.

type gone struct{}

type failer interface{ Fatalf(string, ...any) }

func decode(t failer, text string) (tree any) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&tree); err != nil || !json.Valid([]byte(text)) {
		t.Fatalf("%s is not JSON: %v", text, err)
	}
	return tree
}

// sweep returns a deep copy without what is gone.
func sweep(tree any) any {
	switch tree := tree.(type) {
	case map[string]any:
		swept := map[string]any{}
		for name, value := range tree {
			if value != (gone{}) {
				swept[name] = sweep(value)
			}
		}
		return swept
	case []any:
		swept := []any{}
		for _, value := range tree {
			if value != (gone{}) {
				swept = append(swept, sweep(value))
			}
		}
		return swept
	}
	return tree
}

// take marks what the steps lead to, and returns it.
func take(tree any, steps []step) (rest any, taken []any) {
	if len(steps) == 0 {
		return gone{}, []any{tree}
	}
	switch tree := tree.(type) {
	case map[string]any:
		if value, ok := tree[steps[0].name]; ok && !steps[0].each {
			tree[steps[0].name], taken = take(value, steps[1:])
		}
	case []any:
		for i := range tree {
			if steps[0].each || strconv.Itoa(i) == steps[0].name {
				tree[i], taken = take(tree[i], steps[1:])
			}
		}
	}
	return tree, taken
}

func put(tree any, steps []step, value any) (result any, ok bool) {
	if len(steps) == 0 {
		return value, true
	}
	switch tree := tree.(type) {
	case nil, gone:
		return put(map[string]any{}, steps, value)
	case map[string]any:
		tree[steps[0].name], ok = put(tree[steps[0].name], steps[1:], value)
	case []any:
		if i := steps[0].index; i >= 0 && i < len(tree) {
			tree[i], ok = put(tree[i], steps[1:], value)
		}
	}
	return tree, ok
}

func renameAll(tree any, renames []Rename) (result any, failed bool) {
	var values []any
	renames = slices.DeleteFunc(slices.Clone(renames), func(r Rename) bool {
		_, taken := take(sweep(tree), r.From.steps)
		values = append(values, taken...)
		return taken == nil
	})
	result = sweep(tree)
	for _, r := range renames {
		result, _ = take(result, r.From.steps)
	}
	for i, r := range renames {
		var ok bool
		if result, ok = put(result, r.To.steps, values[i]); !ok {
			result, _ = renameAll(tree, slices.Delete(renames, i, i+1))
			return result, true
		}
	}
	return sweep(result), false
}

func model(t failer, edits Edits, values []string, text string) (tree any, failed bool) {
	tree = decode(t, text)
	for _, path := range edits.Remove {
		if path.HasEach() {
			tree, _ = take(tree, path.steps)
			tree = sweep(tree)
		}
	}
	for _, path := range edits.Remove {
		if !path.HasEach() {
			tree, _ = take(tree, path.steps)
		}
	}
	tree, failed = renameAll(sweep(tree), edits.Rename)
	for i, path := range edits.Set {
		if edited, ok := put(sweep(tree), path.steps, decode(t, values[i])); ok {
			tree = edited
		} else {
			failed = true
		}
	}
	return tree, failed
}

type member struct{ name, text, value string }

// membersIn lists all of an object's members, duplicates too, each with its text from its name to its value.
func membersIn(text string) (all []member) {
	decoder := json.NewDecoder(strings.NewReader(text))
	if open, _ := decoder.Token(); open != json.Delim('{') {
		return nil
	}
	for decoder.More() {
		start := decoder.InputOffset()
		name, _ := decoder.Token()
		var value json.RawMessage
		_ = decoder.Decode(&value)
		all = append(all, member{name.(string), strings.TrimLeft(text[start:decoder.InputOffset()], ", \t\r\n"), string(value)})
	}
	return all
}

// holds reports whether any reader could find something at a path of names, whichever duplicate it takes.
func holds(text string, steps []step) bool {
	return len(steps) == 0 || slices.ContainsFunc(membersIn(text), func(m member) bool {
		return m.name == steps[0].name && !steps[0].each && holds(m.value, steps[1:])
	})
}

func checkAgainstModel(t failer, edits Edits, values []string, text string) {
	result, err := new(Editor).Apply(Compile(edits), text, nil, values)
	if outlined, _ := new(Editor).Apply(Compile(edits), text, outlineOf(text), values); string(outlined) != string(result) {
		t.Fatalf("%v on %s gives %s, but %s with an outline", edits, text, result, outlined)
	}
	got := string(result)
	want, failed := model(t, edits, values, text)
	if !reflect.DeepEqual(decode(t, got), want) || failed != (err != nil) {
		t.Fatalf("%v on %s: got %s, %v; want %v, failed %v", edits, text, got, err, want, failed)
	}

	paths := slices.Concat(edits.Remove, edits.Set)
	for _, r := range edits.Rename {
		paths = append(paths, r.From, r.To)
	}
	untouched := func(text string) []member {
		return slices.DeleteFunc(membersIn(text), func(m member) bool {
			return slices.ContainsFunc(paths, func(p Path) bool { return p.steps[0].name == m.name })
		})
	}
	if !slices.Equal(untouched(got), untouched(text)) {
		t.Fatalf("%v on %s changed the bytes or the order of other members: %s", edits, text, got)
	}
	for _, path := range edits.Remove {
		if len(paths) == len(edits.Remove) && holds(got, path.steps) {
			t.Fatalf("%s is still in %s", path, got)
		}
	}
}

func drawJSON(t *rapid.T, depth int) string {
	oneOf := func(texts ...string) string { return rapid.SampledFrom(texts).Draw(t, "") }
	space := func() string { return oneOf("", "", " ", "\n\t") }
	kind := oneOf("{", "{", "{", "[", "scalar", "scalar")
	if kind == "scalar" || depth == 0 {
		return oneOf("null", "true", "-0", "9007199254740993", "1.10E+2", `""`, `"a"`, `"\\"`, `"\"}],:"`, `"é\ud83c\udf0a"`)
	}
	members := make([]string, rapid.IntRange(0, 5).Draw(t, "members"))
	for i := range members {
		if kind == "{" {
			members[i] = space() + oneOf(`"a"`, `"b"`, `"c"`, `"0"`, `"\u0061"`, `"a.b"`, `"#"`, `"\""`, `""`, `"é"`, `"\u00e9"`) + space() + ":"
		}
		members[i] += space() + drawJSON(t, depth-1) + space()
	}
	return kind + strings.Join(members, ",") + space() + map[string]string{"{": "}", "[": "]"}[kind]
}

// drawPaths draws distinct paths, none within another unless they are for a removal.
func drawPaths(t *rapid.T, forRemoval bool) (paths []Path) {
	names := []string{"a", "b", "a", "b", "c", "0", "1", `a\.b`, `"`, "é"}
	if forRemoval {
		names = append(names, "#", "#")
	}
	for range rapid.IntRange(0, 3).Draw(t, "paths") {
		path := mustParse(strings.Join(rapid.SliceOfN(rapid.SampledFrom(names), 1, 3).Draw(t, "path"), "."))
		if forRemoval || !slices.ContainsFunc(paths, func(p Path) bool { return p.text == path.text || p.Within(path) || path.Within(p) }) {
			paths = append(paths, path)
		}
	}
	return paths
}

func TestEditsAgreeWithEncodingJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		edits := Edits{Remove: drawPaths(t, true), Set: drawPaths(t, false)}
		if targets := drawPaths(t, false); len(targets) > 0 {
			for _, from := range drawPaths(t, false) {
				edits.Rename = append(edits.Rename, Rename{from, rapid.SampledFrom(targets).Draw(t, "to")})
			}
		}
		var values []string
		for i := range edits.Set {
			values = append(values, fmt.Sprintf(`"set %d"`, i))
		}
		for range 20 {
			if Compile(edits) != nil {
				checkAgainstModel(t, edits, values, drawJSON(t, 3))
			}
		}
	})
}
