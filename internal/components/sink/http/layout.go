package http

import (
	"bytes"
	"encoding/json"
	"errors"
	"unicode/utf8"

	"flume-agent/flume"
	"flume-agent/internal/format/jsontext"
)

var (
	errSeveralLines = errors.New("the body has several lines, and is not JSON; make it JSON with an interceptor, or set format = json_array")
	errNotText      = errors.New("the body is not UTF-8, so JSON cannot hold it")
)

// layout is a value of the format key.
type layout interface {
	contentType() string
	// record returns a body as it goes into a request, which is mostly the body itself, or why it cannot go.
	record(body []byte) ([]byte, error)
	join(dst []byte, records []flume.Event) []byte
}

func layoutOf(format string) layout {
	if format == "lines" {
		return lines{}
	}
	return jsonArray{}
}

type lines struct{}

func (lines) contentType() string { return "application/x-ndjson" }

// record never lets one event pass for two.
func (lines) record(body []byte) ([]byte, error) {
	if bytes.IndexByte(body, '\n') < 0 {
		return body, nil
	}
	body = bytes.TrimRight(body, "\r\n")
	if bytes.IndexByte(body, '\n') < 0 {
		return body, nil
	}
	var oneLine bytes.Buffer
	if json.Compact(&oneLine, body) != nil {
		return nil, errSeveralLines
	}
	return oneLine.Bytes(), nil
}

func (lines) join(dst []byte, records []flume.Event) []byte {
	for _, r := range records {
		dst = append(append(dst, r.Body...), '\n')
	}
	return dst
}

type jsonArray struct{}

func (jsonArray) contentType() string { return "application/json" }

func (jsonArray) record(body []byte) ([]byte, error) {
	switch value := bytes.TrimPrefix(body, []byte(jsontext.ByteOrderMark)); {
	case !utf8.Valid(body):
		return nil, errNotText
	case len(body) == 0 || jsontext.Valid(value):
		return value, nil
	default:
		return jsontext.AppendString(make([]byte, 0, len(body)+len(body)/8+2), body), nil
	}
}

func (jsonArray) join(dst []byte, records []flume.Event) []byte {
	separator := byte('[')
	for _, r := range records {
		dst, separator = append(append(dst, separator), r.Body...), ','
	}
	return append(dst, ']')
}
