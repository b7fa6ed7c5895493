package traversal

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strconv"
	"strings"
	"time"
)

// docs/formats/traversal.md describes the format.
const (
	formatName    = "flume-agent traversal checkpoint"
	formatVersion = "1"
)

// record is one line of the checkpoint file after the first.
type record struct {
	at        time.Time
	documents int64
	cursor    string
	marks     []Mark
}

func appendHeading(dst []byte, repository string, l lineage) []byte {
	return appendLine(dst, []string{formatName, formatVersion, repository, l.origin, l.run})
}

func (r record) appendTo(dst []byte) []byte {
	fields := make([]string, 0, 3+2*len(r.marks))
	fields = append(fields, r.at.UTC().Format(time.RFC3339Nano), strconv.FormatInt(r.documents, 10), r.cursor)
	for _, m := range r.marks {
		fields = append(fields, m.Key, m.Value)
	}
	return appendLine(dst, fields)
}

// appendLine quotes as Go does, since a file name may hold any bytes.
func appendLine(dst []byte, fields []string) []byte {
	start := len(dst)
	for _, field := range fields {
		dst = append(strconv.AppendQuote(dst, field), ' ')
	}
	return append(dst, lineEnd(dst[start:])...)
}

func lineEnd(fields []byte) string { return fmt.Sprintf("%08x\n", crc32.ChecksumIEEE(fields)) }

func parseLine(line []byte) (fields []string, ok bool) {
	end := bytes.LastIndexByte(line, ' ') + 1
	if string(line[end:]) != lineEnd(line[:end]) {
		return nil, false
	}
	for rest := string(line[:end]); rest != ""; {
		quoted, err := strconv.QuotedPrefix(rest)
		if err != nil {
			return nil, false
		}
		field, _ := strconv.Unquote(quoted)
		// A copy, or one surviving mark would keep its whole line in memory.
		fields = append(fields, strings.Clone(field))
		rest = strings.TrimPrefix(rest[len(quoted):], " ")
	}
	return fields, true
}

func parseRecord(line []byte) (r record, ok bool) {
	fields, ok := parseLine(line)
	if !ok || len(fields) < 3 || len(fields)%2 == 0 {
		return r, false
	}
	at, timeErr := time.Parse(time.RFC3339Nano, fields[0])
	documents, countErr := strconv.ParseInt(fields[1], 10, 64)
	r = record{at: at, documents: documents, cursor: fields[2]}
	for pair := range slices.Chunk(fields[3:], 2) {
		r.marks = append(r.marks, Mark{Key: pair[0], Value: pair[1]})
	}
	return r, timeErr == nil && countErr == nil
}

func parseState(text []byte) (State, error) {
	lines := slices.Collect(bytes.Lines(text))
	if len(lines) < 2 {
		return State{}, errors.New("it is cut short")
	}
	heading, ok := parseLine(lines[0])
	switch {
	case !ok || len(heading) < 3 || heading[0] != formatName:
		return State{}, errors.New("it does not begin as a checkpoint does")
	case heading[1] != formatVersion:
		return State{}, fmt.Errorf("it has format version %s, and this agent reads version %s", heading[1], formatVersion)
	}
	state := State{Repository: heading[2]}
	if len(heading) >= 5 {
		state.lineage = lineage{heading[3], heading[4]}
	}
	for i := 1; i < len(lines); i++ {
		r, ok := parseRecord(lines[i])
		// Only the last line can be torn, and only if it was appended: the first two are written by a rename.
		if torn := i > 1 && i == len(lines)-1; !ok && torn {
			break
		} else if !ok {
			return State{}, fmt.Errorf("line %d is damaged", i+1)
		}
		state.StoredAt, state.Documents = r.at, r.documents
		state.Advance(r.cursor, r.marks)
	}
	return state, nil
}
