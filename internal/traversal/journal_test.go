package traversal

import (
	"bytes"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/testing/expect"
)

const goldenState = `"flume-agent traversal checkpoint" "1" "repo" "O" "R" 7c6c23e2
"2026-01-02T03:04:05Z" "1" "one" "a" "v1" "caf\xe9\n" "v1" 01ab3e60
"2026-01-02T03:04:06Z" "2" "two" "a" "" bb61283e
`

func TestFormat(t *testing.T) {
	at := time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC)
	text := record{at, 1, "one", []Mark{{Key: "a", Value: "v1"}, {Key: "caf\xe9\n", Value: "v1"}}}.appendTo(appendHeading(nil, "repo", lineage{"O", "R"}))
	text = record{at.Add(time.Second), 2, "two", []Mark{{Key: "a", Value: ""}}}.appendTo(text)
	same(t, string(text), goldenState)
	state, err := parseState(text)
	expect.NoError(t, err)
	same(t, state.Cursor, "two")
	same(t, maps.Equal(state.Marks, map[string]string{"caf\xe9\n": "v1"}), true)
}

func TestTornTailIsDroppedAndWritingGoesOn(t *testing.T) {
	for end := strings.Index(goldenState, `"2026-01-02T03:04:06Z"`); end < len(goldenState); end += 7 {
		dir := t.TempDir()
		expect.NoError(t, os.WriteFile(filepath.Join(dir, fileName), []byte(goldenState[:end]), 0o600))
		j, state, err := openJournal(dir, "repo")
		expect.NoError(t, err)
		same(t, state.Cursor, "one")
		expect.NoError(t, j.begin(state))
		expect.NoError(t, j.append(record{cursor: "three"}))
		expect.NoError(t, j.close())
		state, err = ReadState(dir)
		expect.NoError(t, err)
		same(t, state.Cursor, "three")
		same(t, len(state.Marks), 2)
	}
}

func TestDamageIsNamed(t *testing.T) {
	future := string(appendLine(nil, []string{formatName, "2", "repo"})) + "more\n"
	for text, want := range map[string]string{
		strings.Replace(goldenState, "one", "0ne", 1): "line 2 is damaged",
		"":                     "cut short",
		"something\nelse\n":    "does not begin as a checkpoint",
		future:                 "format version 2",
		goldenState + "x\ny\n": "line 4 is damaged",
	} {
		dir := t.TempDir()
		expect.NoError(t, os.WriteFile(filepath.Join(dir, fileName), []byte(text), 0o600))
		if _, _, err := openJournal(dir, "repo"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
		_, err := Reset(dir)
		expect.NoError(t, err)
	}
}

func TestFileStaysInProportionToItsMarks(t *testing.T) {
	dir := t.TempDir()
	j, _, err := openJournal(dir, "repo")
	expect.NoError(t, err)
	defer j.close()
	expect.NoError(t, j.begin(State{}))
	padding := strings.Repeat("x", 64<<10)
	for i := range 40 {
		expect.NoError(t, j.append(record{cursor: strconv.Itoa(i), marks: []Mark{{Key: "a", Value: padding}, {Key: strconv.Itoa(i), Value: "v"}}}))
		expect.NoError(t, j.compactIfLong())
	}
	info, err := os.Stat(filepath.Join(dir, fileName))
	expect.NoError(t, err)
	same(t, info.Size() < 10*int64(len(padding)), true)
	state, err := ReadState(dir)
	expect.NoError(t, err)
	same(t, state.Cursor, "39")
	same(t, len(state.Marks), 41)
}

func TestNothingIsWrittenAfterAFailedWrite(t *testing.T) {
	j, _, err := openJournal(t.TempDir(), "repo")
	expect.NoError(t, err)
	defer j.close()
	expect.NoError(t, j.begin(State{}))
	p := newProgress(Checkpoint{})
	p.add(&Batch{Cursor: "1"}, nil)
	good := j.file
	j.file, err = os.Open(good.Name())
	expect.NoError(t, err)
	same(t, p.storeSafe(j) != nil, true)
	expect.NoError(t, j.file.Close())
	j.file = good
	same(t, p.storeSafe(j) != nil, true)
	same(t, len(p.unstored), 1)
}

func FuzzState(f *testing.F) {
	f.Add([]byte(goldenState), "a b", `"\`)
	f.Fuzz(func(t *testing.T, text []byte, key, cursor string) {
		if state, err := parseState(text); err == nil {
			state.recovered([]flume.Cursor{{Key: cursorKey, Value: cursor}})
		}
		line := record{cursor: cursor, marks: []Mark{{Key: key, Value: "v"}}}.appendTo(nil)
		same(t, bytes.Count(line, []byte("\n")), 1)
		r, ok := parseRecord(line)
		same(t, ok && r.cursor == cursor && r.marks[0].Key == key, true)
	})
}
