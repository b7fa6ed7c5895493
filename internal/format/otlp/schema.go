package otlp

import "google.golang.org/protobuf/encoding/protowire"

// kind is the type of a field, as far as OTLP's JSON cares.
type kind uint8

// First come those that may be bare words, then the strings, then the messages.
const (
	boolKind kind = iota
	intKind
	doubleKind
	timeKind
	flagsKind
	severityKind

	textKind
	hexKind
	base64Kind

	requestMessage
	resourceLogsMessage
	resourceMessage
	scopeLogsMessage
	scopeMessage
	recordMessage
	pairMessage
	valueMessage
	arrayMessage
	pairsMessage
	responseMessage
	partialMessage
	statusMessage
)

func (k kind) String() string {
	switch k {
	case boolKind:
		return "true or false"
	case intKind, timeKind, flagsKind, severityKind:
		return "a whole number in its range"
	case doubleKind:
		return "a number"
	case textKind:
		return "a string"
	case hexKind:
		return "a string of hex digits"
	case base64Kind:
		return "a string of base64"
	default:
		return "an object"
	}
}

type field struct {
	// name is the key in JSON. protoName is not allowed there, but the Collector takes it, and
	// to ignore it would be to answer "resource_logs" with success and drop the records.
	name, protoName string
	number          protowire.Number
	kind            kind
	repeated        bool
}

// schema has the fields that are used, by message.
var schema = [...][]field{
	requestMessage: {{"resourceLogs", "resource_logs", requestResourceLogs, resourceLogsMessage, true}},
	resourceLogsMessage: {
		{"resource", "resource", resourceLogsResource, resourceMessage, false},
		{"scopeLogs", "scope_logs", resourceLogsScopeLogs, scopeLogsMessage, true},
	},
	resourceMessage: {{"attributes", "attributes", resourceAttributes, pairMessage, true}},
	scopeLogsMessage: {
		{"scope", "scope", scopeLogsScope, scopeMessage, false},
		{"logRecords", "log_records", scopeLogsRecords, recordMessage, true},
	},
	scopeMessage: {
		{"name", "name", scopeName, textKind, false},
		{"version", "version", scopeVersion, textKind, false},
		{"attributes", "attributes", scopeAttributes, pairMessage, true},
	},
	recordMessage: {
		{"timeUnixNano", "time_unix_nano", recordTime, timeKind, false},
		{"observedTimeUnixNano", "observed_time_unix_nano", recordObservedTime, timeKind, false},
		{"severityNumber", "severity_number", recordSeverityNumber, severityKind, false},
		{"severityText", "severity_text", recordSeverityText, textKind, false},
		{"body", "body", recordBody, valueMessage, false},
		{"attributes", "attributes", recordAttributes, pairMessage, true},
		{"flags", "flags", recordFlags, flagsKind, false},
		{"traceId", "trace_id", recordTraceID, hexKind, false},
		{"spanId", "span_id", recordSpanID, hexKind, false},
		{"eventName", "event_name", recordEventName, textKind, false},
	},
	pairMessage: {
		{"key", "key", pairKey, textKind, false},
		{"value", "value", pairValue, valueMessage, false},
	},
	valueMessage: {
		{"stringValue", "string_value", valueString, textKind, false},
		{"boolValue", "bool_value", valueBool, boolKind, false},
		{"intValue", "int_value", valueInt, intKind, false},
		{"doubleValue", "double_value", valueDouble, doubleKind, false},
		{"arrayValue", "array_value", valueArray, arrayMessage, false},
		{"kvlistValue", "kvlist_value", valuePairs, pairsMessage, false},
		{"bytesValue", "bytes_value", valueBytes, base64Kind, false},
	},
	arrayMessage:    {{"values", "values", listValues, valueMessage, true}},
	pairsMessage:    {{"values", "values", listValues, pairMessage, true}},
	responseMessage: {{"partialSuccess", "partial_success", responsePartialSuccess, partialMessage, false}},
	partialMessage: {
		{"rejectedLogRecords", "rejected_log_records", partialRejected, intKind, false},
		{"errorMessage", "error_message", partialReason, textKind, false},
	},
	statusMessage: {{"message", "message", statusReason, textKind, false}},
}

// field returns a message's field of that name, or nil.
func (k kind) field(name string) *field {
	for i := range schema[k] {
		if f := &schema[k][i]; name == f.name || name == f.protoName {
			return f
		}
	}
	return nil
}
