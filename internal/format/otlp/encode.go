package otlp

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protowire"

	"flume-agent/flume"
	"flume-agent/internal/format/nocopy"
)

// Encoder writes events as log records. It keeps its buffers from one request to the next.
type Encoder struct {
	writer
	order []place
}

// place is an event's index, and the number of its resource.
type place struct{ index, resource int }

// Append appends an ExportLogsServiceRequest in protobuf, whose records were observed at now. The events
// of one resource come together, in their order. Every event can be written, whatever its bytes.
func (e *Encoder) Append(dst []byte, events []flume.Event, now time.Time) []byte {
	e.out = dst
	e.group(events)
	for rest := e.order; len(rest) > 0; {
		n := 1
		for n < len(rest) && rest[n].resource == rest[0].resource {
			n++
		}
		e.resourceLogs(events, rest[:n], wholeMillis(now))
		rest = rest[n:]
	}
	dst, e.out = e.out, nil
	return dst
}

// group sets order. Resources come as their first events do.
func (e *Encoder) group(events []flume.Event) {
	e.order = e.order[:0]
	resources, current := map[string]int{}, 0 // The key is a resource's encoded form.
	for i := range events {
		if i == 0 || !agree(events[i-1].Headers, events[i].Headers, isOfResource) {
			start := len(e.out)
			e.resource(events[i].Headers)
			var known bool
			if current, known = resources[string(e.out[start:])]; !known {
				current = len(resources)
				resources[string(e.out[start:])] = current
			}
			e.out = e.out[:start]
		}
		e.order = append(e.order, place{i, current})
	}
	if len(resources) > 1 {
		slices.SortFunc(e.order, func(a, b place) int { return cmp.Or(a.resource-b.resource, a.index-b.index) })
	}
}

// agree reports whether a and b have the same chosen headers, in the same order.
func agree(a, b flume.Headers, chosen func(name string) bool) bool {
	for {
		for len(a) > 0 && !chosen(a[0].Key) {
			a = a[1:]
		}
		for len(b) > 0 && !chosen(b[0].Key) {
			b = b[1:]
		}
		if len(a) == 0 || len(b) == 0 || a[0] != b[0] {
			return len(a) == 0 && len(b) == 0
		}
		a, b = a[1:], b[1:]
	}
}

// resourceLogs starts another ScopeLogs wherever the scope changes, which keeps the order.
func (e *Encoder) resourceLogs(events []flume.Event, places []place, now uint64) {
	defer e.end(e.begin(requestResourceLogs))
	e.resource(events[places[0].index].Headers)
	for len(places) > 0 {
		start, first := e.begin(resourceLogsScopeLogs), events[places[0].index].Headers
		e.scope(first)
		for ; len(places) > 0 && agree(first, events[places[0].index].Headers, isOfScope); places = places[1:] {
			e.record(&events[places[0].index], now)
		}
		e.end(start)
	}
}

func (e *Encoder) resource(headers flume.Headers) {
	defer e.end(e.begin(resourceLogsResource))
	for _, h := range headers {
		if key, ok := strings.CutPrefix(h.Key, resourcePrefix); ok {
			e.attribute(resourceAttributes, key, h.Value)
		}
	}
}

func (e *Encoder) scope(headers flume.Headers) {
	defer e.end(e.begin(scopeLogsScope))
	for _, h := range headers {
		switch key, isAttribute := strings.CutPrefix(h.Key, scopePrefix); {
		case isAttribute:
			e.attribute(scopeAttributes, key, h.Value)
		case key == scopeNameHeader:
			e.text(scopeName, validText(h.Value))
		case key == scopeVersionHeader:
			e.text(scopeVersion, validText(h.Value))
		}
	}
}

func (e *Encoder) record(event *flume.Event, now uint64) {
	start := e.begin(scopeLogsRecords)
	e.integer(recordObservedTime, protowire.Fixed64Type, now)
	for _, h := range event.Headers {
		if isOfResource(h.Key) || isOfScope(h.Key) || e.field(h, event.Headers) {
			continue
		}
		if key, ok := strings.CutPrefix(h.Key, recordPrefix); ok && isTaken(key) {
			h.Key = key
		}
		e.attribute(recordAttributes, h.Key, h.Value)
	}
	e.value(recordBody, nocopy.String(event.Body))
	e.end(start)
}

// field writes h, which is one of all, as a field of the record. It reports false if h is none, or if its value does not fit.
func (e *Encoder) field(h flume.Header, all flume.Headers) bool {
	switch h.Key {
	case timestampHeader:
		millis, ok := millisOf(h.Value)
		if ok {
			fraction, _ := all.Get(nanosHeader)
			nanos, _ := numberBelow(nanosPerMilli, fraction)
			e.integer(recordTime, protowire.Fixed64Type, millis*nanosPerMilli+nanos)
		}
		return ok
	case nanosHeader:
		timestamp, _ := all.Get(timestampHeader)
		_, hasTime := millisOf(timestamp)
		_, ok := numberBelow(nanosPerMilli, h.Value)
		return hasTime && ok
	case severityNumberHeader:
		const severities = 25
		return e.numberField(recordSeverityNumber, protowire.VarintType, severities, h.Value)
	case flagsHeader:
		return e.numberField(recordFlags, protowire.Fixed32Type, 1<<8, h.Value)
	case severityTextHeader:
		return e.textField(recordSeverityText, h.Value)
	case eventNameHeader:
		return e.textField(recordEventName, h.Value)
	case traceIDHeader:
		return e.idField(recordTraceID, traceIDSize, h.Value)
	case spanIDHeader:
		return e.idField(recordSpanID, spanIDSize, h.Value)
	default:
		return false
	}
}

// millisOf takes the times that fit into signed nanoseconds, as most receivers keep them.
func millisOf(text string) (uint64, bool) { return numberBelow(math.MaxInt64/nanosPerMilli, text) }

func numberBelow(limit uint64, text string) (uint64, bool) {
	if text == "" {
		return 0, false // ParseUint would allocate an error.
	}
	n, err := strconv.ParseUint(text, 10, 64)
	if err != nil || n >= limit {
		return 0, false
	}
	return n, true
}

func (e *Encoder) numberField(number protowire.Number, kind protowire.Type, limit uint64, text string) bool {
	n, ok := numberBelow(limit, text)
	if ok {
		e.integer(number, kind, n)
	}
	return ok
}

func (e *Encoder) textField(number protowire.Number, text string) bool {
	ok := utf8.ValidString(text)
	if ok {
		e.text(number, text)
	}
	return ok
}

func (e *Encoder) idField(number protowire.Number, size int, text string) bool {
	id, err := hex.AppendDecode(make([]byte, 0, traceIDSize), []byte(text))
	ok := err == nil && isID(id, size)
	if ok {
		e.text(number, string(id))
	}
	return ok
}

func (e *Encoder) attribute(number protowire.Number, key, value string) {
	start := e.begin(number)
	e.text(pairKey, validText(key))
	e.value(pairValue, value)
	e.end(start)
}

// value writes an AnyValue. A string that is not UTF-8 would have the whole request refused, so it goes as bytes.
func (e *Encoder) value(number protowire.Number, text string) {
	e.tag(number, protowire.BytesType)
	e.out = protowire.AppendVarint(e.out, uint64(1+protowire.SizeBytes(len(text))))
	if utf8.ValidString(text) {
		e.text(valueString, text)
	} else {
		e.text(valueBytes, text)
	}
}

// validText is for fields that can only be strings. It writes the bytes that are not UTF-8 as \xHH, which keeps keys apart.
func validText(text string) string {
	if utf8.ValidString(text) {
		return text
	}
	var valid []byte
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError && size == 1 {
			valid = fmt.Appendf(valid, `\x%02x`, text[0])
		} else {
			valid = append(valid, text[:size]...)
		}
		text = text[size:]
	}
	return string(valid)
}
