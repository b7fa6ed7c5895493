package avro

import (
	"bytes"
	"encoding/json"
)

// node is a schema as it is written: a name (string), a union ([]any) or an object.
// Decoding into types of our own would scan the text again for each level of nesting.
type node = any

type object = map[string]node

// decodeJSON keeps numbers as text, so that sizes are exact and no default is out of range.
func decodeJSON(text []byte, into any) error {
	// A Decoder would not see what follows the first value.
	if err := json.Unmarshal(text, new(json.RawMessage)); err != nil {
		return err
	}
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	return decoder.Decode(into)
}

// attribute returns the value of key, which is zero if it is absent, and whether it is a T or absent.
func attribute[T any](o object, key string) (value T, ok bool) {
	value, ok = o[key].(T)
	return value, ok || o[key] == nil
}

// listAttribute is attribute for a list of T.
func listAttribute[T any](o object, key string) (values []T, ok bool) {
	items, ok := attribute[[]any](o, key)
	for _, item := range items {
		value, isT := item.(T)
		values, ok = append(values, value), ok && isT
	}
	return values, ok
}
