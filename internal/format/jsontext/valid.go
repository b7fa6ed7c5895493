package jsontext

import (
	"bytes"
	"encoding/json"

	"github.com/tidwall/gjson"
)

// MaxDepth is how deep valid JSON may nest. It is the limit of encoding/json.
const MaxDepth = 10_000

// Valid reports whether body is one JSON value that nests no deeper than MaxDepth.
// Like encoding/json, it does not check that the strings are UTF-8.
func Valid(body []byte) bool {
	// gjson is the faster, but recurses as deep as a body nests.
	if MayBeTooDeep(body) {
		return json.Valid(body)
	}
	return gjson.ValidBytes(body)
}

// MayBeTooDeep reports whether body has enough brackets to nest deeper than MaxDepth.
func MayBeTooDeep(body []byte) bool {
	return len(body) > MaxDepth && bytes.Count(body, []byte("["))+bytes.Count(body, []byte("{")) > MaxDepth
}
