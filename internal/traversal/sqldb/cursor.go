package sqldb

import (
	"encoding/hex"
	"errors"
	"fmt"
	"math/big"
	"strconv"
	"strings"
	"time"
)

// cursor is the connector's checkpoint, written as in: after "2026-01-02 03:04:05" 17 floor "2026-01-02 03:03:04"
type cursor struct {
	// after is the key of the last row read. With a look-back it is empty between passes.
	after []value
	// floor is the value of the first key at which the next pass begins, if there is a look-back and there were rows.
	floor []value
}

func (c cursor) String() string {
	var line []byte
	if len(c.after) > 0 {
		line = appendKey(append(line, " after "...), c.after)
	}
	if len(c.floor) > 0 {
		line = appendKey(append(line, " floor "...), c.floor)
	}
	return strings.TrimPrefix(string(line), " ")
}

func appendKey(dst []byte, key []value) []byte {
	for i := range key {
		if i > 0 {
			dst = append(dst, ' ')
		}
		switch v := &key[i]; v.storage {
		case text:
			dst = strconv.AppendQuote(dst, string(v.bytes))
		case blob:
			dst = hex.AppendEncode(append(dst, 'x'), v.bytes)
		case float:
			dst = strconv.AppendFloat(dst, v.float, 'e', -1, 64)
		default:
			dst = v.appendNumber(dst)
		}
	}
	return dst
}

func parseCursor(line string) (cursor, error) {
	var c cursor
	part := &c.after
	for rest := line; rest != ""; {
		word, _, _ := strings.Cut(rest, " ")
		if quoted, err := strconv.QuotedPrefix(rest); err == nil {
			word = quoted
		}
		rest = strings.TrimPrefix(rest[len(word):], " ")
		switch word {
		case "after":
		case "floor":
			part = &c.floor
		default:
			v, ok := parseValue(word)
			if !ok {
				return cursor{}, fmt.Errorf("the checkpoint %q is not one of a query", line)
			}
			*part = append(*part, v)
		}
	}
	return c, nil
}

func parseValue(word string) (value, bool) {
	if s, err := strconv.Unquote(word); err == nil {
		return textValue(s), true
	}
	if digits, ok := strings.CutPrefix(word, "x"); ok {
		raw, err := hex.DecodeString(digits)
		return value{storage: blob, bytes: raw}, err == nil
	}
	if n, err := strconv.ParseInt(word, 10, 64); err == nil {
		return value{storage: integer, integer: n}, true
	}
	f, err := strconv.ParseFloat(word, 64)
	return value{storage: float, float: f}, err == nil
}

// lessBy returns a value of the same form that is at least amount lower: milliseconds of a time, else units.
func (v *value) lessBy(amount int64) (value, error) {
	switch v.storage {
	case integer:
		return value{storage: integer, integer: min(v.integer-amount, v.integer)}, nil
	case float:
		return value{storage: float, float: v.float - float64(amount)}, nil
	}
	s := string(v.bytes)
	if number, ok := new(big.Rat).SetString(s); ok && v.storage == text {
		whole := new(big.Int).Div(number.Num(), number.Denom())
		return textValue(whole.Sub(whole, big.NewInt(amount)).String()), nil
	}
	// SQLite compares times as text, so the separator and the zone stay as they are.
	for _, layout := range [...]string{time.DateTime, "2006-01-02T15:04:05", time.DateOnly} {
		if t, err := time.Parse(layout, s[:min(len(s), len(layout))]); err == nil {
			zone := strings.TrimLeft(s[len(layout):], ".0123456789")
			// A second more, since "05Z" sorts after "05.5Z".
			return textValue(t.Add(-time.Duration(amount)*time.Millisecond-time.Second).Format(layout) + zone), nil
		}
	}
	return value{}, errors.New("connector.lookBack needs the first column of connector.orderBy to hold times or numbers")
}
