package config

import (
	"bytes"
	"errors"
	"fmt"
	"iter"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/magiconair/properties"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// parseDocument hands the library one logical line at a time, since it gives
// no line numbers, hides duplicates and mishandles continuations before CRLF.
func parseDocument(document Document, report *Report) map[string]*entry {
	entries := map[string]*entry{}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), document.Text)
	if err != nil || bytes.IndexByte(text, 0) >= 0 {
		report.Add(Diagnostic{Error, Origin{File: document.Name}, "", "this is not a text file; save it as UTF-8"})
		return entries
	}
	for number, line := range logicalLines(string(text)) {
		origin := Origin{document.Name, number}
		key, value, err := parseLine(line)
		if err != nil {
			report.Add(Diagnostic{Error, origin, key, err.Error()})
			continue
		}
		if earlier := entries[key]; earlier != nil {
			report.Add(Diagnostic{Warning, origin, key,
				fmt.Sprintf("duplicate key; this replaces the value on line %d", earlier.origin.Line)})
		}
		entries[key] = &entry{value, origin, firstDroppedEscape(line)}
	}
	return entries
}

const blanks = " \t\f"

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// logicalLines yields each line that is not blank or a comment, joined with its continuations, and its number.
func logicalLines(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		var joined strings.Builder
		start := 0
		for i, line := range strings.Split(lineEnds.Replace(text)+"\n", "\n") {
			line = strings.TrimLeft(line, blanks)
			if joined.Len() == 0 {
				if line == "" || line[0] == '#' || line[0] == '!' {
					continue
				}
				start = i + 1
			}
			if backslashes := len(line) - len(strings.TrimRight(line, `\`)); backslashes%2 == 1 {
				joined.WriteString(line[:len(line)-1])
				continue
			}
			joined.WriteString(line)
			if !yield(start, joined.String()) {
				return
			}
			joined.Reset()
		}
	}
}

func parseLine(line string) (key, value string, err error) {
	// The key is named in errors even when the line cannot be read; the value, which may be a secret, never is.
	rawKey := strings.ToValidUTF8(line[:strings.IndexAny(line+"=", "=:"+blanks)], "?")
	if !utf8.ValidString(line) {
		return rawKey, "", errors.New(`the line is not UTF-8; save the file as UTF-8, or write \uXXXX escapes`)
	}
	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	parsed, err := loader.LoadBytes([]byte(joinSurrogates(line)))
	if err != nil || parsed.Len() != 1 {
		return rawKey, "", errors.New(`cannot read the line; a key must come first, and \u needs four hex digits`)
	}
	key = parsed.Keys()[0]
	value, _ = parsed.Get(key)
	return key, value, nil
}

var escapes = regexp.MustCompile(`\\u([dD][89abAB][[:xdigit:]]{2})\\u([dD][c-fC-F][[:xdigit:]]{2})|\\.`)

// joinSurrogates replaces each escaped UTF-16 pair by its character, which the library would garble.
func joinSurrogates(line string) string {
	return escapes.ReplaceAllStringFunc(line, func(escape string) string {
		if len(escape) < len(`\uD83C\uDF0A`) {
			return escape
		}
		high, _ := strconv.ParseInt(escape[2:6], 16, 32)
		low, _ := strconv.ParseInt(escape[8:], 16, 32)
		return string(utf16.DecodeRune(rune(high), rune(low)))
	})
}

// firstDroppedEscape returns the first character whose backslash means something in a regex and nothing in a properties file.
func firstDroppedEscape(line string) string {
	for _, escape := range escapes.FindAllString(line, -1) {
		if strings.ContainsAny(escape[1:2], `dDsSwWbBhHvVpPQEAZzRx.[](){}|*+?^$123456789`) {
			return escape[1:2]
		}
	}
	return ""
}
