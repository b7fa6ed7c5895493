package fields

import (
	"errors"
	"strings"
	"unicode/utf8"

	"flume-agent/internal/format/jsontext"
)

var (
	errLogfmtKey     = errors.New("not logfmt: a key is empty or holds a quote")
	errLogfmtQuote   = errors.New("not logfmt: a quote is not closed")
	errLogfmtNoPairs = errors.New("not logfmt: there is no key=value")
)

// ReadLogfmt reads pairs such as level=info msg="two words". A key without = is true,
// and a repeated key has its last value. A value without quotes goes on to the next white space.
func (r *Record) ReadLogfmt(line string) error {
	r.Reset()
	result := errLogfmtNoPairs
	for i := 0; i < len(line); {
		if line[i] <= ' ' {
			i++
			continue
		}
		name, length := r.logfmtKey(line[i:])
		if length <= 0 {
			return errLogfmtKey
		}
		f := Field{Name: name, Value: "true", Kind: Literal}
		if i += length; i < len(line) && line[i] == '=' {
			value, length := r.logfmtValue(line[i+1:])
			if length < 0 {
				return errLogfmtQuote
			}
			f.Value, f.Kind, i, result = value, Text, i+1+length, nil
		}
		r.put(f)
	}
	return result
}

// logfmtKey returns the key that text starts with, and its length there, which is 0 if there is none.
// It is made valid UTF-8, or else two keys could become the same in JSON.
func (r *Record) logfmtKey(text string) (key string, length int) {
	if text[0] == '"' { // Go's slog quotes a key as it does a value.
		if key, length = r.logfmtValue(text); length < 0 || !strings.HasPrefix(text[length:], "=") {
			return "", 0
		}
		return strings.ToValidUTF8(key, string(utf8.RuneError)), length
	}
	var allBits byte
	for ; length < len(text) && text[length] > ' ' && text[length] != '='; length++ {
		if allBits |= text[length]; text[length] == '"' {
			return "", 0
		}
	}
	if allBits >= utf8.RuneSelf {
		return strings.ToValidUTF8(text[:length], string(utf8.RuneError)), length
	}
	return text[:length], length
}

// logfmtValue returns the value that text starts with, and its length there, which is negative if its quote is not closed.
func (r *Record) logfmtValue(text string) (value string, length int) {
	if quoted, ok := strings.CutPrefix(text, `"`); ok {
		end := jsontext.ClosingQuote(quoted)
		if end < 0 {
			return "", -1
		}
		return r.unescape(quoted[:end]), end + 2
	}
	for length < len(text) && text[length] > ' ' {
		length++
	}
	return text[:length], length
}

// put adds a field, or replaces the one of its name.
func (r *Record) put(f Field) {
	const mostToSearch = 64
	if len(r.Fields) < mostToSearch {
		if old := r.Named(f.Name); old != nil {
			*old = f
		} else {
			r.Fields = append(r.Fields, f)
		}
		return
	}
	if r.places == nil {
		r.places = make(map[string]int, 2*mostToSearch)
		for i := range r.Fields {
			r.places[r.Fields[i].Name] = i
		}
	}
	if i, ok := r.places[f.Name]; ok {
		r.Fields[i] = f
		return
	}
	r.places[f.Name], r.Fields = len(r.Fields), append(r.Fields, f)
}
