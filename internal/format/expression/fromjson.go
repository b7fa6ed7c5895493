package expression

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"

	"github.com/expr-lang/expr"
)

// jsonFunctions replaces expr's own toJSON and fromJSON.
func jsonFunctions(source string) []expr.Option {
	options := []expr.Option{
		expr.Function("toJSON", toJSON, new(func(any) string)),
		expr.Function("fromJSON", fromJSON, new(func(string) any)),
	}
	if strings.Contains(source, "fromJSON") {
		options = append(options, expr.Function(widenName, widen, new(func(any, int) any)), expr.Patch(widener{}),
			expr.Function(narrowName, fromJSONMember, new(func(string, *soleMember) any)), expr.Patch(new(narrower)))
	}
	return options
}

// floatDigits is how many digits a float64 always keeps.
const floatDigits = 15

// hugeInteger is the digits of an integer that does not fit in 64 bits.
type hugeInteger string

// fromJSON gives a number as a float64, as expr's does, unless it is an integer that might lose digits.
func fromJSON(arguments ...any) (any, error) {
	text, ok := arguments[0].(string)
	if !ok {
		return nil, plainError(fmt.Sprintf("fromJSON takes text, not %T", arguments[0]))
	}
	var value any
	if !hasLongNumber(text) && json.Unmarshal([]byte(text), &value) == nil {
		return value, nil
	}
	value = nil
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&value); err != nil {
		if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
			return nil, plainError(fmt.Sprintf("the text is not JSON, or is nested over 10,000 deep, from byte %d on", syntax.Offset))
		}
		return nil, plainError("the text is not JSON, since it ends too soon")
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return nil, plainError("the text is not JSON, since more follows the value")
	}
	return readNumbers(value)
}

func hasLongNumber(text string) bool {
	digits := 0
	for i := 0; i < len(text) && digits <= floatDigits; i++ {
		if digits++; text[i] < '0' || text[i] > '9' {
			digits = 0
		}
	}
	return digits > floatDigits
}

// readNumbers replaces each json.Number in value. The decoder has limited the depth.
func readNumbers(value any) (_ any, err error) {
	switch v := value.(type) {
	case json.Number:
		return readNumber(string(v))
	case []any:
		for i := range v {
			if v[i], err = readNumbers(v[i]); err != nil {
				return nil, err
			}
		}
	case map[string]any:
		for key := range v {
			if v[key], err = readNumbers(v[key]); err != nil {
				return nil, err
			}
		}
	}
	return value, nil
}

func readNumber(text string) (any, error) {
	if len(strings.TrimPrefix(text, "-")) > floatDigits && !strings.ContainsAny(text, ".eE") {
		if n, err := strconv.Atoi(text); err == nil {
			return n, nil
		}
		return hugeInteger(text), nil
	}
	f, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return nil, plainError("a number in the JSON is out of range")
	}
	return f, nil
}
