//go:build interop

package java_test

import (
	"flag"
	"strings"
	"testing"

	"flume-agent/internal/java/javaregex"
	"flume-agent/internal/java/javaregex/regextest"
)

var seed = flag.Uint64("seed", 1, "seed of the random regexes and times")

func (e *exam) describe(regex string, texts ...string) {
	p, err := javaregex.Compile(regex)
	for _, text := range texts {
		e.ask(func() (string, error) {
			if err != nil {
				return "", err
			}
			return regextest.Describe(p, text)
		}, "describe", regex, text)
	}
}

func TestRandomRegexes(t *testing.T) {
	var e exam
	g := regextest.New(*seed)
	for range 20_000 {
		e.describe(g.Regex(false), g.Text(), g.Text(), g.Text(), g.Text())
	}
	e.mark(t)
}

// TestRandomSyntax strings operators together anyhow: both sides must refuse the result, or agree on it.
func TestRandomSyntax(t *testing.T) {
	const tokens = `a b e - - ] ] [ [ [^ ^ $ & && ( ) (?: (?x) (?i) (?<n> \k<n> | * + ? { } {1} {1,2} , # \x20 \ \Q \E \d \v \0 \1 \x4 1 \cA \R \pL`
	var e exam
	g := regextest.New(*seed)
	for range 60_000 {
		var regex strings.Builder
		for range 1 + g.IntN(7) {
			regex.WriteString(g.OneOf(tokens))
		}
		if !isDocumentedDifference(regex.String()) {
			e.describe(regex.String(), "ab-e]^&[1 ,A#\r\n{}\\aab")
		}
	}
	e.mark(t)
}

func isDocumentedDifference(regex string) bool {
	_, err := javaregex.Compile(regex)
	if err == nil {
		return strings.Contains(regex, "()*") || strings.Contains(regex, ">)*")
	}
	return strings.Contains(err.Error(), "is not supported") || strings.Contains(err.Error(), "&& needs")
}

func TestRealRegexes(t *testing.T) {
	texts := []string{
		`192.0.2.1 - frank [10/Oct/2000:13:55:36 -0700] "GET /a.gif?x=1&y=%20 HTTP/1.0" 200 2326 "http://example.com/" "Mozilla/4.08 [en]"`,
		"2024-02-29 23:59:58,123 ERROR [main] c.e.App: 失败 id=a7 [x] go go\n\tat c.e.App.main(App.java:12)\r\n",
		`{"type":"start","user":"José 🌊","mail":"a.b@example.com","phone":"13812345678"}`,
		"<34>Oct 11 22:14:15 host su[230]: 'su root' failed\u00a0on e\u0301 ΣΑΣ σας Straße İi ıI", `a,"b,""c""",,d`, "",
	}
	var e exam
	for regex := range strings.Lines(`^(\S+) (\S+) (\S+) \[([^\]]+)\] "(\w+) (\S+) ([^"]*)" (\d{3}) (\d+|-) "([^"]*)" "([^"]*)"$
		^(?:\n)?(\d\d\d\d-\d\d-\d\d\s\d\d:\d\d)
		((25[0-5]|2[0-4]\d|1?\d?\d)\.){3}(\d+)
		(?<=id=)(\p{Alnum}++)(?!;)\h\Q[x]\E (?<word>\w+) \2
		"type":"(.*?)"
		(?s)^(.*?)\s+(ERROR|WARN|FATAL)\b(.*)$
		(?m)^\s+at (?:(\w+)\.)+(\w+)\((.+):(\d+)\)$
		([\w.+-]+)@(\w+(\.\w+)+)
		(?:^|,)("(?:[^"]|"")*"|[^,]*)
		[?&](\w+)=([^&\s]*)
		^((?!ERROR).)+$
		((?!失败|\d\d).)*(\w)+
		^(?=.*GET)(?=.*200).+
		[\u4e00-\u9fa5]+|\p{IsHan}|\x{1F30A}
		[\ud800\udc00-\udbff\udfff]|\ud83c\udf0a
		(?x) (\d{3}) \d{4} (\d{4})  # a phone number
		(?iu)σας|josÉ|STRASSE
		(?iu)i+
		(?U)\b\w+\b
		\b\S+?\b
		(?i)(\w)\1
		\R
		(?<![\d.])\d+(?![\d.])
		(?<=\[\w{1,9})\]
		(?:(a)|(b)|.){1,30}?$
		(\d+[-:]?)+
		(?:<(\d{1,3})>)?(\w{3}) +(\d+)`) {
		e.describe(strings.TrimSpace(regex), texts...)
	}
	e.mark(t)
}

func TestCharacterProperties(t *testing.T) {
	var text []rune
	for r := range rune(0x250) {
		text = append(text, r)
	}
	text = append(text, []rune("\u0301\u0378Σσжא٣\u1680\u180e\u2007\u200d\u2028\u2029‿€Ⅷⓐ\u3000。あア北한\ue000\ufdd0Ａ１，😀𝐀")...)
	var e exam
	for name := range strings.FieldsSeq(`Lower Upper ASCII Alpha Digit Alnum Punct Graph Print Blank Cntrl XDigit Space
		L Lu Ll Lt LC LD L1 all M Mn N Nd P Pc S Sc Z Zs C Cc Cf Cn Co IsL IsLu gc=Nd IsLatin IsHAN sc=Greek script=cyrillic
		IsAlphabetic IsIdeographic IsLetter IsLowercase IsUppercase IsTitlecase IsPunctuation IsControl IsWhite_Space IsDigit
		IsHex_Digit IsJoin_Control IsNoncharacter_Code_Point IsAssigned IsAlnum IsBlank IsGraph IsPrint IsWord IsAlpha IsPunct IsASCII
		javaLowerCase javaUpperCase javaTitleCase javaWhitespace javaDigit javaLetter javaLetterOrDigit javaAlphabetic
		javaIdeographic javaSpaceChar javaISOControl javaDefined InBasicLatin InLatin-1Supplement InGreek blk=Hiragana
		InCJKUnifiedIdeographs InCJK_UNIFIED_IDEOGRAPHS InCombiningDiacriticalMarks InEmoticons Han lower Nope`) {
		for _, flags := range []string{"", "(?i)", "(?U)"} {
			e.describe(flags+`\p{`+name+`}+`, string(text))
		}
	}
	for class := range strings.FieldsSeq(`\w \d \s \h \v . [a-z] [^k] [à-ÿ] [Z-a] \0101 \e`) {
		for _, flags := range []string{"", "(?i)", "(?iu)", "(?U)", "(?d)"} {
			e.describe(flags+class+"+", string(text))
		}
	}
	e.mark(t)
}

func TestReplacementsAndSplit(t *testing.T) {
	var e exam
	g := regextest.New(*seed)
	for range 5000 {
		regex := g.OneOf(`(?<n>a)(x)? a* (a)()()()()()()()()()(b)`)
		with := g.OneOf(`$ $1 $0 x \ ${n} ${m} ${`) + g.OneOf(`$ 1 2 0 \ é } $2`) + g.OneOf(`1 x $ \$ \\`)
		e.ask(func() (string, error) {
			p, _ := javaregex.Compile(regex)
			replacement, err := p.Replacement(with)
			if err != nil {
				return "", err
			}
			text, _, err := p.Matcher().ReplaceAll(nil, []byte("-ab-aa"), replacement)
			return string(text), err
		}, "replace", regex, "-ab-aa", with)

		separator, text := g.OneOf(`a a* \s*-\s* \b [b-]+ x?`), g.Text()
		e.ask(func() (string, error) {
			p, _ := javaregex.Compile(separator)
			pieces, err := p.Split(text)
			return strings.Join(pieces, "|"), err
		}, "split", separator, text)
	}
	e.mark(t)
}
