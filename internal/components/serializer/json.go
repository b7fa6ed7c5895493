package serializer

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"io"
	"unicode/utf8"

	"flume-agent/flume"
	"flume-agent/internal/format/jsontext"
)

// JSON writes an object for each event.
var JSON = flume.Define(flume.Info{
	Name: "json",
	Help: "Writes each event as one line of JSON, with the members `headers` and `body`. A body that is JSON is nested, and any other is a string. " +
		"One that is not UTF-8 has U+FFFD in that string, and its exact bytes in a third member, `bodyBase64`.",
}, func(struct{}, *flume.Env) (flume.Serializer, error) {
	return flume.Serializer{NewEncoder: func(w io.Writer) (flume.Encoder, error) { return jsonLines{w}, nil }}, nil
})

type jsonLines struct{ w io.Writer }

func (jsonLines) Close() error { return nil }

func (j jsonLines) Encode(events []flume.Event) error {
	return writeRecords(j.w, events, appendJSONLine)
}

func appendJSONLine(dst []byte, e *flume.Event) []byte {
	dst = append(dst, `{"headers":{`...)
	for i, h := range e.Headers {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = jsontext.AppendString(append(jsontext.AppendString(dst, h.Key), ':'), h.Value)
	}
	dst = append(dst, `},"body":`...)
	switch value := bytes.TrimPrefix(e.Body, []byte(jsontext.ByteOrderMark)); {
	case !utf8.Valid(value):
		dst = append(jsontext.AppendString(dst, e.Body), `,"bodyBase64":"`...)
		dst = append(base64.StdEncoding.AppendEncode(dst, e.Body), '"')
	case jsontext.Valid(value):
		dst = appendOnOneLine(dst, bytes.TrimSpace(value))
	default:
		dst = jsontext.AppendString(dst, e.Body)
	}
	return append(dst, "}\n"...)
}

// appendOnOneLine appends valid JSON, without the white space between its tokens if that has line breaks.
func appendOnOneLine(dst, value []byte) []byte {
	if bytes.IndexByte(value, '\n') < 0 && bytes.IndexByte(value, '\r') < 0 {
		return append(dst, value...)
	}
	compact := bytes.NewBuffer(dst)
	if json.Compact(compact, value) != nil {
		return jsontext.AppendString(dst, value)
	}
	return compact.Bytes()
}
