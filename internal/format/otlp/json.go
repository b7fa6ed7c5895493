package otlp

import (
	"bytes"
	"encoding/base64"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"google.golang.org/protobuf/encoding/protowire"

	"flume-agent/internal/format/jsontext"
	"flume-agent/internal/format/nocopy"
)

// transcoder writes a message of OTLP's JSON again as protobuf, so that there is one decoder. It makes one pass
// over a text that is known to be valid.
type transcoder struct {
	failure
	writer
	json string
	at   int
	// depth counts the messages that are open.
	depth   int
	scratch []byte
}

// transcode appends the protobuf form of text, which is hardly ever the longer one.
func transcode(dst, text []byte, message kind) ([]byte, error) {
	text = bytes.TrimSpace(bytes.TrimPrefix(text, []byte(jsontext.ByteOrderMark)))
	switch {
	case len(text) == 0:
		return dst, nil
	case !jsontext.Valid(text):
		return nil, errors.New("invalid JSON")
	case text[0] != '{':
		return nil, errors.New("the JSON is not an object")
	}
	t := transcoder{writer: writer{dst}, json: nocopy.String(text), at: 1}
	t.members(message)
	return t.out, t.err
}

// token returns the next bracket, string with its quotes, or bare word.
func (t *transcoder) token() string {
	for c := t.json[t.at]; c <= ' ' || c == ',' || c == ':'; c = t.json[t.at] {
		t.at++
	}
	rest, length := t.json[t.at:], 1
	switch rest[0] {
	case '{', '}', '[', ']':
	case '"':
		length = jsontext.ClosingQuote(rest[1:]) + 2
	default:
		length = strings.IndexAny(rest, ",}] \t\r\n")
	}
	t.at += length
	return rest[:length]
}

// skip reads the rest of the value that starts with token.
func (t *transcoder) skip(token string) {
	for depth := 0; ; token = t.token() {
		switch token {
		case "{", "[":
			depth++
		case "}", "]":
			depth--
		}
		if depth == 0 {
			return
		}
	}
}

// unquote returns a token's text, which is good until the next call.
func (t *transcoder) unquote(token string) string {
	if token[0] != '"' {
		return token
	}
	if token = token[1 : len(token)-1]; !strings.Contains(token, `\`) {
		return token
	}
	t.scratch = jsontext.AppendUnescaped(t.scratch[:0], token)
	return nocopy.String(t.scratch)
}

// members reads an object, from after its opening brace.
func (t *transcoder) members(message kind) {
	for t.err == nil {
		name := t.token()
		if name == "}" {
			return
		}
		switch f, token := message.field(t.unquote(name)), t.token(); {
		case f == nil || token == "null":
			t.skip(token)
		case !f.repeated:
			t.field(f, token)
		case token == "[":
			t.elements(f)
		default:
			t.fail(fmt.Errorf("%s, before byte %d, is not an array", f.name, t.at))
		}
	}
}

func (t *transcoder) elements(f *field) {
	for t.err == nil {
		token := t.token()
		if token == "]" {
			return
		}
		t.field(f, token)
	}
}

func (t *transcoder) field(f *field, token string) {
	var ok bool
	switch {
	case f.kind >= requestMessage:
		if ok = token == "{"; ok {
			t.message(f)
		}
	case f.kind >= textKind:
		ok = token[0] == '"' && t.bytes(f, t.unquote(token))
	default:
		ok = t.number(f, t.unquote(token))
	}
	if !ok {
		t.fail(fmt.Errorf("%s, before byte %d, is not %s", f.name, t.at, f.kind))
	}
}

func (t *transcoder) message(f *field) {
	// A level of maps takes three messages, and a few more are around the outermost.
	if t.depth++; t.depth > 3*maxDepth+8 {
		t.fail(errTooDeep)
	}
	start := t.begin(f.number)
	t.members(f.kind)
	t.end(start)
	t.depth--
}

func (t *transcoder) bytes(f *field, text string) bool {
	if f.kind == textKind {
		t.text(f.number, text)
		return true
	}
	var err error
	start := t.begin(f.number)
	switch text = strings.TrimRight(text, "="); {
	case f.kind == hexKind:
		t.out, err = hex.AppendDecode(t.out, []byte(text))
	case strings.ContainsAny(text, "-_"):
		t.out, err = base64.RawURLEncoding.AppendDecode(t.out, []byte(text))
	default:
		t.out, err = base64.RawStdEncoding.AppendDecode(t.out, []byte(text))
	}
	t.end(start)
	return err == nil
}

func (t *transcoder) number(f *field, text string) (ok bool) {
	var bits uint64
	kind := protowire.VarintType
	switch f.kind {
	case boolKind:
		bits, ok = protowire.EncodeBool(text == "true"), text == "true" || text == "false"
	case doubleKind:
		double, err := strconv.ParseFloat(text, 64)
		bits, ok, kind = math.Float64bits(double), err == nil, protowire.Fixed64Type
	case timeKind:
		bits, ok = parseUnsigned(text, 64)
		kind = protowire.Fixed64Type
	case flagsKind:
		bits, ok = parseUnsigned(text, 32)
		kind = protowire.Fixed32Type
	case severityKind:
		if bits, ok = parseSigned(text, 32); !ok {
			bits, ok = parseSeverityName(text)
		}
	default:
		bits, ok = parseSigned(text, 64)
	}
	t.integer(f.number, kind, bits)
	return ok
}

func parseUnsigned(text string, size int) (uint64, bool) {
	n, err := strconv.ParseUint(plainDigits(text), 10, size)
	return n, err == nil
}

func parseSigned(text string, size int) (uint64, bool) {
	n, err := strconv.ParseInt(plainDigits(text), 10, size)
	return uint64(n), err == nil
}

// plainDigits rewrites a whole number such as 1.7e18 or 5.0, which a sender that has only doubles writes.
func plainDigits(text string) string {
	if !strings.ContainsAny(text, ".eE") {
		return text
	}
	double, err := strconv.ParseFloat(text, 64)
	if err != nil {
		return text
	}
	return strconv.FormatFloat(double, 'f', -1, 64)
}

// parseSeverityName reads an enum's name. OTLP forbids those, but the Collector takes them.
func parseSeverityName(text string) (uint64, bool) {
	name, ok := strings.CutPrefix(text, "SEVERITY_NUMBER_")
	for i, level := range [...]string{"TRACE", "DEBUG", "INFO", "WARN", "ERROR", "FATAL"} {
		if step, found := strings.CutPrefix(name, level); found {
			n := slices.Index([]string{"", "2", "3", "4"}, step)
			return uint64(4*i + n + 1), ok && n >= 0
		}
	}
	return 0, ok && name == "UNSPECIFIED"
}
