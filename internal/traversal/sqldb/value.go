package sqldb

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"flume-agent/internal/format/jsontext"
)

// kind says what a column's values mean, where the driver's Go type does not.
type kind int

const (
	// kindText is for bytes that are text.
	kindText kind = iota
	// kindBytes is for bytes that are binary; a string is still text.
	kindBytes
	kindJSON
	kindBoolean
	kindLocalTime
	kindUTCTime
)

// storage is the form in which a driver gave a value.
type storage int

const (
	null storage = iota
	integer
	float
	text
	blob
)

// value is one cell. Its bytes are reused for the next row.
type value struct {
	kind    kind
	storage storage
	integer int64
	float   float64
	bytes   []byte
}

func textValue(s string) value { return value{storage: text, bytes: []byte(s)} }

// Scan implements sql.Scanner.
func (v *value) Scan(source any) error {
	switch source := source.(type) {
	case nil:
		v.storage = null
	case int64:
		v.storage, v.integer = integer, source
	case float64:
		v.storage, v.float = float, source
	case float32:
		v.storage, v.float = float, float64(source)
		v.bytes = strconv.AppendFloat(v.bytes[:0], v.float, 'g', -1, 32)
		return nil
	case string:
		v.storage, v.bytes = text, append(v.bytes[:0], source...)
		return nil
	case []byte:
		v.storage, v.bytes = text, append(v.bytes[:0], source...)
		if v.kind == kindBytes {
			v.storage = blob
		}
		return nil
	default:
		return fmt.Errorf("the driver gave a %T", source)
	}
	v.bytes = v.appendNumber(v.bytes[:0])
	return nil
}

func (v *value) appendNumber(dst []byte) []byte {
	switch v.storage {
	case integer:
		return strconv.AppendInt(dst, v.integer, 10)
	case float:
		return strconv.AppendFloat(dst, v.float, 'g', -1, 64)
	default:
		return dst
	}
}

// argument returns the value for binding to a placeholder.
func (v *value) argument() any {
	switch v.storage {
	case integer:
		return v.integer
	case float:
		return v.float
	case blob:
		return append([]byte{}, v.bytes...)
	default:
		return string(v.bytes)
	}
}

// id returns the value as a docid, which is empty for NULL.
func (v *value) id() string {
	if v.storage == blob {
		return hex.EncodeToString(v.bytes)
	}
	return string(v.bytes)
}

func (v *value) appendJSON(dst []byte) []byte {
	switch {
	case v.storage == null:
		return append(dst, "null"...)
	case v.storage == blob:
		return append(base64.StdEncoding.AppendEncode(append(dst, '"'), v.bytes), '"')
	case v.storage == integer && v.kind == kindBoolean:
		return strconv.AppendBool(dst, v.integer != 0)
	case v.storage == integer, v.storage == float && !math.IsInf(v.float, 0) && !math.IsNaN(v.float):
		return append(dst, v.bytes...)
	case v.kind == kindLocalTime || v.kind == kindUTCTime:
		return v.appendTime(dst)
	case v.kind == kindJSON:
		if compact := bytes.NewBuffer(dst); json.Compact(compact, validUTF8(v.bytes)) == nil {
			return compact.Bytes()
		}
	}
	return jsontext.AppendString(dst, v.bytes)
}

// validUTF8 copies only text that needs it.
func validUTF8(text []byte) []byte {
	if utf8.Valid(text) {
		return text
	}
	return bytes.ToValidUTF8(text, []byte("\uFFFD"))
}

// appendTime turns MySQL's form into ISO 8601.
func (v *value) appendTime(dst []byte) []byte {
	if isZeroDate(v.bytes) {
		return append(dst, "null"...)
	}
	iso := strings.Replace(string(v.bytes), " ", "T", 1)
	if v.kind == kindUTCTime {
		iso += "Z"
	}
	return jsontext.AppendString(dst, iso)
}

func isZeroDate(text []byte) bool { return bytes.HasPrefix(text, []byte("0000-00-00")) }

// isSet reports whether a deletion column marks its row.
func (v *value) isSet() bool {
	word := strings.ToLower(strings.Trim(string(v.bytes), "\" \x00"))
	if number, err := strconv.ParseFloat(word, 64); err == nil {
		return number != 0
	}
	switch word {
	case "", "null", "false", "f", "no", "n":
		return false
	default:
		return !isZeroDate(v.bytes)
	}
}

// time reads an ISO 8601 date or time, as UTC if it has no zone. It returns zero for anything else.
func (v *value) time() time.Time {
	if v.storage != text || len(v.bytes) < len(time.DateOnly) || v.bytes[4] != '-' {
		return time.Time{}
	}
	iso := strings.Replace(string(v.bytes), " ", "T", 1)
	for _, layout := range [...]string{"2006-01-02T15:04:05", time.RFC3339, time.DateOnly} {
		if t, err := time.Parse(layout, iso); err == nil {
			return t
		}
	}
	return time.Time{}
}
