package fields

import (
	"errors"
	"slices"
	"strings"

	"flume-agent/internal/format/jsontext"
)

// The places of an access log's fields.
const (
	client = iota
	ident
	user
	timeOfRequest
	method
	path
	protocol
	status
	size
	referrer
	agent
	accessFields
)

// AccessNames returns the names of the fields that ReadAccess gives, in order.
func AccessNames() []string { return slices.Clone(accessNames[:]) }

var accessNames = [accessFields]string{"client", "ident", "user", "time", "method", "path", "protocol", "status", "bytes", "referrer", "agent"}

var (
	errAccessHead    = errors.New(`not an access log line: it does not start with client ident user [time] "`)
	errAccessNumbers = errors.New("not an access log line: no status and size follow the request")
)

// ReadAccess reads a line in the common or the combined format of Apache and nginx. It ignores what follows those fields.
func (r *Record) ReadAccess(line string) error {
	r.Reset()
	r.Fields = slices.Grow(r.Fields, accessFields)[:accessFields]
	for i := range accessFields {
		r.Fields[i].Name, r.Fields[i].Kind = accessNames[i], Null
	}
	rest, ok := r.readHead(line)
	if !ok {
		return errAccessHead
	}
	request, kind, rest := cutQuoted(rest)
	r.readRequest(request, kind)
	for _, place := range [...]int{status, size} {
		if rest, ok = r.readNumber(place, rest); !ok {
			return errAccessNumbers
		}
	}
	for _, place := range [...]int{referrer, agent} {
		if rest, ok = strings.CutPrefix(rest, ` "`); !ok {
			break
		}
		var text string
		text, kind, rest = cutQuoted(rest)
		r.setLogged(place, text, kind)
	}
	return nil
}

// setLogged sets a field from its text in the log.
func (r *Record) setLogged(place int, text string, kind Kind) {
	if text == "-" {
		return
	}
	if kind == Text {
		text = r.unescape(text)
	}
	f := &r.Fields[place]
	f.Value, f.Kind = text, kind
}

// readHead reads the fields before the request, and returns what follows the request's opening quote.
func (r *Record) readHead(line string) (rest string, ok bool) {
	// The client chooses the user's name, with any spaces and brackets, but a quote in it is escaped. So the head is
	// found by its end, and the time from there backwards.
	const headEnd = `] "`
	end, kind := jsontext.PlainPrefix(line)+1-len(headEnd), Plain
	if end < 0 || !strings.HasPrefix(line[end:], headEnd) {
		if end, kind = strings.Index(line, headEnd), Text; end < 0 {
			return "", false
		}
	}
	bracket := end - len("[25/Dec/2026:10:00:00 +0000")
	if bracket < 0 || line[bracket] != '[' || line[bracket+3] != '/' {
		bracket = strings.LastIndexByte(line[:end], '[')
	}
	if bracket < 1 || line[bracket-1] != ' ' {
		return "", false
	}
	r.setLogged(timeOfRequest, line[bracket+1:end], kind)

	head := line[:bracket-1]
	for _, place := range [...]int{client, ident} {
		n := 0
		// Behind proxies, the client is often logged as a list with ", " between its addresses.
		for n < len(head) && (head[n] != ' ' || n > 0 && head[n-1] == ',') {
			n++
		}
		if n == 0 || n == len(head) {
			return "", false
		}
		r.setLogged(place, head[:n], kind)
		head = head[n+1:]
	}
	if head == `""` { // Apache's spelling of an empty name.
		head = ""
	}
	r.setLogged(user, head, kind)
	return line[end+len(headEnd):], true
}

// cutQuoted cuts text at the closing quote that is followed by a space or ends the line. A line that was cut short has none.
func cutQuoted(text string) (quoted string, kind Kind, rest string) {
	closes := func(i int) bool { return text[i] == '"' && (i+1 == len(text) || text[i+1] == ' ') }
	if n := jsontext.PlainPrefix(text); n < len(text) && closes(n) {
		return text[:n], Plain, text[n+1:]
	}
	for from := 0; ; from++ {
		n := jsontext.ClosingQuote(text[from:])
		if n < 0 {
			return text, Text, ""
		}
		if from += n; closes(from) {
			return text[:from], Text, text[from+1:]
		}
	}
}

// readRequest takes all of a request that starts with no method for its path.
func (r *Record) readRequest(request string, kind Kind) {
	n := 0
	for n < len(request) && (request[n]-'A' < 26 || n > 0 && (request[n] == '-' || request[n] == '_')) {
		n++
	}
	if n > 0 && n < len(request) && request[n] == ' ' {
		r.setLogged(method, request[:n], Plain)
		request = request[n+1:]
		if space := strings.LastIndexByte(request, ' '); space >= 0 && strings.HasPrefix(request[space+1:], "HTTP/") {
			r.setLogged(protocol, request[space+1:], kind)
			request = request[:space]
		}
	}
	r.setLogged(path, request, kind)
}

// readNumber reads a space, and then digits or a dash.
func (r *Record) readNumber(place int, text string) (rest string, ok bool) {
	if len(text) < 2 || text[0] != ' ' {
		return "", false
	}
	start, end := 1, 1
	for end < len(text) && text[end]-'0' <= 9 {
		end++
	}
	for start < end-1 && text[start] == '0' { // nginx logs the status 000.
		start++
	}
	if end == start && text[end] == '-' {
		end++
	}
	r.setLogged(place, text[start:end], Literal)
	return text[end:], end > start && (end == len(text) || text[end] == ' ' || text[end] == '\t')
}
