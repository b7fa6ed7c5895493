package journal

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"flume-agent/internal/testing/expect"
)

func sized(name, value string) string {
	return name + "\n" + string(binary.LittleEndian.AppendUint64(nil, uint64(len(value)))) + value + "\n"
}

func readAll(in io.Reader, limit int) (entries []string, err error) {
	for r := NewReader(in, limit); ; {
		e, err := r.Next()
		if err != nil {
			return entries, err
		}
		text := fmt.Sprintf("%s|%s|%s", e.Cursor(), e.Get(Message), e.Get(Priority))
		if e.Excess > 0 {
			text += fmt.Sprintf("|+%d", e.Excess)
		}
		if e.Torn {
			text += "|torn"
		}
		entries = append(entries, text)
	}
}

var long = strings.Repeat("x", 3*bufferSize)

var readerCases = []struct {
	name, input string
	want        []string
	err         error
}{
	{"nothing", "", nil, io.EOF},
	{"text", "__CURSOR=a\nMESSAGE=x=1 \r\nOTHER_2=y\n\n\n__CURSOR=b\nPRIORITY=3\n\n", []string{"a|x=1 \r|", "b||3"}, io.EOF},
	{"binary", sized("MESSAGE", "\x00\n\n\xff") + "\n", []string{"|\x00\n\n\xff|"}, io.EOF},
	{"an entry within a value", sized("OTHER", "\n\n__CURSOR=b\nMESSAGE=y\n\n") + "MESSAGE=x\n\n", []string{"|x|"}, io.EOF},
	{"repeated fields", "MESSAGE=a\nPRIORITY=1\nPRIORITY=2\n" + sized("MESSAGE", "b") + "\n", []string{"|a\nb|1"}, io.EOF},
	{"long text", "MESSAGE=" + long + "\nOTHER=" + long + "\n\nMESSAGE=y\n\n", []string{"|xxxxxxxx||+196600", "|y|"}, io.EOF},
	{"long binary", sized("MESSAGE", long) + "\nMESSAGE=12345678\n\n", []string{"|xxxxxxxx||+196600", "|12345678|"}, io.EOF},
	{"a long header", "PRIORITY=" + long + "\n\n", []string{"||" + long[:maxValue]}, io.EOF},
	{"torn", "__CURSOR=a\n__CURSOR=b\nMESSAGE=x\n\n", []string{"a|||torn", "b|x|"}, io.EOF},
	{"no last line", "MESSAGE=a\n\nMESSAGE=b\n", []string{"|a|"}, io.ErrUnexpectedEOF},
	{"cut in a name", "MESS", nil, io.ErrUnexpectedEOF},
	{"cut in a length", "MESSAGE\n\x01", nil, io.ErrUnexpectedEOF},
	{"cut in a value", sized("MESSAGE", "abc")[:18], nil, io.ErrUnexpectedEOF},
	{"a wrong length", "MESSAGE\n\x01\x00\x00\x00\x00\x00\x00\x00ab\n\n", nil, ErrFormat},
	{"a name without a length", "MESSAGE\nand some text\n\n", nil, ErrFormat},
	{"another format", "Dec 29 10:00:00 web1 app: a=b\n", nil, ErrFormat},
	{"an endless name", strings.ToUpper(long), nil, ErrFormat},
}

func TestReader(t *testing.T) {
	for _, c := range readerCases {
		t.Run(c.name, func(t *testing.T) {
			got, err := readAll(strings.NewReader(c.input), 8)
			expect.Equal(t, got, c.want...)
			if !errors.Is(err, c.err) {
				t.Errorf("ended with %v, want %v", err, c.err)
			}
		})
	}
}

func TestAHugeFieldIsNotHeldInMemory(t *testing.T) {
	input := strings.Repeat("x", 8<<20)
	input = sized("MESSAGE", input) + sized("COREDUMP", input) + "_HOSTNAME=" + input + "\n\n"
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	got, _ := readAll(strings.NewReader(input), 2)
	runtime.ReadMemStats(&after)
	expect.Equal(t, got, "|xx||+8388606")
	if used := after.TotalAlloc - before.TotalAlloc; used > 1<<20 {
		t.Errorf("allocated %d bytes", used)
	}
}

func TestWhatAnEntrySays(t *testing.T) {
	for fields, want := range map[string]string{
		"__REALTIME_TIMESTAMP=2999 _COMM=sh _SYSTEMD_UNIT=a":                                "2 sh a",
		"__REALTIME_TIMESTAMP=2999 _SOURCE_REALTIME_TIMESTAMP=1000 SYSLOG_IDENTIFIER=app":   "1 app ",
		"__REALTIME_TIMESTAMP=2999 _SOURCE_REALTIME_TIMESTAMP=soon _COMM=sh UNIT=b _PID=1":  "2 sh b",
		"_SYSTEMD_UNIT=a _UID=0 OBJECT_SYSTEMD_UNIT=b":                                      "0  b",
		"_SYSTEMD_UNIT=a _UID=0 COREDUMP_UNIT=b":                                            "0  b",
		"_SYSTEMD_UNIT=a _UID=1000 _PID=12 UNIT=b OBJECT_SYSTEMD_UNIT=b COREDUMP_UNIT=b X=": "0  a",
	} {
		e, err := NewReader(strings.NewReader(strings.ReplaceAll(fields, " ", "\n")+"\n\n"), 0).Next()
		expect.NoError(t, err)
		millis, _ := e.Millis()
		if got := fmt.Sprintf("%d %s %s", millis, e.Identifier(), e.Unit()); got != want {
			t.Errorf("%s gives %q, want %q", fields, got, want)
		}
	}
}

func TestCursors(t *testing.T) {
	const at = Cursor("s=1;i=f;b=2;m=3;t=4;x=5")
	for other, want := range map[Cursor][2]bool{
		at:                         {true, false},
		"s=9;i=1;b=2;m=3;t=4;x=5":  {true, false},
		"s=1;i=10;b=2;m=3;t=4;x=5": {false, true},
		"s=1;i=11;b=2;m=4;t=5;x=6": {false, false},
		"s=9;i=10;b=2;m=4;t=5;x=6": {false, false},
		"opaque":                   {false, false},
		"":                         {false, false},
	} {
		if got := [2]bool{other.Is(at), other.Follows(at)}; got != want {
			t.Errorf("%q is and follows: %v, want %v", other, got, want)
		}
	}
}

func FuzzReader(f *testing.F) {
	for _, c := range readerCases {
		f.Add([]byte(c.input[:min(len(c.input), 200)]))
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		whole, wholeErr := readAll(bytes.NewReader(input), 8)
		pieces, piecesErr := readAll(iotest.OneByteReader(bytes.NewReader(input)), 8)
		if !slices.Equal(whole, pieces) || !errors.Is(piecesErr, wholeErr) {
			t.Fatalf("read whole: %q, %v; in pieces: %q, %v", whole, wholeErr, pieces, piecesErr)
		}
		got, _ := readAll(strings.NewReader(sized("MESSAGE", string(input))+"\nMESSAGE=\n\n"), len(input))
		expect.Equal(t, got, "|"+string(input)+"|", "||")
	})
}
