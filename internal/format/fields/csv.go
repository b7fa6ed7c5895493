package fields

import (
	"errors"
	"fmt"
	"strings"
)

var (
	errCSVQuote      = errors.New("not CSV: a quote is not closed")
	errCSVAfterQuote = errors.New("not CSV: text follows a closing quote")
)

// ReadCSV reads one row as in RFC 4180, which must have a value for each column.
// A quote within a value that does not start with one stands for itself.
func (r *Record) ReadCSV(line string, columns []string, delimiter string) (err error) {
	r.Reset()
	more := true
	for i, name := range columns {
		if !more {
			return fmt.Errorf("the row ends after %d of its %d columns", i, len(columns))
		}
		var value string
		if quoted, ok := strings.CutPrefix(line, `"`); !ok {
			value, line, more = strings.Cut(line, delimiter)
		} else if value, line, err = r.cutCSVQuoted(quoted); err != nil {
			return err
		} else if line, more = strings.CutPrefix(line, delimiter); !more && line != "" {
			return errCSVAfterQuote
		}
		r.Fields = append(r.Fields, Field{Name: name, Value: value})
	}
	if more {
		return fmt.Errorf("the row has more than its %d columns", len(columns))
	}
	return nil
}

// cutCSVQuoted cuts text at its closing quote. Two quotes stand for one.
func (r *Record) cutCSVQuoted(text string) (value, rest string, err error) {
	start := len(r.unescaped)
	for {
		piece, rest, closed := strings.Cut(text, `"`)
		switch doubled := strings.HasPrefix(rest, `"`); {
		case !closed:
			return "", "", errCSVQuote
		case doubled:
			r.unescaped, text = append(r.unescaped, text[:len(piece)+1]...), rest[1:]
		case len(r.unescaped) == start:
			return piece, rest, nil
		default:
			r.unescaped = append(r.unescaped, piece...)
			return r.unescapedFrom(start), rest, nil
		}
	}
}
