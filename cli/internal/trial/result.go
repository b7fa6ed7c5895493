package trial

import (
	"encoding/json"
	"io"
	"slices"
	"unicode/utf8"

	"flume-agent/internal/agent"
	"flume-agent/internal/observe/secret"
)

// result is one line of the output. A field that the line lacks is nil.
type result struct {
	// Channels is all that get the event, and Optional those of them that may lose it.
	Channels []string          `json:"channels,omitzero"`
	Optional []string          `json:"optional,omitzero"`
	Headers  map[string]string `json:"headers,omitzero"`
	Body     *string           `json:"body,omitzero"`
	// BodyBase64 is only for a body that is not UTF-8, which Body cannot give exactly.
	BodyBase64 []byte  `json:"bodyBase64,omitzero"`
	DroppedBy  *string `json:"droppedBy,omitzero"`
	Reason     *string `json:"reason,omitzero"`
}

// resultOf hides secrets, since results end up in logs and repositories.
func resultOf(fate agent.Fate, secrets secret.List) (r result) {
	show := func(text string) string { return asUTF8(secrets.Redact(text)) }
	if fate.DroppedBy != "" {
		r.DroppedBy = &fate.DroppedBy
		if fate.Failure != nil {
			r.Reason = new(show(fate.Failure.Error()))
		}
		return r
	}
	r.Channels, r.Optional = append(append([]string{}, fate.Required...), fate.Optional...), fate.Optional
	slices.Sort(r.Channels)
	r.Headers = make(map[string]string, len(fate.Headers))
	for _, h := range fate.Headers {
		r.Headers[show(h.Key)] = show(h.Value)
	}
	body := secrets.Redact(string(fate.Body))
	r.Body = new(asUTF8(body))
	if *r.Body != body {
		r.BodyBase64 = []byte(body)
	}
	return r
}

// asUTF8 replaces each byte that is not UTF-8, as JSON must, so that a result equals what is read back from it.
func asUTF8(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	return string([]rune(text))
}

// printer writes each result as a line of JSON.
func printer(out io.Writer) func(result) error {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	return func(r result) error { return encoder.Encode(r) }
}
