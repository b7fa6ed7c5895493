package framing

import (
	"bytes"
	"slices"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"flume-agent/internal/testing/expect"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// frames feeds text in pieces of that size, and marks each cut with "…".
func frames(s Splitter, text []byte, piece int) (all []string) {
	var pending []byte
	take := func(end bool) {
		for {
			frame, rest, ok := s.Next(pending, end)
			pending = rest
			if !ok {
				return
			}
			shown := string(frame.Data)
			if frame.Continued {
				shown = "…" + shown
			}
			if frame.Incomplete {
				shown += "…"
			}
			all = append(all, shown)
		}
	}
	for more := range slices.Chunk(text, piece) {
		pending = append(pending, more...)
		take(false)
	}
	take(true)
	return all
}

func TestSplitter(t *testing.T) {
	counting := Splitter{Limit: 20, OctetCounts: true}
	for name, c := range map[string]struct {
		splitter Splitter
		text     string
		want     []string
	}{
		"lines":                  {Splitter{Limit: 9}, "a\n\nb\r\nc", []string{"a", "", "b\r", "c"}},
		"carriage returns":       {Splitter{Limit: 9, CarriageReturns: true}, "a\r\nb\rc\n\r\nd\r", []string{"a", "b", "c", "", "d"}},
		"at the limit":           {Splitter{Limit: 3}, "abc\nd\n", []string{"abc", "d"}},
		"past the limit":         {Splitter{Limit: 3}, "abcdefg\nh\n", []string{"abc…", "…def…", "…g", "h"}},
		"characters":             {Splitter{Limit: 2, Runes: true}, "北京\n北京市\n", []string{"北京", "北京…", "…市"}},
		"counted":                {counting, "6 <1>a\nb4 <2>c", []string{"<1>a\nb", "<2>c"}},
		"counted and lines":      {counting, "4 <1>a<2>b\n4 <3>c", []string{"<1>a", "<2>b", "<3>c"}},
		"a line with a number":   {counting, "404 not found\n", []string{"404 not found"}},
		"a count that is absurd": {counting, "999999999 <1>a\n", []string{"999999999 <1>a"}},
		"counted, cut short":     {counting, "9 <1>a", []string{"<1>a…"}},
		"counted, too long":      {Splitter{Limit: 10, OctetCounts: true}, "12 <1>456789\nab4 <2>c", []string{"<1>456789\n…", "…ab", "<2>c"}},
	} {
		t.Run(name, func(t *testing.T) {
			for piece := 1; piece <= len(c.text); piece++ {
				expect.Equal(t, frames(c.splitter, []byte(c.text), piece), c.want...)
			}
		})
	}
}

func TestNULEndsAMessageOnlyInAStreamThatBeginsSo(t *testing.T) {
	// | stands for NUL.
	for text, want := range map[string][]string{
		"<1>a|":                       {"<1>a"},
		"<1>a|<2>b|<3>c|":             {"<1>a", "<2>b", "<3>c"},
		"<1>a\ntrace|<2>b|":           {"<1>a", "trace", "<2>b"},
		"<1>a|<2>b\nc\n":              {"<1>a|<2>b", "c"},
		"<1>a\n|<2>b|":                {"<1>a", "", "<2>b"},
		"<1>a|<2>0123456789|<3>c\nd|": {"<1>a", "<2>012345678…", "…9", "<3>c", "d"},
		"<1>0123456789|<2>b|":         {"<1>012345678…", "…9", "<2>b"},
		"<1>a|b\n<2>c|\n":             {"<1>a|b", "<2>c|"},
		"<1>a|\n<2>b|":                {"<1>a|", "<2>b|"},
		"<1>a|<2>b\n<3>c\n":           {"<1>a|<2>b", "<3>c"},
		"<1>a\n<2>b|<3>c|":            {"<1>a", "<2>b|<3>c|"},
		"\n<1>a|<2>b|":                {"", "<1>a", "<2>b"},
		"a|<1>b|":                     {"a|<1>b|"},
		"9 <1>a|<2>|<3>b|":            {"<1>a|<2>|", "<3>b|"},
	} {
		for piece := 1; piece <= len(text); piece++ {
			got := frames(Splitter{Limit: 12, OctetCounts: true, NULs: true}, []byte(strings.ReplaceAll(text, "|", "\x00")), piece)
			if shown := strings.ReplaceAll(strings.Join(got, "¶"), "\x00", "|"); shown != strings.Join(want, "¶") {
				t.Errorf("%q in pieces of %d gives %q", text, piece, shown)
			}
		}
	}
}

// FuzzLinesKeepTheirNULs checks that once two messages have come as lines, nothing that follows is framed otherwise.
func FuzzLinesKeepTheirNULs(f *testing.F) {
	f.Add([]byte("\x00<1>b\x00<2>c\n5 <3>\x00\x00"), uint8(1))
	f.Fuzz(func(t *testing.T, rest []byte, piece uint8) {
		text := slices.Concat([]byte("<1>a\n<1>"), rest)
		expect.Equal(t, frames(Splitter{Limit: 12, OctetCounts: true, NULs: true}, text, int(piece)+1),
			frames(Splitter{Limit: 12, OctetCounts: true}, text, len(text))...)
	})
}

// FuzzSplitter checks that frames do not depend on how the bytes arrive.
func FuzzSplitter(f *testing.F) {
	f.Add([]byte("6 <1>a\nb4 <2>c\r\n北京 and a long line\n"), uint8(0), uint8(1))
	f.Fuzz(func(t *testing.T, text []byte, mode, piece uint8) {
		s := []Splitter{{Limit: 12, OctetCounts: true}, {Limit: 4, Runes: true}, {Limit: 4, CarriageReturns: true}}[mode%3]
		expect.Equal(t, frames(s, bytes.Clone(text), int(piece)+1), frames(s, text, len(text)+1)...)
	})
}
