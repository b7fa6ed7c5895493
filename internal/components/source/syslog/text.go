package syslog

import (
	"bytes"
	"unicode/utf8"

	"flume-agent/internal/java/charset"
)

// textCheck tells whether messages are valid in a charset. Its zero value passes all.
type textCheck struct {
	set *charset.Charset
	// allUTF8 says that the bytes which the messages are now cut from are valid as a whole.
	allUTF8 bool
}

// preview checks all that was read at once, which is several times faster than a message at a time.
func (c *textCheck) preview(data []byte) {
	c.allUTF8 = c.set != nil && c.set.IsUTF8() && utf8.Valid(data)
}

// passes takes a message that is not empty.
func (c *textCheck) passes(message []byte) bool {
	// A message's length may have cut a character in two.
	return c.set == nil || c.allUTF8 && message[0]|message[len(message)-1] < utf8.RuneSelf || c.decodes(message)
}

func (c *textCheck) decodes(message []byte) bool {
	if c.set.IsUTF8() {
		return utf8.Valid(message)
	}
	return !bytes.ContainsRune(c.set.Decode(message), utf8.RuneError)
}
