// Package regextest makes random regexes and texts, and describes what a regex does with a text.
package regextest

import (
	"fmt"
	"math/rand/v2"
	"strings"

	"flume-agent/internal/java/javaregex"
)

// Generator draws from a small alphabet, so that regexes often match.
type Generator struct{ *rand.Rand }

// New returns a generator that repeats itself for the same seed.
func New(seed uint64) Generator { return Generator{rand.New(rand.NewPCG(seed, 0))} }

// OneOf picks one of the words in choices.
func (g Generator) OneOf(choices string) string {
	words := strings.Fields(choices)
	return words[g.IntN(len(words))]
}

// Text returns a short text.
func (g Generator) Text() string {
	alphabet := []rune("aaaabbbcAB1_ -\n\réÉ北\u2028")
	text := make([]rune, g.IntN(12))
	for i := range text {
		text[i] = alphabet[g.IntN(len(alphabet))]
	}
	return string(text)
}

// Regex returns a well-formed regex. Only with anyGroups does it capture inside
// a lookaround, atomic group or repeated group, where Java may keep what was
// captured on a path that failed.
func (g Generator) Regex(anyGroups bool) string {
	w := writer{Generator: g, anyGroups: anyGroups}
	if g.IntN(4) == 0 {
		w.WriteString("(?" + g.OneOf("i iu m s d md U is") + ")")
	}
	w.choice(3, true)
	return w.String()
}

type writer struct {
	Generator
	strings.Builder
	anyGroups bool
	// opened counts the groups, and closed is the last one that ended.
	opened, closed int
}

const (
	characters  = `a a a b b c A é 北 \n \r \x20 . . [ab] [^a] [^\n] [a-c&&[^b]] [é-北] \w \W \d \s \S \h \V \p{L} \p{Lower} \P{Alnum}`
	quantifiers = `* * + + ? ? {2} {0,2} {1,3} {2,} {0}`
)

func (w *writer) choice(depth int, mayCapture bool) {
	for {
		for range w.IntN(4) + depth/3 {
			w.item(depth, mayCapture)
		}
		if w.IntN(4) > 0 {
			return
		}
		w.WriteString("|")
	}
}

func (w *writer) item(depth int, mayCapture bool) {
	quantifier := ""
	if w.IntN(5) < 2 {
		quantifier = w.OneOf(quantifiers) + [...]string{"", "", "", "?", "?", "+"}[w.IntN(6)]
	}
	switch n := w.IntN(20); {
	case n < 2:
		w.WriteString(w.OneOf(`^ $ \b \B \A \z \Z \G (?i) (?-i)`))
	case n < 3:
		w.WriteString(w.OneOf("(?<= (?<!") + w.OneOf(characters) + w.OneOf("a {1,2} |bc ?b $") + ")")
	case n < 4 && w.closed > 0:
		fmt.Fprintf(w, `\%d%s`, w.closed, quantifier)
	case n < 6 && depth > 0 && mayCapture && w.opened < 9 && !strings.HasSuffix(quantifier[min(1, len(quantifier)):], "+"):
		w.opened++
		w.WriteString("(" + w.OneOf(characters))
		w.choice(depth-1, false)
		w.WriteString(")" + quantifier)
	case n < 7 && depth > 0:
		w.WriteString("(?:(?!" + w.OneOf(characters) + w.OneOf("a b ? |c") + ")" + w.OneOf(characters) + ")" + quantifier)
	case n < 11 && depth > 0:
		w.group(depth, mayCapture && quantifier == "" || w.anyGroups)
		w.WriteString(quantifier)
	default:
		w.WriteString(w.OneOf(characters) + quantifier)
	}
}

func (w *writer) group(depth int, mayCapture bool) {
	if mayCapture && w.opened < 9 && w.IntN(3) > 0 {
		w.opened++
		number := w.opened
		w.WriteString("(")
		w.choice(depth-1, true)
		w.closed = number
	} else {
		head := w.OneOf("(?: (?: (?: (?: (?i: (?> (?= (?!")
		w.WriteString(head)
		w.choice(depth-1, mayCapture && strings.HasSuffix(head, ":"))
	}
	w.WriteString(")")
}

// Describe gives whether p matches all of text, the groups of its first match, and text with every match marked.
func Describe(p *javaregex.Pattern, text string) (string, error) {
	m := p.Matcher()
	defer m.Release()
	whole, err := m.Matches([]byte(text))
	if err != nil {
		return "", err
	}
	description := fmt.Appendf(nil, "%v ", whole)
	found, err := m.Find([]byte(text))
	if !found {
		return string(description), err
	}
	mark := []byte("<$0")
	for group := 1; group <= p.Groups(); group++ {
		captured, tookPart := m.Group(group)
		description = fmt.Appendf(description, "%v:%s ", tookPart, captured)
		mark = fmt.Appendf(mark, "|$%d", group)
	}
	replacement, err := p.Replacement(string(mark) + ">")
	if err != nil {
		return "", err
	}
	description, _, err = m.ReplaceAll(description, []byte(text), replacement)
	return string(description), err
}
