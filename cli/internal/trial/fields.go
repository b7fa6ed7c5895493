package trial

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"flume-agent/internal/format/spelling"
)

// fieldKinds says what each field of a result holds.
var fieldKinds = map[string]string{
	"channels": "a list of names", "optional": "a list of names", "headers": "an object whose values are strings",
	"body": "a string", "bodyBase64": "a string of base64", "droppedBy": "a string", "reason": "a string",
}

// fields is one object of a file that people write in the form of the results.
type fields map[string]json.RawMessage

// readObjects calls visit with each object of a file, and the line that it starts on. An object may span lines.
func readObjects(path string, visit func(line int, object fields) error) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	if err != nil {
		return err
	}
	decoder, line := json.NewDecoder(bytes.NewReader(text)), 1
	for counted := 0; ; {
		start := len(text) - len(bytes.TrimLeft(text[decoder.InputOffset():], " \t\r\n"))
		if start == len(text) {
			return nil
		}
		line, counted = line+bytes.Count(text[counted:start], []byte{'\n'}), start
		object, err := readObject(decoder)
		if err == nil {
			err = visit(line, object)
		}
		if err != nil {
			return fmt.Errorf("line %d: %w", line, err)
		}
	}
}

// readObject is stricter than decoding into a struct, which would pass over a field that is there twice.
func readObject(decoder *json.Decoder) (fields, error) {
	if first, _ := decoder.Token(); first != json.Delim('{') {
		return nil, errors.New("this is not a JSON object; write one for each event, with nothing around or between them")
	}
	object := fields{}
	for {
		token, err := decoder.Token()
		name, isName := token.(string)
		var value json.RawMessage
		if isName {
			err = decoder.Decode(&value)
		}
		switch {
		case errors.Is(err, io.EOF), errors.Is(err, io.ErrUnexpectedEOF):
			return nil, errors.New("the object does not end")
		case err != nil:
			return nil, fmt.Errorf("this is not JSON: %w", err)
		case !isName:
			return object, nil
		case !utf8.Valid(value):
			return nil, errors.New("this is not UTF-8; save the file as that")
		case fieldKinds[name] == "":
			known := slices.Sorted(maps.Keys(fieldKinds))
			return nil, fmt.Errorf("%q is not one of the fields %s%s", name, strings.Join(known, ", "), spelling.DidYouMean(name, known))
		case object[name] != nil:
			return nil, fmt.Errorf("%s is there twice", name)
		}
		object[name] = value
	}
}

// decode fills target from a field, if the object has it.
func decode[T any](object fields, name string, target *T) error {
	if value := object[name]; value != nil && (string(value) == "null" || json.Unmarshal(value, target) != nil) {
		return fmt.Errorf("%s must be %s", name, fieldKinds[name])
	}
	return nil
}
