package elasticsearch

import (
	"bytes"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"flume-agent/flume"
	"flume-agent/internal/format/escape"
	"flume-agent/internal/format/jsontext"
	"flume-agent/internal/traversal"
)

// The server's limits, in bytes. A longer id would fail the whole request.
const (
	maxIDLength    = 512
	maxIndexLength = 255
)

const timestampField = "@timestamp"

// item is one event's part of the request, and its fate.
type item struct {
	key documentKey
	// own is what the sink made the document's id from, if it did.
	own        identity
	start, end int
	err        error
	rejected   bool
	// undated says that it is a new document without @timestamp, and needsTime that it was refused for that.
	undated, needsTime bool
}

type documentKey struct{ index, id string }

// encode appends the event's action line and, unless it is a deletion, its document.
// An event without a time of its own gets arrival, unless that is zero.
func (s *sink) encode(e flume.Event, own identity, arrival time.Time) item {
	index, err := s.Index.Expand(e.Headers)
	if err != nil {
		return item{err: fmt.Errorf("the index name: %w", err), rejected: errors.Is(err, escape.ErrTimestamp)}
	}
	if index != s.index || s.quotedIndex == nil {
		if err := s.checkIndex(index); err != nil {
			return item{err: err, rejected: true}
		}
		s.index, s.quotedIndex = index, jsontext.AppendString(s.quotedIndex[:0], strings.ToLower(index))
	}
	d := traversal.DocumentOf(e)
	deletes := d.Deleted && d.ID != ""
	action := `{"index":{"_index":`
	if deletes {
		action = `{"delete":{"_index":`
	} else if d.ID == "" {
		// Data streams take no other action.
		action = `{"create":{"_index":`
	}
	body := append(append(s.body, action...), s.quotedIndex...)
	if d.ID != "" {
		body = jsontext.AppendString(append(body, `,"_id":`...), storedID(d.ID))
		own = identity{}
	} else if own.known {
		body = append(own.appendID(append(body, `,"_id":"`...)), '"')
	}
	if s.Pipeline != "" && !deletes {
		body = jsontext.AppendString(append(body, `,"pipeline":`...), s.Pipeline)
	}
	body = append(body, "}}\n"...)
	dated := false
	if !deletes {
		body, dated = s.appendDocument(body, d, e.Headers, arrival)
		body = append(body, '\n')
	}
	it := item{key: documentKey{index, d.ID}, own: own, start: len(s.body), end: len(body), undated: !dated && d.ID == ""}
	s.body = body
	return it
}

// checkIndex also keeps a header from naming a system index, which begins with a dot.
func (s *sink) checkIndex(name string) error {
	const forbidden = `\/*?"<>|,#: `
	switch {
	case name == "" || len(name) > maxIndexLength:
		return fmt.Errorf("the index name has %d bytes, and must have 1 to %d", len(name), maxIndexLength)
	case strings.ContainsAny(name, forbidden):
		return fmt.Errorf("the index name %q holds a space or one of %s", name, strings.TrimSpace(forbidden))
	case strings.ContainsAny(name[:1], "_-+") || name[0] == '.' && s.Index.String()[0] != '.':
		return fmt.Errorf("the index name %q begins with %c", name, name[0])
	}
	return nil
}

func storedID(id string) string {
	if len(id) > maxIDLength || !utf8.ValidString(id) {
		return fmt.Sprintf("sha256:%x", sha256.Sum256([]byte(id)))
	}
	return id
}

// appendDocument never overwrites a field of the body's own: a repeated name is an error to the server.
func (s *sink) appendDocument(dst []byte, d traversal.Document, headers flume.Headers, arrival time.Time) (_ []byte, dated bool) {
	start, hasTimestamp, hasHeaders := len(dst), false, !s.IncludeHeaders
	if object, ok := s.appendObject(dst, d.Body); ok {
		gjson.ParseBytes(object[start:]).ForEach(func(name, _ gjson.Result) bool {
			hasTimestamp, hasHeaders = hasTimestamp || name.Str == timestampField, hasHeaders || name.Str == s.HeadersField
			return true
		})
		dst = object[:len(object)-1]
	} else if d.MIMEType != "" && !strings.HasPrefix(d.MIMEType, "text/") && !isText(d.Body) {
		dst = append(base64.StdEncoding.AppendEncode(append(dst, `{"data":"`...), d.Body), '"')
	} else {
		dst = jsontext.AppendString(append(dst, `{"message":`...), d.Body)
	}
	if when := timeOf(d, arrival); !when.IsZero() && !hasTimestamp {
		dst = append(when.AppendFormat(append(appendName(dst, timestampField), '"'), "2006-01-02T15:04:05.000Z"), '"')
		hasTimestamp = true
	}
	if !hasHeaders {
		dst = s.appendHeaders(dst, d, headers)
	}
	return append(dst, '}'), hasTimestamp
}

// timeOf returns the event's own time, or else arrival.
func timeOf(d traversal.Document, arrival time.Time) time.Time {
	// The server reads years of four digits.
	if year := d.Modified.Year(); year > 1 && year <= 9999 {
		return d.Modified
	}
	return arrival
}

func isText(body []byte) bool { return utf8.Valid(body) && bytes.IndexByte(body, 0) < 0 }

// appendObject appends a body that is a JSON object, on one line.
func (s *sink) appendObject(dst, body []byte) ([]byte, bool) {
	body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte(jsontext.ByteOrderMark)))
	if s.Format == "text" || !bytes.HasPrefix(body, []byte("{")) || !utf8.Valid(body) {
		return nil, false
	}
	object := bytes.NewBuffer(dst)
	err := json.Compact(object, body)
	return object.Bytes(), err == nil
}

// appendHeaders leaves out those that the action line and @timestamp stand for.
func (s *sink) appendHeaders(dst []byte, d traversal.Document, headers flume.Headers) []byte {
	opened := false
	for _, h := range headers {
		if h.Key == traversal.HeaderTimestamp || h.Key == traversal.HeaderAction && d.ID != "" || h.Key == "" {
			continue
		}
		if !opened {
			dst, opened = append(appendName(dst, s.HeadersField), '{'), true
		}
		dst = jsontext.AppendString(appendName(dst, h.Key), h.Value)
	}
	if opened {
		dst = append(dst, '}')
	}
	return dst
}

// appendName begins a field of the object that dst ends in.
func appendName(dst []byte, name string) []byte {
	if dst[len(dst)-1] != '{' {
		dst = append(dst, ',')
	}
	return append(jsontext.AppendString(dst, name), ':')
}
