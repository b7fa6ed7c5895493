package redaction

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/netip"
	"net/url"
	"runtime"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"pgregory.net/rapid"
)

// text is some text as it goes in, and as it is to come out.
type text struct{ in, out string }

func (t *text) add(other text) { t.in, t.out = t.in+other.in, t.out+other.out }

func same(s string) text { return text{s, s} }

func drawCard(t *rapid.T) string {
	digits := rapid.StringMatching(`(4\d{3}|5[1-5]\d\d|6011)\d{11}`).Draw(t, "card")
	for check := '0'; ; check++ {
		if card := digits + string(check); passesLuhn([]byte(card)) {
			return card
		}
	}
}

func drawPrivate(t *rapid.T) text {
	switch rapid.IntRange(0, 3).Draw(t, "kind") {
	case 0:
		return text{rapid.StringMatching(`[a-zé𝒜][a-z0-9._+-]{0,8}@([a-z0-9ü]{1,5}\.){1,2}[a-z]{2,4}`).Draw(t, "email"), "[email]"}
	case 1:
		card, separator := drawCard(t), rapid.SampledFrom([]string{"", " ", "-"}).Draw(t, "separator")
		return text{strings.Join([]string{card[:4], card[4:8], card[8:12], card[12:]}, separator), "[card]"}
	case 2:
		address, _ := netip.AddrFromSlice(rapid.SliceOfN(rapid.Byte(), 4, 4).Draw(t, "IPv4"))
		return text{address.String(), "[ip]"}
	default:
		raw := rapid.SliceOfN(rapid.SampledFrom([]byte{0, 0, 0, 0, 1, 0x12, 0xab, 0xff}), 16, 16).Draw(t, "IPv6")
		raw[0] = 0x20
		address, _ := netip.AddrFromSlice(raw)
		return text{rapid.SampledFrom([]string{address.String(), address.StringExpanded()}).Draw(t, "spelling"), "[ip]"}
	}
}

// escaped spells each character of s in any way that JSON allows.
func escaped(t *rapid.T, s string) (out string) {
	for _, c := range s {
		if rapid.IntRange(0, 5).Draw(t, "escape") < 5 {
			quoted, _ := json.Marshal(string(c))
			out += string(quoted[1 : len(quoted)-1])
			continue
		}
		for _, unit := range utf16.AppendRune(nil, c) {
			out += fmt.Sprintf(`\u%04x`, unit)
		}
	}
	return out
}

func drawString(t *rapid.T) text {
	s := same(`"`)
	for range rapid.IntRange(0, 3).Draw(t, "words") {
		private := drawPrivate(t)
		if rapid.IntRange(0, 4).Draw(t, "in a URL") == 4 {
			private.in = url.QueryEscape(private.in)
		}
		s.add(text{escaped(t, private.in), private.out})
		s.add(same(escaped(t, rapid.SampledFrom([]string{"\n", "\t", ", ", " é ", " at 10:00:01 ", "/", `" `}).Draw(t, "filler"))))
	}
	s.add(same(`"`))
	return s
}

func drawJSON(t *rapid.T, depth int) text {
	doc := same(rapid.SampledFrom([]string{"", " ", "\n"}).Draw(t, "space"))
	switch kind := rapid.IntRange(0, 5).Draw(t, "value"); {
	case depth == 0 || depth < 3 && kind > 3:
		doc.add(same(`{"password":"`))
		doc.add(text{escaped(t, rapid.StringMatching(`[a-z"\\\n ]{1,5}`).Draw(t, "password")), "[x]"})
		doc.add(same(`",`))
		doc.add(drawString(t))
		doc.add(same(":["))
		doc.add(drawJSON(t, depth+1))
		doc.add(same(","))
		doc.add(drawJSON(t, depth+1))
		doc.add(same("]}"))
	case depth < 3 && kind == 3:
		inner := drawJSON(t, depth+1)
		in, _ := json.Marshal(`{"a":` + inner.in + "}")
		out, _ := json.Marshal(`{"a":` + inner.out + "}")
		doc.add(text{string(in), string(out)})
	case kind == 2:
		doc.add(text{drawCard(t), `"[card]"`})
	case kind == 1:
		doc.add(same(rapid.SampledFrom([]string{"9007199254740993", "1.50e+3", "null", "true", "1798192800500"}).Draw(t, "scalar")))
	default:
		doc.add(drawString(t))
	}
	return doc
}

func TestJSONLosesItsPrivateValuesAndNothingElse(t *testing.T) {
	r := New(rules(t, "x", `"password":"[^"]*"`))
	rapid.Check(t, func(t *rapid.T) {
		if doc := drawJSON(t, 0); redacted(t, r, doc.in) != doc.out {
			t.Fatalf("%s\n got %s\nwant %s", doc.in, redacted(t, r, doc.in), doc.out)
		}
	})
}

func FuzzRedact(f *testing.F) {
	for _, seed := range append(clean, `{"a":"x\n a\u0040b.org","n":4111111111111111,"m":"{\"p\":\"::1\"}"}`, `"%22%5Cn10.0.0.1\x41`, "[::ffff:1.2.3.4]:80 4111 1111 1111 1111") {
		f.Add([]byte(seed), uint8(0))
		f.Add([]byte(seed), uint8(2))
	}
	redactors := []*Redactor{New(rules(f))}
	for _, source := range []string{`"p":"[^"]*"`, `a\S+`, `\\.{1,3}`, `(?s).{3}`, `[^a]+`, `\W`, `(?<=[=:]).+`} {
		redactors = append(redactors, New(rules(f, "x", source)))
	}
	f.Fuzz(func(t *testing.T, body []byte, choice uint8) {
		given := bytes.Clone(body)
		result, values, err := redactors[int(choice)%len(redactors)].Redact(body)
		isDocument := json.Valid(body) && bytes.ContainsAny(body, `"[{`)
		switch {
		case !bytes.Equal(body, given):
			t.Fatal("the text was written into")
		case err != nil:
		case values == 0 && !bytes.Equal(result, body), isDocument && !json.Valid(result):
			t.Fatalf("%q became %q", body, result)
		}
	})
}

// FuzzNoNeighbourHidesAValue puts values between any two texts.
func FuzzNoNeighbourHidesAValue(f *testing.F) {
	f.Add(`{"a":"\`, `"}`)
	f.Add(`1 4000 %2`, `1111 "\u00`)
	r := New(rules(f, "x", `pin=\d+`))
	f.Fuzz(func(t *testing.T, before, after string) {
		for _, value := range []string{"annabel@example.com", "4012 8888 8888 1881", "198.51.100.77", "2001:db8::7777", "pin=7291"} {
			result, _, err := r.Redact([]byte(before + " " + value + " " + after))
			if part := value[3 : len(value)-1]; err == nil && bytes.Contains(result, []byte(part)) && !strings.Contains(before+after, part[1:4]) {
				t.Fatalf("%q", result)
			}
		}
	})
}

// A quadratic search of any of these would take minutes.
func TestTimeIsInStepWithSize(t *testing.T) {
	const size = 1 << 18
	redactors := []*Redactor{New(rules(t)), New(rules(t, "x", `token=\S+`, "y", `"p":"[^"\\]*"`))}
	for _, unit := range []string{
		"a", "@", "a@", "a@b.", "a@b.cc", "é", "1", "4111 ", "4242 ", "4111111111111111a", "1.", "1.1.1.1 ", ":", "a:", "::1 ", "a:1.", "a:a.", `\`, `"`, `"\n`, "%25", "%41", "%40a.bc",
		"[", `{"a":`, `{`, " ", `token=a","`, `\n","`, `p":"a","`,
	} {
		body := strings.Repeat(unit, size/len(unit))
		for _, form := range []string{"%s", `{"a":["%s"]}`, `{"p":"%s":1}`} {
			for _, r := range redactors {
				start := time.Now()
				if _, _, err := r.Redact(fmt.Appendf(nil, form, body)); err != nil || time.Since(start) > 20*time.Second {
					t.Errorf("%q in %s took %v: %v", unit, form, time.Since(start), err)
				}
			}
		}
	}
}

func TestATextOfNothingButMatchesTakesLittleMemory(t *testing.T) {
	const matches, bytesEach = 1 << 18, 64
	for _, text := range []string{strings.Repeat("::1 ", matches), "[" + strings.Repeat(`"a",`, matches) + "1]"} {
		r, in := New(rules(t, "x", "a")), []byte(text)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, values, err := r.Redact(in)
		runtime.ReadMemStats(&after)
		if each := (after.TotalAlloc - before.TotalAlloc) / matches; err != nil || values != matches || each > bytesEach {
			t.Errorf("%.8s: %d values took %d bytes each, %v", text, values, each, err)
		}
	}
}
