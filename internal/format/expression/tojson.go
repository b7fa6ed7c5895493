package expression

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"flume-agent/internal/format/jsontext"
)

// A value can hold another many times over, so a small one can be of any size once it is written.
const (
	maxJSONBytes = 256 << 20
	// maxJSONDepth leaves room to wrap the deepest value that fromJSON reads.
	maxJSONDepth = 20_000
)

func toJSON(arguments ...any) (any, error) {
	text, err := appendJSON(nil, arguments[0], 0)
	return string(text), err
}

func appendJSON(dst []byte, value any, depth int) ([]byte, error) {
	if depth > maxJSONDepth || len(dst) > maxJSONBytes {
		return nil, plainError("the JSON would be over 256 MiB, or nested over 20,000 deep")
	}
	switch v := value.(type) {
	case nil:
		return append(dst, "null"...), nil
	case string:
		return jsontext.AppendString(dst, v), nil
	case hugeInteger:
		return append(dst, v...), nil
	case float64:
		if math.IsNaN(v) || math.IsInf(v, 0) {
			return append(dst, "null"...), nil
		}
	case time.Time:
		return jsontext.AppendString(dst, v.Format(time.RFC3339Nano)), nil
	case *scope:
		return appendJSON(dst, map[string]any{"Body": v.Body, "Headers": v.Headers}, depth)
	}
	switch v := reflect.ValueOf(value); {
	case v.Kind() == reflect.Map:
		return appendObject(dst, v, depth)
	case v.Kind() == reflect.Array, v.Kind() == reflect.Slice && v.Type() != reflect.TypeFor[[]byte]():
		return appendArray(dst, v, depth)
	}
	text, err := json.Marshal(value)
	if err != nil {
		return nil, plainError(fmt.Sprintf("JSON has nothing like a %T", value))
	}
	return append(dst, text...), nil
}

func appendArray(dst []byte, list reflect.Value, depth int) (_ []byte, err error) {
	dst = append(dst, '[')
	for i := range list.Len() {
		if i > 0 {
			dst = append(dst, ',')
		}
		if dst, err = appendJSON(dst, list.Index(i).Interface(), depth+1); err != nil {
			return nil, err
		}
	}
	return append(dst, ']'), nil
}

type member struct {
	name       string
	key, value any
}

// appendObject sorts the members, so that equal maps give equal text.
func appendObject(dst []byte, object reflect.Value, depth int) (_ []byte, err error) {
	members := make([]member, 0, object.Len())
	for key, value := range object.Seq2() {
		m := member{key: key.Interface(), value: value.Interface()}
		if m.name, err = memberName(m.key, depth); err != nil {
			return nil, err
		}
		members = append(members, m)
	}
	slices.SortFunc(members, func(a, b member) int {
		if a.name != b.name {
			return strings.Compare(a.name, b.name)
		}
		return cmp.Compare(fmt.Sprintf("%T", a.key), fmt.Sprintf("%T", b.key))
	})
	dst = append(dst, '{')
	for i, m := range members {
		if i > 0 {
			dst = append(dst, ',')
		}
		if dst, err = appendJSON(append(jsontext.AppendString(dst, m.name), ':'), m.value, depth+1); err != nil {
			return nil, err
		}
	}
	return append(dst, '}'), nil
}

// memberName writes a key that is not text as it would be written as a value.
func memberName(key any, depth int) (string, error) {
	switch k := key.(type) {
	case string:
		return k, nil
	case float64:
		if math.IsNaN(k) || math.IsInf(k, 0) {
			return strconv.FormatFloat(k, 'g', -1, 64), nil
		}
	}
	text, err := appendJSON(nil, key, depth+1)
	return string(bytes.Trim(text, `"`)), err
}
