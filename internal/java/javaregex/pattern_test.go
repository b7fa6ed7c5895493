package javaregex_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"flume-agent/internal/java/javaregex"
	"flume-agent/internal/java/javaregex/regextest"
)

func compile(t testing.TB, regex string) *javaregex.Pattern {
	t.Helper()
	p, err := javaregex.Compile(regex)
	if err != nil {
		t.Fatalf("%q: %v", regex, err)
	}
	return p
}

func replaceAll(t *testing.T, regex, text, with string) string {
	t.Helper()
	p := compile(t, regex)
	replacement, err := p.Replacement(with)
	if err != nil {
		t.Fatal(err)
	}
	replaced, found, err := p.Matcher().ReplaceAll(nil, []byte(text), replacement)
	if err != nil {
		t.Fatal(err)
	} else if !found {
		return text
	}
	return string(replaced)
}

// TestDialect shows each match between < and >. test/interop/java compares far more with the JDK itself.
func TestDialect(t *testing.T) {
	for _, c := range [][2]string{
		{`a*`, "<aa><>b<>"},
		{`a+?`, "<a><a>"},
		{`\d++\d|\d{2}`, "<12>3"},
		{`(?>a|ab)c`, "abc <ac>"},
		{`(?:a*|b)*`, "<aa><>b<>"},
		{`(?:ab){2,3}?`, "<abab>ab"},
		{`((?!ab).)+`, "<xa>a<bé>"},
		{`.*\W`, "<a北>b"},
		{`x$`, "x\n<x>\r\n"},
		{`(?m)^.|.$`, "<a>b<c>\r\n<d>\u2028<e>\n"},
		{`(?d).+`, "<a\r>\n<b>"},
		{`(?s)a.b\z`, "<a\nb>"},
		{`\R`, "a<\r\n>b<\u0085>"},
		{`\h+`, "a< \t\u00a0>\n"},
		{`\w+`, "<caf>é"},
		{`(?U)\w+`, "<café>"},
		{`\bcaf\b`, "café <caf>"},
		{`(?i)é|k`, "É<é><K>\u212a"},
		{`(?iu)é|i`, "<É><İ>"},
		{`a(?i)b|c`, "Ab<aB><C>"},
		{`[a-z&&[^aeiou]]+`, "a<bc>e"},
		{`[^a[0-9]]`, "a1<b>"},
		{`[]\w-.]+`, "<]a-.> "},
		{`\p{Alnum}+\p{IsHan}\p{InHiragana}\P{L}`, "<a1北あ.>"},
		{`\Qa.b\E+`, "axb <a.bb>"},
		{`\0101\x42\u0043\x{44}\cI\ud83c\udf0a`, "<ABCD\t🌊>"},
		{"(?x) a b # note\n [c d]", "<abd>"},
		{`(?<=id=)\d+(?!\d*;)`, "id=12; id=<34>"},
		{`(?<!é|ab)c`, "éc abc b<c>"},
		{`(?i)(?<w>\w+) \k<w>`, "<go GO> on"},
		{`(a)\11`, "<aa1>"},
		{`\G\d`, "<1><2> 3"},
		{`a.b|\ufffd`, "<a\xffb><\xc3>é"},
		{`[^"]+é`, "<\x80北é>\""},
	} {
		text := strings.NewReplacer("<", "", ">", "").Replace(c[1])
		if got := replaceAll(t, c[0], text, "<$0>"); got != c[1] {
			t.Errorf("%s gives %q, want %q", c[0], got, c[1])
		}
	}
}

func TestWholeMatch(t *testing.T) {
	p := compile(t, `a|ab|.*\.log`)
	for text, want := range map[string]bool{"ab": true, "x.log": true, "x.log.1": false, "x.log\n": false, "": false} {
		if p.MatchesString(text) != want {
			t.Errorf("%q: want %v", text, want)
		}
	}
	m := p.Matcher()
	defer m.Release()
	if found, err := m.Find([]byte("x.log.1")); !found || err != nil {
		t.Error("Find must take a part")
	}
}

func TestReplacement(t *testing.T) {
	for with, want := range map[string]string{`$1x`: "-ax-", `$12`: "-a2-", `${n}\$\\`: `-a$\-`, `[$2]`: "-[]-", `\n\é`: "-né-", ``: "--"} {
		if got := replaceAll(t, `(?<n>a)(b)?`, "-a-", with); got != want {
			t.Errorf("%s gives %q, want %q", with, got, want)
		}
	}
	for _, with := range []string{`$`, `$x`, `$2`, `${m}`, `${n`, `a\`} {
		if _, err := compile(t, `(?<n>a)`).Replacement(with); err == nil {
			t.Errorf("%s was accepted", with)
		}
	}
}

func TestSplit(t *testing.T) {
	if got, _ := compile(t, `\s*,\s*`).Split(",a , b,,c,,"); !slices.Equal(got, []string{"", "a", "b", "", "c"}) {
		t.Errorf("got %q", got)
	}
}

func TestRefusals(t *testing.T) {
	for regex, want := range map[string]string{
		`a(b`: "a ( is not closed, at `a(b`", `a)`: "closes nothing", `[a`: "not closed", `*.log`: "* has nothing to repeat",
		`a{,2}`: "must start a count", `a{2,1}`: "out of range", `a{99999999999}`: "out of range", `[z-a]`: "backwards",
		`\y`: `\y means nothing`, `a\`: "backslash ends", `\x{110000}`: "malformed", `(?P<n>a)`: "unknown kind of group",
		`(?<n>a)(?<n>b)`: "two groups", `\k<n>`: "no group", `\p{Nope}`: "Nope is unknown", `[a&&]`: "both sides",
		`\X`: "not supported", `\N{DIGIT ONE}`: "not supported", `\b{g}`: "not supported", `(?c)a`: "not supported",
		`(a\1?)+`: "not supported", `\p{InOgham}`: "not supported", `((ab){1000}){1000}`: "too large", `(?:){2000000000}`: "too large",
		strings.Repeat("(", 1e5): "nested", strings.Repeat("[", 1e5): "nested",
	} {
		if _, err := javaregex.Compile(regex); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.20s: got %v, want %q", regex, err, want)
		}
	}
}

// Each of these takes a plain backtracker exponential or quadratic time, far past the budget.
func TestRunawayPatternsGetTheirAnswer(t *testing.T) {
	text := []byte(strings.Repeat("a", 30_000) + "!")
	for regex, want := range map[string]bool{
		`(a+)+$`: false, `(a|aa)*b`: false, `(a*)*b`: false, `^(\w+\s?)*$`: false, `(.*a){8}\d`: false,
		`a.*?a.*?\d`: false, `a\w*\s+$`: false, `(?:a+)+b|!`: true,
	} {
		if found, err := compile(t, regex).Matcher().Find(text); found != want || err != nil {
			t.Errorf("%s: got %v, %v", regex, found, err)
		}
	}
}

func TestSearchIsGivenUp(t *testing.T) {
	m := compile(t, `(a*)\1b|c`).Matcher()
	if _, err := m.Find([]byte(strings.Repeat("a", 20_000))); !errors.Is(err, javaregex.ErrTooExpensive) {
		t.Errorf("got %v", err)
	}
	if found, err := m.Find([]byte("aab")); !found || err != nil {
		t.Errorf("afterwards got %v, %v", found, err)
	}
}

func agree(t *testing.T, p *javaregex.Pattern, text string) {
	t.Helper()
	want, err := regextest.Describe(p.Plain(), text)
	if err != nil {
		return
	}
	for _, variant := range []*javaregex.Pattern{p, p.AlwaysRecording()} {
		if got, err := regextest.Describe(variant, text); got != want {
			t.Fatalf("%q on %q: got %q, %v, want %q", p, text, got, err, want)
		}
	}
}

func TestShortcutsAndMemoryChangeNoAnswer(t *testing.T) {
	g := regextest.New(1)
	for range 2000 {
		p := compile(t, g.Regex(true))
		for range 4 {
			agree(t, p, g.Text())
		}
	}
}

func FuzzCompile(f *testing.F) {
	for _, workload := range regextest.Workloads() {
		f.Add(workload.Regex, "GET 1.2.3.4 id=7 é\xff\r\n")
	}
	f.Fuzz(func(t *testing.T, regex, text string) {
		if p, err := javaregex.Compile(regex); err == nil {
			agree(t, p, text)
			if replacement, err := p.Replacement(text); err == nil {
				_, _, _ = p.Matcher().ReplaceAll(nil, []byte(text), replacement)
			}
		}
	})
}

func TestSearchesDoNotAllocate(t *testing.T) {
	for _, workload := range regextest.Workloads() {
		m, line := compile(t, workload.Regex).Matcher(), workload.Lines(1)[0]
		if allocations := testing.AllocsPerRun(10, func() { _, _ = m.Find(line) }); allocations > 0 {
			t.Errorf("%s allocates %v times", workload.Name, allocations)
		}
	}
}

func BenchmarkFind(b *testing.B) {
	for _, workload := range regextest.Workloads() {
		b.Run(workload.Name, func(b *testing.B) {
			m, lines := compile(b, workload.Regex).Matcher(), workload.Lines(1024)
			for i := 0; b.Loop(); i++ {
				_, _ = m.Find(lines[i%1024])
			}
		})
	}
}
