// Package otlp turns OpenTelemetry's log records into events and back, and reads and writes the answers of OTLP over HTTP.
// docs/otlp.md has the mapping.
package otlp

import (
	"strings"
	"time"
)

// The headers that stand for the fields of a record and of its scope.
const (
	timestampHeader      = "timestamp"
	nanosHeader          = "timestamp_nanos"
	severityTextHeader   = "severity_text"
	severityNumberHeader = "severity_number"
	traceIDHeader        = "trace_id"
	spanIDHeader         = "span_id"
	flagsHeader          = "trace_flags"
	eventNameHeader      = "event_name"
	scopeNameHeader      = "scope_name"
	scopeVersionHeader   = "scope_version"
)

// What comes before the key of an attribute in its header's name. A record's attribute has a prefix only if its key is taken.
const (
	resourcePrefix = "resource."
	scopePrefix    = "scope."
	recordPrefix   = "attribute."
)

const (
	traceIDSize, spanIDSize = 16, 8
	nanosPerMilli           = 1_000_000
)

// wholeMillis returns a time of the agent's own in nanoseconds, cut so that it costs no event a header.
func wholeMillis(t time.Time) uint64 { return uint64(t.UnixMilli()) * nanosPerMilli }

func isOfResource(header string) bool { return strings.HasPrefix(header, resourcePrefix) }

func isOfScope(header string) bool {
	return header == scopeNameHeader || header == scopeVersionHeader || strings.HasPrefix(header, scopePrefix)
}

// isTaken reports whether a header of that name would stand for something other than the record's attribute of that name.
func isTaken(key string) bool {
	for strings.HasPrefix(key, recordPrefix) {
		key = key[len(recordPrefix):]
	}
	switch key {
	case timestampHeader, nanosHeader, severityTextHeader, severityNumberHeader, traceIDHeader, spanIDHeader, flagsHeader, eventNameHeader:
		return true
	}
	return isOfResource(key) || isOfScope(key)
}

// isID reports whether id is a trace or span id of that size. Anything else means that there is none.
func isID(id []byte, size int) bool {
	var zeroes [traceIDSize]byte
	return len(id) == size && string(id) != string(zeroes[:size])
}
