package trial

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// difference is one field of a result that is not as expected, with both values as they are shown.
type difference struct{ field, want, got string }

const absent = "nothing"

// differences is those of one result.
type differences []difference

func (e expectation) differences(r result) (found differences) {
	switch {
	case e.droppedBy == nil && r.DroppedBy != nil:
		return differences{{"event", "kept", r.summary()}}
	case e.droppedBy != nil && (r.DroppedBy == nil || *r.DroppedBy != *e.droppedBy):
		return differences{{"event", "dropped by " + *e.droppedBy, r.summary()}}
	}
	if e.reason != nil {
		found.text("reason", e.reason, r.Reason)
	}
	found.names("channels", e.channels, r.Channels)
	found.names("optional", e.optional, r.Optional)
	for _, key := range slices.Sorted(maps.Keys(e.headers)) {
		var got *string
		if value, ok := r.Headers[key]; ok {
			got = &value
		}
		found.text("headers."+key, e.headers[key], got)
	}
	if e.body != nil {
		found.text("body", e.body, r.Body)
	}
	if e.bodyBytes != nil {
		found.text("bodyBase64", new(string(e.bodyBytes)), new(r.exactBody()))
	}
	if e.bodyFields != nil {
		found.json("body", parseJSON(e.bodyFields), parseJSON([]byte(r.exactBody())))
	}
	return found
}

func (r result) exactBody() string {
	if r.BodyBase64 != nil {
		return string(r.BodyBase64)
	}
	return *r.Body
}

func (r result) summary() string {
	switch {
	case r.DroppedBy == nil:
		return "kept, with the body " + excerpt(*r.Body, 0)
	case r.Reason == nil:
		return "dropped by " + *r.DroppedBy
	default:
		return "dropped by " + *r.DroppedBy + ", which failed: " + excerpt(*r.Reason, 0)
	}
}

// names ignores their order.
func (d *differences) names(field string, want, got []string) {
	if want != nil && !slices.Equal(slices.Sorted(slices.Values(want)), got) {
		*d = append(*d, difference{field, fmt.Sprintf("%q", want), fmt.Sprintf("%q", got)})
	}
}

// text takes nil for a value that is absent.
func (d *differences) text(field string, want, got *string) {
	switch {
	case want == nil && got == nil:
	case want == nil:
		*d = append(*d, difference{field, absent, excerpt(*got, 0)})
	case got == nil:
		*d = append(*d, difference{field, excerpt(*want, 0), absent})
	case *want != *got:
		at := 0
		for at < min(len(*want), len(*got)) && (*want)[at] == (*got)[at] {
			at++
		}
		if max(len(*want), len(*got)) > excerptBytes {
			field += fmt.Sprintf(", from byte %d on", at+1)
		} else {
			at = 0
		}
		*d = append(*d, difference{field, excerpt(*want, at), excerpt(*got, at)})
	}
}

// notJSON is a body that is not JSON.
type notJSON string

// parseJSON keeps the digits of numbers, so that large ones are not taken for equal.
func parseJSON(text []byte) (value any) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	if !json.Valid(text) || decoder.Decode(&value) != nil {
		return notJSON(text)
	}
	return value
}

// json compares the fields that want has, at any depth. A null there also matches a field that is absent.
func (d *differences) json(path string, want, got any) {
	switch want := want.(type) {
	case map[string]any:
		if got, ok := got.(map[string]any); ok {
			for _, key := range slices.Sorted(maps.Keys(want)) {
				d.json(path+"."+key, want[key], got[key])
			}
			return
		}
	case []any:
		if got, ok := got.([]any); ok && len(got) == len(want) {
			for i := range want {
				d.json(path+"."+strconv.Itoa(i), want[i], got[i])
			}
			return
		}
	case string:
		if got, ok := got.(string); ok {
			d.text(path, &want, &got)
			return
		}
	default:
		if want == got {
			return
		}
	}
	*d = append(*d, difference{path, showJSON(want), showJSON(got)})
}

func showJSON(value any) string {
	switch value := value.(type) {
	case nil:
		return "null or " + absent
	case notJSON:
		return "what is not JSON: " + excerpt(string(value), 0)
	}
	text, _ := json.Marshal(value) // It was decoded from JSON.
	if len(text) > excerptBytes {
		return strings.ToValidUTF8(string(text[:excerptBytes]), "") + "…"
	}
	return string(text)
}

// excerptBytes is how much of a value is shown.
const excerptBytes = 160

// excerpt quotes text, so that what is invisible shows. Of a long text it gives the part around the offset.
func excerpt(text string, offset int) string {
	const lead = 40
	start := characterStart(text, max(offset-lead, 0))
	end := characterStart(text, min(start+excerptBytes, len(text)))
	shown := text[start:end]
	if strings.Contains(shown, `"`) && strconv.CanBackquote(shown) && !strings.ContainsFunc(shown, func(r rune) bool { return !strconv.IsPrint(r) }) {
		shown = "`" + shown + "`"
	} else {
		shown = strconv.Quote(shown)
	}
	if start > 0 {
		shown = "…" + shown
	}
	if end < len(text) {
		shown += "…"
	}
	return shown
}

// characterStart moves an offset that is inside a character back to its start.
func characterStart(text string, offset int) int {
	for at := offset; at < len(text) && at >= max(offset-utf8.UTFMax+1, 0); at-- {
		if utf8.RuneStart(text[at]) {
			return at
		}
	}
	return offset
}
