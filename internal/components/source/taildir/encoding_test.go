package taildir

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"

	"flume-agent/flume/flumetest"
	"flume-agent/internal/testing/expect"
)

func (s *stepper) utf16(order unicode.Endianness, text string) string {
	encoded, err := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	s.must(err)
	return encoded
}

func TestUTF16AByteAtATime(t *testing.T) {
	for _, order := range []unicode.Endianness{unicode.LittleEndian, unicode.BigEndian} {
		stepped(t, func(s *stepper) {
			s.start("app.log", "byteOffsetHeader = true", `multiline.startPattern = ^\\d`)
			// The bytes of 上 and ਊ include those of a line end.
			for _, b := range []byte(s.utf16(order, "1 上ਊ\r\n 😀\r\n2 一Ā\n3\n")) {
				s.restart(func() { s.append("app.log", string([]byte{b})) })
				s.catchUp()
			}
			s.pass(time.Second)
			expect.Equal(t, flumetest.Texts(s.out.Events()),
				"{byteoffset=0} 1 上ਊ\n 😀", "{byteoffset=24} 2 一Ā", "{byteoffset=34} 3")
		})
	}
}

// FuzzUTF16 checks that any bytes give what the decoder makes of them, however they are cut.
func FuzzUTF16(f *testing.F) {
	f.Add([]byte("a\x00\n\x00\x00\xdc\x00\xdc\n\x00\x3d\xd8\n\x00\x3d\xd8\x00\xdeb\x00c\x00d"), uint8(0))
	f.Add([]byte("\x3d\xd8\n\x00\x3d\xd8"), uint8(9))
	f.Fuzz(func(t *testing.T, data []byte, limit uint8) {
		raw := "\xff\xfe" + string(data)
		want, err := unicode.UTF16(unicode.LittleEndian, unicode.ExpectBOM).NewDecoder().String(raw)
		if err != nil || strings.Contains(raw, shortestHole) {
			t.Skip("holes have their own tests")
		}
		stepped(t, func(s *stepper) {
			s.append("app.log", raw)
			s.start("app.log", "idleTimeout = 0", "batchSize = 2", fmt.Sprint("maxEventSize = ", 4+int(limit)))
			s.pass(quietTime)
			bodies, lineEnds := s.news(), strings.NewReplacer("\r", "", "\n", "")
			if slices.ContainsFunc(bodies, func(body string) bool { return !utf8.ValidString(body) }) {
				t.Fatalf("%q is not UTF-8", bodies)
			}
			expect.Equal(t, []string{lineEnds.Replace(strings.Join(bodies, ""))}, lineEnds.Replace(want))
		})
	})
}
