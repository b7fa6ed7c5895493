package taildir

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/format/compress"
	"flume-agent/internal/testing/expect"
)

func numberedLines(from, to int) (lines []string) {
	for i := from; i < to; i++ {
		lines = append(lines, fmt.Sprintf("%d %x", i, uint64(i)*0x9E3779B97F4A7C15))
	}
	return lines
}

func numberedText(from, to int) string { return strings.Join(numberedLines(from, to), "\n") + "\n" }

func TestGzipGoesOnFromThePosition(t *testing.T) {
	for name, rotate := range map[string]func(*stepper){
		"renamed": func(s *stepper) { s.rename("app.log", "app.log.1") },
		"copied":  func(s *stepper) { s.copy("app.log", "app.log.1"); s.write("app.log", "") },
	} {
		for _, pattern := range []string{"app.*", "app.log(.*gz)?", "app.log"} {
			t.Run(name+" "+pattern, func(t *testing.T) {
				interruptions(t, func(s *stepper, during func(func())) {
					s.append("app.log", numberedText(0, 3000))
					s.start(pattern)
					s.expect(numberedLines(0, 3000)...)
					during(func() {
						s.append("app.log", numberedText(3000, 6000))
						rotate(s)
						s.compress("app.log.1")
						s.append("app.log", "new\n")
					})
					s.expect(append(numberedLines(3000, 6000), "new")...)
					during(func() { s.rename("app.log.1.gz", "app.log.2.gz") })
					s.expectInTheEnd()
					s.expectMetric("LostByteCount", 0)
					s.expectMetric("LagBytes", 0)
				})
			})
		}
	}
}

func TestGzipBesideItsOriginal(t *testing.T) {
	interruptions(t, func(s *stepper, during func(func())) {
		text := numberedText(0, 3000)
		packed := gzipOf(text)
		s.append("app.log.1", text)
		s.start("app.*")
		s.expect(numberedLines(0, 3000)...)
		for _, part := range []string{packed[:2], packed[2:5], packed[5:9000], packed[9000:]} {
			during(func() { s.append("app.log.1.gz", part) })
			s.pass(s.IdleTimeout + quietTime)
			s.expect()
		}
		s.expectMetric("LagBytes", 0)
		during(func() { s.remove("app.log.1") })
		s.expectInTheEnd()
		during(func() { s.write("app.log.1", text); s.remove("app.log.1.gz") })
		s.expectInTheEnd()
	})
}

func TestGzipLongAfterTheRotation(t *testing.T) {
	interruptions(t, func(s *stepper, during func(func())) {
		s.append("app.log", "1\n2\n")
		s.start("app.log(.*gz)?")
		s.rename("app.log", "app.log.1")
		s.expectInTheEnd("1", "2")
		time.Sleep(31 * 24 * time.Hour)
		during(func() { s.append("app.log.1", "late\n"); s.compress("app.log.1") })
		s.expectInTheEnd("late")
	})
}

func TestUnknownGzipIsReadAsText(t *testing.T) {
	stepped(t, func(s *stepper) {
		s.write("a.gz", gzipOf(numberedText(0, 5000))+gzipOf("second member"))
		s.start(".*", "maxOpenFiles = 2")
		s.put()
		s.restart(func() {})
		s.expect(append(numberedLines(0, 5000), "second member")...)
		s.gzip("b.gz", "\xff\xfea\x00\n\x00")
		s.gzip("c.gz", "")
		s.expectInTheEnd("a")
	})
}

func TestGzipThatIsCutShortOrDamaged(t *testing.T) {
	stepped(t, func(s *stepper) {
		packed := gzipOf(numberedText(0, 9000))
		s.append("a.gz", packed[:len(packed)/2])
		s.start(".*")
		s.pass(s.IdleTimeout - time.Second)
		s.expect()
		s.pass(2 * time.Second)
		first := s.news()
		expect.Equal(t, first, numberedLines(0, max(1, len(first)))...)
		s.append("a.gz", packed[len(packed)/2:]+"and garbage after its end")
		s.expect(numberedLines(len(first), 9000)...)
		expect.Equal(t, s.rig.Losses(), flume.Loss{Reason: flume.Damaged})
	})
}

func TestOtherCompressedFilesAreNotRead(t *testing.T) {
	stepped(t, func(s *stepper) {
		text := []byte(numberedText(0, 3000))
		s.start(".*")
		for name, pack := range map[string]compress.Func{
			"bzip2": compress.Bzip2, "xz": compress.XZ, "zstd": compress.Zstd, "a.deflate": compress.Zlib,
		} {
			packed := string(pack(nil, text))
			s.append(name, packed[:1])
			s.catchUp()
			s.append(name, packed[1:])
			s.gzip(name+".gz", string(compress.Zstd(nil, text)))
		}
		s.pass(s.IdleTimeout + quietTime)
		s.expect()
		s.expectLog("something other than gzip")
		s.expectMetric("LagBytes", 0)
		s.write("xz", "text\n")
		s.expect("text")
	})
}
