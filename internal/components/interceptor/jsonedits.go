package interceptor

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"flume-agent/flume"
	"flume-agent/internal/format/jsonedit"
	"flume-agent/internal/format/jsontext"
	"flume-agent/internal/format/nocopy"
)

type editOptions struct {
	Remove []string              `key:"remove" help:"Paths to remove. A # stands for each element of an array, as in cards.#.number."`
	Rename map[string]string     `key:"rename.*" help:"The whole new path of the value at this path. It replaces what is there."`
	Set    map[string]headerText `key:"set.*" help:"The text to put at this path, in which %{name} stands for a header."`
}

// headerText is an option in which %{name} stands for a header, or for nothing if that is missing. Unlike an
// escape.Template, it leaves every other % alone, and can be shared by goroutines.
type headerText struct {
	// literals has one more entry than headers.
	literals, headers []string
}

func (t *headerText) UnmarshalText(text []byte) error {
	for rest, found := string(text), true; found; {
		var literal, header string
		literal, rest, found = strings.Cut(rest, "%{")
		if t.literals = append(t.literals, literal); !found {
			break
		}
		if header, rest, found = strings.Cut(rest, "}"); !found || header == "" {
			return errors.New("a %{ must be followed by a header's name and a }")
		}
		t.headers = append(t.headers, header)
	}
	return nil
}

func (t *headerText) append(dst []byte, headers flume.Headers) []byte {
	for i, name := range t.headers {
		value, _ := headers.Get(name)
		dst = append(append(dst, t.literals[i]...), value...)
	}
	return append(dst, t.literals[len(t.headers)]...)
}

// jsonEdits is what the json interceptor does to a body.
type jsonEdits struct {
	all editPlan
	// removals is for a body that is kept although it lacks a required path, and may still hold a secret.
	removals editPlan
}

type editPlan struct {
	// plan is nil if there is nothing to do.
	plan *jsonedit.Plan
	// texts has the text for each path that is set.
	texts []headerText
}

func newJSONEdits(o editOptions, keys flume.Config) (jsonEdits, error) {
	var edits jsonedit.Edits
	var texts []headerText
	for _, text := range o.Remove {
		path, err := jsonedit.ParsePath(text)
		if err != nil {
			return jsonEdits{}, flume.Invalidf("remove", "%w", err)
		}
		edits.Remove = append(edits.Remove, path)
	}
	var sources, targets pathSet
	for _, from := range slices.Sorted(maps.Keys(o.Rename)) {
		if err := errors.Join(sources.add(from), targets.add(o.Rename[from])); err != nil {
			return jsonEdits{}, flume.Invalidf("rename."+from, "%w", err)
		}
		rename := jsonedit.Rename{From: sources[len(sources)-1], To: targets[len(targets)-1]}
		edits.Rename = append(edits.Rename, rename)
		for _, path := range edits.Remove {
			if path.Within(rename.To) && !path.Within(rename.From) {
				keys.Warnf("remove", "comes before rename, so %s does not remove anything from what is now called %s", path, from)
			}
		}
	}
	for _, path := range slices.Sorted(maps.Keys(o.Set)) {
		if err := (*pathSet)(&edits.Set).add(path); err != nil {
			return jsonEdits{}, flume.Invalidf("set."+path, "%w", err)
		}
		texts = append(texts, o.Set[path])
	}
	return jsonEdits{
		all:      editPlan{jsonedit.Compile(edits), texts},
		removals: editPlan{plan: jsonedit.Compile(jsonedit.Edits{Remove: edits.Remove})},
	}, nil
}

// pathSet is paths of single values, none of which is inside another.
type pathSet []jsonedit.Path

func (s *pathSet) add(text string) error {
	path, err := jsonedit.ParsePath(text)
	if err != nil {
		return err
	}
	if path.HasEach() {
		return fmt.Errorf("the path %s has a #, which only remove takes", path)
	}
	for _, other := range *s {
		if path.Within(other) || other.Within(path) {
			return fmt.Errorf("one of %s and %s is inside the other; put them into two interceptors, in the order that you mean", other, path)
		}
	}
	*s = append(*s, path)
	return nil
}

// jsonEditor is the working memory of one call of Intercept.
type jsonEditor struct {
	jsonedit.Editor
	text, quoted []byte
	values       []string
	// outline is room for the members of most bodies. The edits walk over a body that has more.
	outline [64]jsontext.Span
}

var jsonEditors scratchPool[jsonEditor]

// apply edits the event's body, which body has loaded from after any byte order mark.
func (j *jsonEditor) apply(p editPlan, batch *flume.Batch, e *flume.Event, body *jsonBody) error {
	if p.plan == nil {
		return nil
	}
	j.quoted, j.values = j.quoted[:0], j.values[:0]
	for i := range p.texts {
		start := len(j.quoted)
		j.text = p.texts[i].append(j.text[:0], e.Headers)
		j.quoted = jsontext.AppendString(j.quoted, j.text)
		j.values = append(j.values, nocopy.String(j.quoted[start:]))
	}
	edited, err := j.Apply(p.plan, body.text, body.outline, j.values)
	if nocopy.String(edited) != body.text {
		mark := e.Body[:len(e.Body)-len(body.text)]
		e.Body = append(append(batch.Alloc(len(mark) + len(edited))[:0], mark...), edited...)
	}
	return err
}
