package interceptor

import (
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"flume-agent/internal/format/jsontext"
)

// jsonPaths finds the values at gjson paths. The pass that checks a body also finds all those that are only names.
type jsonPaths struct {
	// plain has the path of each of fields' slots.
	plain  []string
	fields jsontext.Fields
}

func newJSONPaths(paths []string) *jsonPaths {
	p := new(jsonPaths)
	for _, path := range paths {
		if names := strings.Split(path, "."); !slices.ContainsFunc(names, mayBeSyntax) && !slices.Contains(p.plain, path) {
			p.fields.Add(names, len(p.plain))
			p.plain = append(p.plain, path)
		}
	}
	return p
}

// mayBeSyntax reports whether gjson could take a step of a path for anything but a member's name, such as an index.
func mayBeSyntax(step string) bool {
	return step == "" || step[0]-'0' <= 9 || strings.ContainsAny(step, `\*?|#@!()[]{},"`)
}

// jsonBody is one body at a time, for one goroutine.
type jsonBody struct {
	*jsonPaths
	text     string
	found    []string
	isObject bool
	// outline has the places of the members, unless room is too small for them.
	outline, room []jsontext.Span
}

func (p *jsonPaths) newBody(room []jsontext.Span) jsonBody {
	return jsonBody{jsonPaths: p, found: make([]string, len(p.plain)), room: room}
}

// load reports whether text is JSON.
func (b *jsonBody) load(text string) bool {
	outline, err := b.fields.Outline(text, b.found, b.room)
	b.text, b.outline, b.isObject = text, outline, err == nil
	return b.isObject || jsontext.ValidString(text)
}

// textAt is a fieldReader.
func (b *jsonBody) textAt(path string) (string, bool) {
	slot := slices.Index(b.plain, path)
	if slot < 0 || !b.isObject {
		return textAt(b.text, path)
	}
	switch value := b.found[slot]; {
	case value == "" || value == "null":
		return "", false
	case value[0] != '"':
		return value, true
	case strings.IndexByte(value, '\\') < 0:
		return value[1 : len(value)-1], true
	default:
		return gjson.Parse(value).Str, true
	}
}

// textAt returns a string without its quotes, and any other value as it is written, so that a number keeps its digits.
func textAt(body, path string) (string, bool) {
	value := gjson.Get(body, path)
	if value.Type == gjson.String {
		return value.Str, true
	}
	return value.Raw, value.Type != gjson.Null
}
