package parquet

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"time"

	"flume-agent/internal/format/isotime"
	"flume-agent/internal/format/jsontext"
	"flume-agent/internal/format/nocopy"
)

// Why a value does not fit. Each follows the value in a message.
var (
	errNotNumber  = errors.New("is not a number")
	errNotWhole   = errors.New("is not a whole number")
	errLongRange  = errors.New("is too large for a long")
	errFloatRange = errors.New("is too large for a double")
	errNotBoolean = errors.New("is neither true nor false")
	errNotTime    = errors.New("is neither whole milliseconds since 1970 nor an ISO 8601 time")
	errTimeRange  = errors.New("is outside the years 1 to 9999; a number must be milliseconds since 1970")
	errNotJSON    = errors.New("is not JSON")
)

// Readers fail on, or cannot print, a time outside these.
const minMillis, maxMillis = -62_135_596_800_000, 253_402_300_799_999

// fitter turns values into cells.
type fitter struct {
	zone    *time.Location
	scratch []byte
}

// appendValue appends the cell of a valid JSON value, or of "" for a missing one.
func (f *fitter) appendValue(dst []byte, k kind, value string) ([]byte, error) {
	switch {
	case value == "" || value == "null":
		return appendNull(dst), nil
	case k == kindJSON:
		if strings.Contains(value, `\u`) {
			f.scratch = jsontext.AppendPaired(f.scratch[:0], value)
			value = nocopy.String(f.scratch)
		}
		return appendText(dst, value), nil
	case value[0] == '"':
		value = value[1 : len(value)-1]
		if strings.IndexByte(value, '\\') >= 0 {
			f.scratch = jsontext.AppendUnescaped(f.scratch[:0], value)
			value = nocopy.String(f.scratch)
		}
	}
	return f.appendParsed(dst, k, value)
}

// appendParsed appends the cell of plain text, such as a header.
func (f *fitter) appendParsed(dst []byte, k kind, text string) ([]byte, error) {
	switch k {
	case kindLong:
		n, err := parseWhole(text)
		return appendLong(dst, n), err
	case kindTimestamp:
		micros, err := parseTime(text, f.zone)
		return appendLong(dst, micros), err
	case kindDouble:
		x, err := parseDouble(text)
		return appendDouble(dst, x), err
	case kindBoolean:
		if text == "true" || len(text) == len("true") && strings.EqualFold(text, "true") {
			return appendCell(dst, "\x01"), nil
		}
		if text == "false" || len(text) == len("false") && strings.EqualFold(text, "false") {
			return appendCell(dst, "\x00"), nil
		}
		return dst, errNotBoolean
	case kindJSON:
		if !jsontext.ValidString(text) {
			return dst, errNotJSON
		}
		return f.appendValue(dst, k, strings.TrimSpace(text))
	}
	return appendText(dst, text), nil
}

// decimal is a number's text in parts. It is JSON's form, but may have a plus sign and leading zeroes.
type decimal struct {
	negative                  bool
	whole, fraction, exponent string
}

func parseDecimal(text string) (d decimal, ok bool) {
	d.negative = strings.HasPrefix(text, "-")
	d.whole, text = cutDigits(cutSign(text))
	ok = d.whole != ""
	if strings.HasPrefix(text, ".") {
		d.fraction, text = cutDigits(text[1:])
		ok = ok && d.fraction != ""
	}
	if text != "" && text[0]|0x20 == 'e' {
		var digits string
		d.exponent = text[1:]
		digits, text = cutDigits(cutSign(d.exponent))
		ok = ok && digits != ""
	}
	return d, ok && text == ""
}

func cutSign(text string) string {
	if text != "" && (text[0] == '-' || text[0] == '+') {
		return text[1:]
	}
	return text
}

func cutDigits(text string) (digits, rest string) {
	i := 0
	for i < len(text) && text[i]-'0' <= 9 {
		i++
	}
	return text[:i], text[i:]
}

func parseWhole(text string) (int64, error) {
	// This many digits cannot overflow.
	if text == "" || len(text) > 18 {
		return parseAnyWhole(text)
	}
	var n int64
	for i := range len(text) {
		if text[i]-'0' > 9 {
			return parseAnyWhole(text)
		}
		n = n*10 + int64(text[i]-'0')
	}
	return n, nil
}

// parseAnyWhole takes 1e3 and 1.0 too. It works on the digits, since a float64 would round them.
func parseAnyWhole(text string) (int64, error) {
	d, ok := parseDecimal(text)
	if !ok {
		return 0, errNotNumber
	}
	// point is how many digits stand before the decimal point.
	point := int64(len(d.whole))
	if d.exponent != "" {
		// An exponent that is out of range comes back as the nearest that is not, which has the same effect.
		shift, _ := strconv.ParseInt(d.exponent, 10, 32)
		point += shift
	}
	const limit = 1 << 63
	var n uint64
	for _, digits := range [...]string{d.whole, d.fraction} {
		for i := range len(digits) {
			switch digit := uint64(digits[i] - '0'); {
			case point <= 0 && digit != 0:
				return 0, errNotWhole
			case point <= 0:
			case n > limit/10:
				return 0, errLongRange
			default:
				n, point = n*10+digit, point-1
			}
		}
	}
	for ; point > 0 && n != 0; n, point = n*10, point-1 {
		if n > limit/10 {
			return 0, errLongRange
		}
	}
	switch {
	case n > limit || n == limit && !d.negative:
		return 0, errLongRange
	case d.negative:
		return int64(-n), nil
	}
	return int64(n), nil
}

func parseDouble(text string) (float64, error) {
	// So few digits are exact in a float64, as is their scale, and then one division rounds correctly.
	if text == "" || len(text) > 15 {
		return parseAnyDouble(text)
	}
	var digits int64
	decimals := 0
	for i := range len(text) {
		switch c := text[i]; {
		case c-'0' <= 9:
			digits = digits*10 + int64(c-'0')
		case c == '.' && decimals == 0 && i > 0 && i < len(text)-1:
			decimals = len(text) - 1 - i
		default:
			return parseAnyDouble(text)
		}
	}
	return float64(digits) / math.Pow10(decimals), nil
}

func parseAnyDouble(text string) (float64, error) {
	// ParseFloat alone would take NaN, Inf and hexadecimal.
	if _, ok := parseDecimal(text); !ok {
		return 0, errNotNumber
	}
	x, _ := strconv.ParseFloat(text, 64)
	if math.IsInf(x, 0) {
		return 0, errFloatRange
	}
	return x, nil
}

// parseTime returns microseconds since 1970.
func parseTime(text string, zone *time.Location) (int64, error) {
	millis, err := parseWhole(text)
	micros := millis * 1000
	if errors.Is(err, errNotNumber) && text != "" {
		var t time.Time
		t, err = isotime.Parse(text, zone)
		millis, micros = t.UnixMilli(), t.UnixMicro()
	}
	switch {
	case err == nil && minMillis <= millis && millis <= maxMillis:
		return micros, nil
	case err == nil || errors.Is(err, errLongRange):
		return 0, errTimeRange
	}
	return 0, errNotTime
}
