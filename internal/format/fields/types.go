package fields

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Type is what a field's text is converted to. It may be an option.
type Type uint8

// The types, which are Java's.
const (
	Int Type = iota
	Long
	Double
	Boolean
)

var typeNames = []string{"int", "long", "double", "boolean"}

// UnmarshalText reads a type's name.
func (t *Type) UnmarshalText(name []byte) error {
	i := slices.Index(typeNames, strings.ToLower(string(name)))
	if i < 0 {
		return fmt.Errorf("%q is not one of %s", name, strings.Join(typeNames, ", "))
	}
	*t = Type(i)
	return nil
}

var (
	errNotInt     = errors.New("it is not a whole number that fits an int")
	errNotLong    = errors.New("it is not a whole number that fits a long")
	errNotDouble  = errors.New("it is not a number that fits a double")
	errNotBoolean = errors.New("it is not true, false, 1 or 0")
)

// Convert gives one of the record's fields a type. An empty value or a dash becomes null.
func (r *Record) Convert(f *Field, to Type) error {
	if f.Kind == Null {
		return nil
	}
	if to != Boolean && isSmallNumber(f.Value) {
		f.Kind = Literal
		return nil
	}
	text := strings.TrimSpace(f.Value)
	if text == "" || text == "-" {
		f.Kind = Null
		return nil
	}
	start := len(r.unescaped)
	switch to {
	case Int, Long:
		n, err := strconv.ParseInt(text, 10, 64)
		if to == Int && (err != nil || n != int64(int32(n))) {
			return errNotInt
		} else if err != nil {
			return errNotLong
		}
		r.unescaped = strconv.AppendInt(r.unescaped, n, 10)
	case Double:
		// ParseFloat also takes NaN, Inf and hexadecimal.
		if _, err := strconv.ParseFloat(text, 64); err != nil || strings.TrimLeft(text, "0123456789+-.eE") != "" {
			return errNotDouble
		}
		r.unescaped = appendDecimal(r.unescaped, text)
	case Boolean:
		switch {
		case text == "1" || strings.EqualFold(text, "true"):
			r.unescaped = append(r.unescaped, "true"...)
		case text == "0" || strings.EqualFold(text, "false"):
			r.unescaped = append(r.unescaped, "false"...)
		default:
			return errNotBoolean
		}
	}
	f.Value, f.Kind = r.unescapedFrom(start), Literal
	return nil
}

// isSmallNumber reports whether text is a whole number that fits every type, and is spelled as in JSON.
func isSmallNumber(text string) bool {
	if text == "" || len(text) > 9 || text[0] == '0' {
		return false
	}
	for i := range len(text) {
		if text[i]-'0' > 9 {
			return false
		}
	}
	return true
}

// appendDecimal spells a decimal number as JSON does, and keeps its digits: +01. becomes 1, and .50 becomes 0.50.
func appendDecimal(dst []byte, number string) []byte {
	if number[0] == '-' {
		dst = append(dst, '-')
	}
	number = strings.TrimLeft(number, "+-0")
	if number == "" || number[0]-'0' > 9 {
		dst = append(dst, '0')
	}
	if whole, rest, _ := strings.Cut(number, "."); rest == "" || rest[0]-'0' > 9 {
		return append(append(dst, whole...), rest...)
	}
	return append(dst, number...)
}
