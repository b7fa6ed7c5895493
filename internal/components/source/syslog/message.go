package syslog

import (
	"bytes"
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"flume-agent/flume"
)

// absent stands for a field that the sender does not know.
const absent = "-"

// message is "<PRIORITY>VERSION STAMP HOST TEXT" in its parts. As in Flume,
// RFC 5424's further fields stay in the text.
type message struct {
	priority, version, stamp, host, text []byte
	// time is zero if the stamp is absent.
	time time.Time
}

// readPriority returns the value and length of the "<PRIORITY>" that data starts with, or zeros.
func readPriority(data []byte) (value, length int) {
	s := scanner{rest: data}
	s.expect('<')
	value = s.number(1, 3, 999)
	s.expect('>')
	if s.failed {
		return 0, 0
	}
	return value, len(data) - len(s.rest)
}

// readHeader reads what follows the priority.
func (m *message) readHeader(data []byte, c *calendar) bool {
	if len(data) > 1 && isDigit(data[0]) {
		versioned := m.readFromStamp(data[1:], c)
		if versioned {
			m.version = data[:1]
			return true
		}
	}
	return m.readFromStamp(data, c)
}

func (m *message) readFromStamp(data []byte, c *calendar) (ok bool) {
	data = bytes.TrimPrefix(data, []byte(" "))
	n := len(absent)
	if !bytes.HasPrefix(data, []byte(absent)) {
		m.time, n = c.read(data)
	}
	if n == 0 || n == len(data) || data[n] != ' ' {
		return false
	}
	m.stamp = data[:n]
	m.host, m.text, ok = bytes.Cut(data[n+1:], []byte(" "))
	return ok && len(m.host) > 0
}

// isHost tells a name or address from the "tag:" or "tag[1]:" of a sender that leaves the host out.
func isHost(word []byte) bool {
	if last := word[len(word)-1]; last != ':' && last != ']' {
		return true
	}
	// Addresses such as 2001:db8:: and [::1] end like tags. Counting colons spares most tags the parse.
	if bytes.Count(word, []byte(":")) < 2 {
		return false
	}
	_, err := netip.ParseAddr(string(bytes.Trim(word, "[]")))
	return err == nil
}

// keptFields is the value of keepFields: the parts of the header that stay in the body.
type keptFields struct{ all, priority, version, timestamp, hostname bool }

// UnmarshalText implements encoding.TextUnmarshaler.
func (k *keptFields) UnmarshalText(text []byte) error {
	var problems []error
	for word := range strings.FieldsSeq(strings.ToLower(strings.ReplaceAll(string(text), ",", " "))) {
		switch word {
		case "none", "false":
		case "all", "true":
			k.all = true
		case "priority":
			k.priority = true
		case "version":
			k.version = true
		case "timestamp":
			k.timestamp = true
		case "hostname":
			k.hostname = true
		default:
			problems = append(problems, fmt.Errorf("%q is not one of all, none, priority, version, timestamp, hostname", word))
		}
	}
	return errors.Join(problems...)
}

// body returns the event body for m, which was read from whole.
func (k *keptFields) body(batch *flume.Batch, m *message, whole []byte) []byte {
	if k.all || len(m.text) == 0 {
		return whole
	}
	if *k == (keptFields{}) {
		return m.text
	}
	const punctuation = len("<>   ")
	body := batch.Alloc(len(m.priority) + len(m.version) + len(m.stamp) + len(m.host) + len(m.text) + punctuation)[:0]
	if k.priority {
		body = append(append(append(body, '<'), m.priority...), '>')
	}
	if k.version && len(m.version) > 0 {
		body = append(append(body, m.version...), ' ')
	}
	if k.timestamp {
		body = append(append(body, m.stamp...), ' ')
	}
	if k.hostname {
		body = append(append(body, m.host...), ' ')
	}
	return append(body, m.text...)
}
