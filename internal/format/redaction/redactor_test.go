package redaction

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"

	"flume-agent/internal/java/javaregex"
)

// rules has every built-in kind, and regexes that are given as a name and a source in turn.
func rules(t testing.TB, regexes ...string) Rules {
	t.Helper()
	all := Rules{Email: true, Card: true, IP: true}
	for i := 0; i < len(regexes); i += 2 {
		pattern, err := javaregex.Compile(regexes[i+1])
		if err != nil {
			t.Fatal(err)
		}
		all.Regexes = append(all.Regexes, Regex{regexes[i], pattern})
	}
	return all
}

func redacted(t interface{ Fatalf(string, ...any) }, r *Redactor, text string) string {
	result, _, err := r.Redact([]byte(text))
	if err != nil {
		t.Fatalf("%.200q: %v", text, err)
	}
	return string(result)
}

// wantMarked checks texts in which «name|value» marks each value that is to be hidden. A name in quotes is written in quotes.
func wantMarked(t *testing.T, rules Rules, texts ...string) {
	t.Helper()
	r := New(rules)
	for _, marked := range texts {
		parts := strings.Split(marked, "«")
		in, want := parts[0], parts[0]
		for _, part := range parts[1:] {
			name, rest, _ := strings.Cut(part, "|")
			value, rest, _ := strings.Cut(rest, "»")
			bare := strings.TrimLeft(name, `\"`)
			quote := strings.TrimSuffix(name, bare)
			in, want = in+value+rest, want+quote+"["+bare+"]"+quote+rest
		}
		if got := redacted(t, r, in); got != want {
			t.Errorf("%s\n got %s\nwant %s", in, got, want)
		}
	}
}

func TestEmail(t *testing.T) {
	wantMarked(t, rules(t),
		"«email|ann@example.com»", "to <«email|Ann.O'Neil+x_1@mail-1.example.co.uk»>, '«email|b@c.de»'.", "user=«email|a@b.org»&x=1",
		"see «email|a@b.org». Or...", "«email|jörg@müller.example» «email|иван@пример.рф» «email|用户@例子.公司»", "«email|a@b.xn--p1ai»",
		"请联系«email|ann@example.com»谢谢", "«email|j\xf6rg@example.com»", `CORP\«email|nancy@example.com»`, "«email|a@b.com»-1 «email|a@b.com».2",
		"?a=1%20«email|ann%2Bx%40example%2Ecom»%26b", "«email|ann%252540example.com»", "«email|j%C3%B6rg%40example.com»", `"«email|j\xC3\xB6rg@example.com»"`,
		"x%20«email|ann@example.com»", "«email|a%ab@example.com»", `«email|ann\u0040example.com»`, "«email|a@b.com_c@d.com»",
		"@ann a@ a@b root@localhost lodash@4.17.21 mod@v1.2.3/a.go Object@1b6d3586 a@.com @b.com a@b.c", "root@«ip|10.0.0.1»",
	)
}

func TestCard(t *testing.T) {
	wantMarked(t, rules(t),
		"«card|4111111111111111»", "«card|4111 1111 1111 1111», «card|5500-0000-0000-0004» and «card|3782 822463 10005»", "«card|378282246310005» «card|4222222222222»",
		"«card|2223003122003222» «card|6011111111111117» «card|3530111333300000» «card|30569309025904» «card|6205500000000000004»",
		"200 «card|4111 1111 1111 1111» 123 12/29", "2026 «card|4111-1111-1111-1111»-2026", "12 «card|4111111111111111» 34", "«card|6205 5000 0000 0000 004»",
		"«card|4242 4242 4242 4242» «card|4242 4242 4242 4242»", "«card|4008 4111 1111 1111 1111»", "pan«card|4111111111111111»x B«card|4111111111111111»^",
		"«card|4111+1111+1111+1111»", "n%20«card|4111%201111%201111%201111»", "«card|4111\u00a01111\u00a01111\u00a01111»", "5%«card|4111111111111111»", "«card|4111111111111111».0",
		"4111111111111112 1798192800500 1798192800507 1798192800500123456 9007199254740993", "94111111111111111 41111111111111110 0.4111111111111111",
		"4111 1111 1111 11112", "ab4111111111111111cdef0123456789", "abcd4111-1111-1111-1111-abcdef012345", "2026-12-25 10:00:01 4111 1111",
	)
}

func TestIP(t *testing.T) {
	wantMarked(t, rules(t),
		"«ip|192.0.2.7»", "«ip|10.0.0.1»:8080, «ip|10.0.0.0»/8, «ip|10.0.0.1»-«ip|10.0.0.9».", "http://«ip|10.0.0.1»/ host/«ip|10.0.0.1» ip«ip|010.000.000.001»", "«ip|10.0.0.1».443",
		"1.2.3.4.5 1.2.3 256.1.1.1 1.2.3.4567 1234.1.1.1 v1.2.3.4 Chrome/120.0.0.0 1.3.6.1.4.1.311 25.12.2026",
		"«ip|2001:db8::1» «ip|::1» «ip|2001:0DB8:0000:0000:0000:ff00:0042:8329» «ip|fe80::1»%eth0 «ip|2001:db8::»/32", "[«ip|2001:db8::1»]:443", "«ip|::ffff:192.0.2.7»:80",
		"src:«ip|2001:db8::1»: refused", "interface:«ip|2001:db8::1»:error", "client:«ip|::1»", "«ip|0:0:0:0:0:0:0:1»:54321", "«ip|::1»:54321", "«ip|2001:db8::1».443", "at «ip|2001:db8::a».",
		"12345:«ip|2001:db8::1»", `\n«ip|2001:db8::1»`, "conn_«ip|fe80::1»_x", "«ip|2001%3Adb8%3A%3A1»", "«ip|64:ff9b::1»", "«ip|fd00::1»...«ip|fd00::2»", "a=:«ip|fd00::1»",
		"10:00:01 25/Dec/2026:10:00:01 10:00:01.123 10:00:01:: 00:00:01:: 00:1a:2b:3c:4d:5e 20:00:00:25:b5:00:00:0f 43:51:43:a1:b5:fc:8b:b7:0a:3a:a9:b1:0f:66:73:a8",
		"std::vector<a::b> Face::add() Foo::bad1 ::acos(x) f64::E f32::abs A::B::C :: ::: x::1 Base64::decode arn:aws:iam::123456789012:root",
	)
}

func TestJSON(t *testing.T) {
	wantMarked(t, rules(t),
		`{"id":9007199254740993, "m":"\u00e9\n«email|ann\u0040example.com»\t\/", "n":«"card|4111111111111111», "«email|a@b.org»":[«"card|-4111111111111111.0»]}`,
		"\ufeff [ «\"card|4111111111111111» ]\n", `"\n«ip|10.0.0.1»"`, `{"m":"«email|\ud835\udc9cnn@example.com»\ud800"}`, `{"p":"C:\\«email|nancy@example.com»"}`,
		`{"m":"{\"a\":\"x\\n«email|ann\\u0040example.com»\",\"n\":«\"card|4111111111111111»}"}`, `{"m":"[«card|4111111111111111»]"}`,
		`{"m":"{\"m\":\"{\\\"n\\\":«\\\"card|4111111111111111»}\"}"}`, `{"u":"\/?e=«email|ann%40example.com»"}`,
		`INFO {req=7} "a {"}\"{":"\\","o":{"n":«"card|4111111111111111»}} `, `{} {"n":«"card|4111111111111111»}`,
		`INFO «ip|10.0.0.1» {"n":«"card|4111111111111111»}`, `{"cut":"\n«email|ann\u0040example.com» and`, `a="x\n«email|ann@example.com»" b`, `{"a":1,"b":0.4111111111111111}`,
	)
}

func TestRegexes(t *testing.T) {
	for source, texts := range map[string][]string{
		`token=\S+`: {
			`a «x|token=1» b «x|token=ann@example.com»`, `{"m":"«x|token=abc»","u":"bob","n":"«x|token=d»\nfoo bar"}`, `?q=«x|token%3Dabc»`, `«x|token=a%20b» c`,
			`«x|token=a{"b":1}»`,
		},
		`(?<=body=).*`: {
			`INFO body={"a":"«x|b\n»", "c":[«"x|1»]}`, `{"m":"sent body={\"a\":\"«x|b»\"}","u":"bob"}`, `body=«x|text {"a":1}»`, `other={"a":"b"}`,
		},
		`(?<=^AUDIT .*"pin":)\d+`: {`AUDIT {"pin": «"x|12»}`, `INFO {"pin":12}`},
		`^\{"a":\d`:               {`INFO {"a":«"x|1»}`},
		`^\d{9}$`:                 {`«x|123456789»`, `{"a":"«x|123456789»","b":«"x|123456789»,"c":"x123456789"}`},
		`\d{4}`:                   {`{"a":"\u0041","b":«"x|123456»}`},
		`"password":"[^"]*"`: {
			`{"password":"«x|abc»","u":"bob"}`, "{ \"password\" :\n \"«x|a b»\" }", `{"pass\u0077ord":"«x|a\"b\\»","u":""}`, `{"password":""}`,
			`{"m":"{\"password\": \"«x|a\\\"b»\"}"}`, `INFO {"password": "«x|a\"b»"}`, `cut {«x|"password":"abc"»,`, `q=%7B%22password%22%3A%22«x|abc»%22%7D`,
		},
		`"password": ".*?"`:            {`{"password": "«x|a\nb»", "u": "bob"}`},
		`"password":"(?:[^"\\]|\\.)*"`: {`{"password":"«x|a\"b\\»","u":"bob"}`},
		`(?<="password":")[^"]*|\d{4}`: {`{"password":"«x|1234abc»","u":"«x|1234»abc"}`},
		`password\W+\w+`:               {`{"password":"«x|abc» d"}`, `{"m":"{\"password\":\"«x|abc»\"}"}`},
		`\\"pin\\":\\"\d+`:             {`{"m":"{«x|\"pin\":\"12»\"}"}`},
		`"auth":\{[^}]*\}`:             {`{"auth":{"a":"«x|b»","c":[«"x|1»,«"x|true»]},"d":2}`},
		`"pin":\d+`:                    {`{"pin":«"x|1234»,"b":5}`},
		`password","value":"[^"]*`:     {`{"name":"«x|password»","value":"«x|abc»"}`},
		`"secret":`:                    {`{"«x|secret»":1}`},
		`token=\S+|"password":"[^"]*"`: {`{"m":"«x|token=a»","password":"«x|b»","u":"bob"}`},
		`com and \w+`:                  {`«email|ann@example.com and bob» x`},
		`\w+@example.com|y*`:           {`«x|ann@example.com» b`},
		`(?s).+`:                       {" {\"«x|a»\":«\"x|1»}"},
	} {
		wantMarked(t, rules(t, "x", source), texts...)
	}
}

func TestEqualValuesHashEqually(t *testing.T) {
	keyed := rules(t, "x", `s-\w+`)
	keyed.HashKey = []byte("key")
	r := New(keyed)
	seen := map[string]bool{}
	for _, spellings := range [][]string{
		{"ann@example.com", "Ann@EXAMPLE.com", `ann\u0040example.com`, "ann%40example.com", "%61nn@example.com"},
		{"bob@example.com"},
		{"4111111111111111", "4111 1111 1111 1111", "4111-1111-1111-1111", `4111\u00201111%201111+1111`},
		{"192.0.2.7", "192.000.002.007", "::ffff:192.0.2.7", "::ffff:c000:207"},
		{"2001:db8::1", "2001:0DB8:0:0:0:0:0:1", "2001%3adb8%3a%3a1"},
		{"s-ab", `s\u002dab`, "s%2Dab", "s-a%62"},
	} {
		want := redacted(t, r, spellings[0])
		if seen[want] {
			t.Errorf("%s has the hash of another", spellings[0])
		}
		seen[want] = true
		for _, text := range spellings {
			if got := redacted(t, r, `{"a":"`+text+`"}`); got != `{"a":"`+want+`"}` {
				t.Errorf("%s gives %s, want %s", text, got, want)
			}
		}
	}
	if got, want := redacted(t, r, `[4111111111111111]`), `["`+redacted(t, r, "4111111111111111")+`"]`; got != want {
		t.Errorf("a number gives %s, want %s", got, want)
	}
	// printf ann@example.com | openssl dgst -sha256 -hmac key
	if got := redacted(t, r, "ann@example.com"); got != "[email:9e477c88a643485898d5bad53f82b84a]" {
		t.Error(got)
	}
}

func TestWhatCannotBeSearchedIsAnError(t *testing.T) {
	text := "ann@example.com\n"
	for layer := 1; layer <= maxLayers+1; layer++ {
		quoted, _ := json.Marshal(text)
		text = string(quoted)
		result, _, err := New(rules(t)).Redact(quoted)
		if errors.Is(err, errTooDeep) != (layer > maxLayers) || strings.Contains(string(result), "ann") {
			t.Errorf("%d layers: %v", layer, err)
		}
	}
	// Each string alone is within a regex's budget.
	many := "[" + strings.Repeat(`"`+strings.Repeat("a", 18)+`",`, 2000) + "1]"
	if _, _, err := New(rules(t, "x", `^(a+)+\1b`)).Redact([]byte(many + " b")); err != nil {
		t.Error(err)
	}
	if _, _, err := New(rules(t, "x", `^(a+)+\1[bc]`)).Redact([]byte(many)); !errors.Is(err, javaregex.ErrTooExpensive) {
		t.Error(err)
	}
}

var clean = []string{
	`host - - [25/Dec/2026:10:00:01 +0100] "GET /a%20b?q=\"x\" HTTP/1.1" 404 17 "-" "Mozilla/5.0 Chrome/120.0.0.0 Safari/537.36"`,
	`{"ts":"2026-12-25T10:00:00.5Z","level":"info","id":4007199254740993,"msg":"std::vector grew to 4096 entries","at":1798192800500}`,
	`{"m": "{\"mac\":\"00:1a:2b:3c:4d:5e\\n\"}", "by": "@ann", "key": "43:51:43:a1:b5:fc:8b:b7:0a", "v": [1.5, null]}`,
}

func TestNothingToHideAllocatesNothing(t *testing.T) {
	for _, r := range []*Redactor{New(rules(t)), New(rules(t, "x", `"password":"[^"\\]*"`))} {
		for _, text := range clean {
			body := []byte(text)
			if n := testing.AllocsPerRun(10, func() { _, _, _ = r.Redact(body) }); n > 0 || redacted(t, r, text) != text {
				t.Errorf("%v allocations for %s", n, redacted(t, r, text))
			}
		}
	}
}

func BenchmarkRedact(b *testing.B) {
	for name, text := range map[string]string{
		"access": clean[0], "json": clean[1], "nested": clean[2],
		"private": `{"ts":"2026-12-25T10:00:00.5Z","client":"192.0.2.7","msg":"ann@example.com paid with 4111 1111 1111 1111"}`,
	} {
		b.Run(name, func(b *testing.B) {
			r, body := New(rules(b)), []byte(text)
			b.SetBytes(int64(len(body)))
			for b.Loop() {
				_, _, _ = r.Redact(body)
			}
		})
	}
}
