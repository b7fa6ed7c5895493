package spooldir

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"flume-agent/flume"
	"flume-agent/internal/java/charset"
)

type lineOptions struct {
	Input     charset.Charset `key:"inputCharset" default:"UTF-8" help:"For LINE, the character set of the files. With UTF-8, a file that starts with a UTF-16 byte order mark is read as UTF-16."`
	OnError   string          `key:"decodeErrorPolicy" default:"FAIL" oneof:"FAIL REPLACE IGNORE" help:"For LINE, what undecodable bytes do: end the reading of their file, become U+FFFD, or vanish."`
	MaxLength int             `key:"deserializer.maxLineLength" old:"bufferMaxLineLength" default:"2048" min:"1" max:"2147483647" unit:"characters" help:"For LINE, a longer line is split into events of this length."`
	Output    charset.Charset `key:"deserializer.outputCharset" default:"UTF-8" help:"For LINE, the character set of the events."`
}

// lines makes an event of each line. Its offsets count the text as UTF-8, since a decoder's state cannot be saved.
type lines struct {
	lineOptions
	split func(path string)
}

// input is UTF-16 for a file with that byte order mark, which no UTF-8 text starts with.
func (l lines) input(content *snapshot) charset.Charset {
	if mark := string(content.start[:]); l.Input.IsUTF8() && (mark == "\xff\xfe" || mark == "\xfe\xff") {
		utf16, _ := charset.Lookup("UTF-16") // The name is known.
		return utf16
	}
	return l.Input
}

func (l lines) format(content *snapshot) string {
	return string(lineName) + " " + l.input(content).String()
}

func (l lines) fromFlume(content *snapshot, offset int64) (p position, err error) {
	l.Input, p.Offset = l.input(content), offset
	if !l.Input.IsUTF8() {
		p.Offset, err = io.Copy(io.Discard, l.Input.NewReader(io.LimitReader(content, offset)))
	}
	return p, err
}

func (l lines) open(_ context.Context, content *snapshot, from position) (_ decoder, err error) {
	if content.Size == 0 {
		return &emptyFile{from}, nil
	}
	l.Input = l.input(content)
	text := l.Input.NewReader(content)
	if l.Input.IsUTF8() {
		_, err = content.Seek(from.Offset, io.SeekStart)
	} else {
		_, err = io.CopyN(io.Discard, text, from.Offset)
	}
	const readBytes = 256 << 10
	d := &lineDecoder{lines: l, path: content.path, scanner: bufio.NewScanner(text), offset: from.Offset}
	d.scanner.Buffer(make([]byte, min(content.Size+1, readBytes)), 2*d.window())
	d.scanner.Split(d.scan)
	return d, err
}

type lineDecoder struct {
	lines
	path    string
	scanner *bufio.Scanner
	offset  int64
}

func (*lineDecoder) headers() flume.Headers { return nil }
func (d *lineDecoder) position() position   { return position{Offset: d.offset} }

func (d *lineDecoder) next(batch *flume.Batch) (flume.Event, error) {
	start := d.offset
	if !d.scanner.Scan() {
		return flume.Event{}, cmp.Or(d.scanner.Err(), io.EOF)
	}
	line, ok := d.mend(d.scanner.Bytes())
	if !ok {
		return flume.Event{}, fmt.Errorf("the line at offset %d is not %s; set inputCharset or decodeErrorPolicy", start, d.Input)
	}
	return flume.Event{Body: batch.Copy(d.Output.Encode(line))}, nil
}

// mend applies decodeErrorPolicy. Text from another character set has U+FFFD where it could not be decoded.
func (d *lineDecoder) mend(line []byte) (_ []byte, ok bool) {
	replacement := []byte(string(utf8.RuneError))
	switch isUTF8 := d.Input.IsUTF8(); {
	case isUTF8 && utf8.Valid(line), !isUTF8 && !bytes.Contains(line, replacement):
		return line, true
	case d.OnError == "FAIL":
		return nil, false
	case d.OnError == "REPLACE":
		line, _ = unicode.UTF8.NewDecoder().Bytes(line) // It replaces; it does not fail.
		return line, true
	case isUTF8:
		return bytes.ToValidUTF8(line, nil), true
	default:
		return bytes.ReplaceAll(line, replacement, nil), true
	}
}

// window is enough bytes to tell whether a line is too long.
func (d *lineDecoder) window() int { return (d.MaxLength + 2) * utf8.UTFMax }

// scan is a bufio.SplitFunc. It keeps back an unfinished last line unless the file has truly ended.
func (d *lineDecoder) scan(data []byte, atEOF bool) (advance int, line []byte, _ error) {
	text := data
	if d.offset == 0 {
		text = bytes.TrimPrefix(data, []byte("\ufeff"))
	}
	line = text[:min(len(text), d.window())]
	used, whole := len(line), atEOF && d.scanner.Err() == nil && len(data) > 0
	if i := bytes.IndexByte(line, '\n'); i >= 0 {
		line, used, whole = bytes.TrimSuffix(line[:i], []byte("\r")), i+1, true
	}
	if n := leadingCharacters(line, d.MaxLength); n < len(line) && (whole || len(line)-n > utf8.UTFMax) {
		line, used = line[:n], n
		d.split(d.path)
	} else if !whole {
		return 0, nil, nil
	}
	advance = len(data) - len(text) + used
	d.offset += int64(advance)
	return advance, line, nil
}

// leadingCharacters returns the length in bytes of the first n characters of text.
func leadingCharacters(text []byte, n int) int {
	if len(text) <= n {
		return len(text)
	}
	rest := text
	for ; n > 0 && len(rest) > 0; n-- {
		_, width := utf8.DecodeRune(rest)
		rest = rest[width:]
	}
	return len(text) - len(rest)
}
