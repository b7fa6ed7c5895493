package parquet

import (
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"flume-agent/flume"
	"flume-agent/internal/format/jsontext"
	"flume-agent/internal/format/nocopy"
)

// NewSerializer returns a serializer that writes staged rows. codec is snappy, gzip, zstd or none, and zone is that of
// an ISO 8601 time without an offset. keys is the sink's, and after an error to it the serializer must not be used.
func NewSerializer(o Options, codec string, zone *time.Location, keys flume.Config) flume.Serializer {
	if codecs[codec] == nil {
		keys.Errorf("hdfs.codeC", "a Parquet file is compressed with snappy, gzip, zstd or none, not with %s", codec)
	}
	s := &serializer{layout: layout{codec: codec}, inputs: o.inputs(keys), zone: cmp.Or(zone, time.Local)}
	for i, in := range s.inputs {
		s.columns = append(s.columns, in.column)
		s.readsJSON = s.readsJSON || in.origin == fromField || in.origin == fromPath
		if in.origin == fromField {
			s.fields.Add(in.names, i)
		}
	}
	if len(s.inputs) == 0 {
		s.columns = []column{{"timestamp", kindTimestamp}, {"headers", kindMap}, {"body", kindString}}
	}
	return flume.Serializer{NewEncoder: s.newEncoder}
}

type serializer struct {
	layout
	zone *time.Location
	// inputs is empty for the default columns.
	inputs    []input
	readsJSON bool
	// The slot of each of fields is its input's number.
	fields jsontext.Fields
}

func (s *serializer) newEncoder(w io.Writer) (flume.Encoder, error) {
	e := &encoder{serializer: s, w: w}
	_, _ = rand.Read(e.marker[:])
	_, err := w.Write(s.preamble(&e.marker))
	return e, err
}

type encoder struct {
	*serializer
	w      io.Writer
	marker marker
}

// workspace is borrowed for one call, so that an open file costs next to nothing.
type workspace struct {
	fitter
	block []byte
	found []string
}

var workspaces = sync.Pool{New: func() any { return new(workspace) }}

func (w *workspace) release() {
	clear(w.found)
	if cap(w.block)+cap(w.scratch) <= 16*blockTarget {
		workspaces.Put(w)
	}
}

var errTooLarge = fmt.Errorf("the row is larger than %d MiB", maxRow>>20)

func (*encoder) Close() error { return nil }

func (e *encoder) Encode(events []flume.Event) error {
	w := workspaces.Get().(*workspace)
	defer w.release()
	w.zone, w.found = e.zone, slices.Grow(w.found[:0], len(e.inputs))[:len(e.inputs)]
	w.block = e.marker.open(w.block[:0])
	var rejected flume.EventErrors
	for i := range events {
		grown, err := e.appendRow(w.block, w, &events[i])
		if err == nil && len(grown)-len(w.block) > maxRow {
			err = errTooLarge
		}
		if err == nil {
			w.block = grown
		} else {
			rejected = append(rejected, flume.EventError{Index: i, Err: err, Rejected: true})
		}
		if len(w.block) >= blockTarget || i == len(events)-1 && len(w.block) > headerSize {
			seal(w.block)
			if _, err := e.w.Write(w.block); err != nil {
				return err
			}
			w.block = w.block[:headerSize]
		}
	}
	return rejected.OrNil()
}

func (s *serializer) appendRow(dst []byte, w *workspace, e *flume.Event) ([]byte, error) {
	if len(s.inputs) == 0 {
		return w.appendWhole(dst, e)
	}
	// The first line of a file may start with a byte order mark.
	body := strings.TrimPrefix(nocopy.String(e.Body), "\ufeff")
	if s.readsJSON {
		if _, err := s.fields.Scan(body, w.found); err != nil {
			return nil, err
		}
	}
	for i := range s.inputs {
		var value string
		var err error
		switch in := &s.inputs[i]; in.origin {
		case fromField:
			value = w.found[i]
			dst, err = w.appendValue(dst, in.kind, value)
		case fromPath:
			// A path with literals or modifiers can build a value that is not JSON.
			if value = strings.TrimSpace(gjson.Get(body, in.key).Raw); value == "" || jsontext.ValidString(value) {
				dst, err = w.appendValue(dst, in.kind, value)
			} else {
				err = errNotJSON
			}
		case fromBody:
			value = body
			dst, err = w.appendParsed(dst, in.kind, value)
		case fromHeader:
			var present bool
			if value, present = e.Headers.Get(in.key); present {
				dst, err = w.appendParsed(dst, in.kind, value)
			} else {
				dst = appendNull(dst)
			}
		}
		if err != nil {
			return nil, fmt.Errorf("column %s: %s %w", s.inputs[i].name, excerpt(value), err)
		}
	}
	return dst, nil
}

func excerpt(value string) string {
	const most = 40
	if len(value) >= 2 && value[0] == '"' && value[len(value)-1] == '"' {
		value = value[1 : len(value)-1]
	}
	if len(value) > most {
		return fmt.Sprintf("%q...", value[:most])
	}
	return fmt.Sprintf("%q", value)
}

// exactBodyHeader is added to a row whose body is not UTF-8, and holds that body.
const exactBodyHeader = "flume.body.base64"

var errSameNames = errors.New("column headers: two names differ only in bytes that are not UTF-8")

// appendWhole appends a row of the default columns.
func (f *fitter) appendWhole(dst []byte, e *flume.Event) ([]byte, error) {
	// A header that is no time is still in the map, so the event need not be rejected for it.
	text, _ := e.Headers.Get("timestamp")
	if micros, err := parseTime(text, f.zone); err == nil {
		dst = appendLong(dst, micros)
	} else {
		dst = appendNull(dst)
	}
	body, binary := nocopy.String(e.Body), !utf8.Valid(e.Body)
	pairs, repaired := f.scratch[:0], false
	for _, h := range e.Headers {
		if !binary || h.Key != exactBodyHeader {
			key := repair(h.Key)
			pairs, repaired = appendText(appendCell(pairs, key), h.Value), repaired || key != h.Key
		}
	}
	if repaired && namesCollide(e.Headers) {
		return nil, errSameNames
	}
	if binary {
		pairs = appendCell(appendCell(pairs, exactBodyHeader), base64.StdEncoding.EncodeToString(e.Body))
		body = repair(body)
	}
	f.scratch = pairs
	return appendCell(appendCell(dst, pairs), body), nil
}

// namesCollide looks for what would be one key twice in a map, which readers refuse.
func namesCollide(headers flume.Headers) bool {
	names := make(map[string]bool, len(headers))
	for _, h := range headers {
		names[repair(h.Key)] = true
	}
	return len(names) < len(headers)
}
