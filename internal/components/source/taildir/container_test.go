package taildir

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/format/jsontext"
	"flume-agent/internal/testing/expect"
)

const (
	asContainer = "format = container"
	stackTraces = `multiline.startPattern = ^\\S`
	someTime    = "2026-12-25T10:00:00.123456789Z"

	podLog = "../pods/shop_web-5d9_0c1f/api/0.log"
)

var podLink = "web-5d9_shop_api-" + strings.Repeat("a", 64) + ".log"

// A runtime writes one line of a file. A text that lacks a line feed is partial.
type runtime func(time, stream, text string) string

func criLine(time, stream, text string) string {
	if strings.HasSuffix(text, "\n") {
		return time + " " + stream + " F " + text
	}
	return time + " " + stream + " P " + text + "\n"
}

func dockerLine(time, stream, text string) string {
	return fmt.Sprintf(`{"log":%s,"stream":%q,"time":%q}`+"\n", jsontext.AppendString(nil, text), stream, time)
}

// lines writes texts that start with 1 for stdout, or 2 for stderr.
func (r runtime) lines(texts ...string) (file string) {
	for _, text := range texts {
		file += r(someTime, map[byte]string{'1': "stdout", '2': "stderr"}[text[0]], text[1:])
	}
	return file
}

func cri(texts ...string) string { return runtime(criLine).lines(texts...) }

func headersOf(events []flume.Event) (all []string) {
	for _, e := range events {
		all = append(all, string(e.Headers.AppendText(nil)))
	}
	return all
}

func TestContainerEvents(t *testing.T) {
	for name, c := range map[string]struct {
		keys        string
		texts, want []string
	}{
		"whole":       {"", []string{"1a\n", "2b\r\n", "1\n", "1 \"c\" \\\n"}, []string{"a", "b", "", ` "c" \`}},
		"partial":     {"", []string{"1a ", "2b", "1c", "2\n", "2d\n", "1", "1e\n"}, []string{"b", "d", "a ce"}},
		"too long":    {"maxEventSize = 4", []string{"1123", "2abcd\n", "1456789", "1北\n"}, []string{"1234", "abcd", "5678", "9北"}},
		"multiline":   {stackTraces, []string{"1a\n", "2b\n", "1 ", "2 c\n", "1d\n", "1e\n"}, []string{"b\n c", "a\n d", "e"}},
		"split start": {"multiline.startPattern = ^start", []string{"1start\n", "1sta", "1rt\n", "1x\n"}, []string{"start", "start\nx"}},
		"many lines":  {stackTraces + "\nmultiline.maxLines = 2", []string{"1a\n", "1 b\n", "1 c\n"}, []string{"a\n b", " c"}},
	} {
		for format, r := range map[string]runtime{"CRI": criLine, "Docker": dockerLine} {
			t.Run(name+" "+format, func(t *testing.T) {
				// Whatever the batches, a crash after each of them changes nothing.
				for _, batchSize := range []int{1, 2, 100} {
					intoFileChannel(t, func(s *stepper) {
						s.append("app.log", r.lines(c.texts...))
						s.start("app.log", asContainer, c.keys, fmt.Sprint("batchSize = ", batchSize))
						for s.put() {
							s.crash(nothing)
						}
						s.expectInTheEnd(c.want...)
						s.crash(nothing)
						s.expectInTheEnd()
					})
				}
			})
		}
	}
}

func TestContainerHeaders(t *testing.T) {
	const own = "pod=web-5d9, namespace=shop, container=api, timestamp=1798192800123, stream="
	for name, start := range map[string]func(s *stepper){
		"link":         func(s *stepper) { s.link(podLog, podLink); s.start(".*", asContainer, "headers.g.stream = x") },
		"folder":       func(s *stepper) { s.start("../pods/*/*/.*", asContainer, "headers.g.pod = x") },
		"another link": func(s *stepper) { s.link(podLog, "app.log"); s.start(".*", asContainer) },
	} {
		t.Run(name, func(t *testing.T) {
			stepped(t, func(s *stepper) {
				s.append(podLog, cri("1a", "2b\n")+criLine("2026-12-25T11:00:00Z", "stdout", "c\n"))
				start(s)
				s.expect("b", "ac")
				expect.Equal(t, headersOf(s.out.Events()), "{"+own+"stderr}", "{"+own+"stdout}")
			})
		})
	}
}

func TestLineInNeitherFormatGoesOnAsItIs(t *testing.T) {
	stepped(t, func(s *stepper) {
		s.append("app.log", byteOrderMark+cri("1a")+"plain\n  more\n"+`{"log":"x"}`+"\n"+dockerLine(someTime, "stdout", "b\n"))
		s.start("app.log", asContainer, stackTraces, "byteOffsetHeader = true", "multiline.timeout = 0")
		s.expect("plain", "  more", `{"log":"x"}`, "ab")
		s.expectMetric("EventUnparsedCount", 3)
		now := fmt.Sprint("{timestamp=", time.Now().UnixMilli())
		expect.Equal(t, headersOf(s.out.Events()),
			now+", byteoffset=45}", now+", byteoffset=51}", now+", byteoffset=58}", "{timestamp=1798192800123, stream=stdout, byteoffset=0}")
	})
}

func TestEachStreamTimesOutByItself(t *testing.T) {
	for _, busy := range []bool{false, true} {
		stepped(t, func(s *stepper) {
			s.append("app.log", cri("2trace\n", "2 at\n", "2never ends"))
			s.start("app.log", asContainer, stackTraces, "idleTimeout = 10000")
			arrived := map[string]int{}
			for second := 1; second <= 12; second++ {
				if busy {
					s.append("app.log", cri("1busy\n"))
				}
				s.pass(time.Second)
				for _, body := range s.news() {
					arrived[body] = second
				}
			}
			expect.Equal(t, []int{arrived["trace\n at"], arrived["never ends"]}, 1, 10)
		})
	}
}

func TestFullChannelDoesNotTimeOutAPartialLine(t *testing.T) {
	stepped(t, func(s *stepper) {
		s.append("app.log", cri("1a", "2b\n", "2c\n", "2d\n"))
		s.start("app.log", asContainer, "batchSize = 1", "maxBatchCount = 1")
		s.put()
		s.append("app.log", cri("1e\n"))
		time.Sleep(time.Hour)
		s.expect("b", "c", "d", "ae")
	})
}

func TestRestartInMidRecord(t *testing.T) {
	for name, restart := range map[string]func(s *stepper){
		"stop":    func(s *stepper) { s.restart(nothing) },
		"reload":  (*stepper).reload,
		"journal": func(s *stepper) { s.must(s.note()); s.crash(nothing) },
	} {
		t.Run(name, func(t *testing.T) {
			stepped(t, func(s *stepper) {
				s.append("app.log", cri("1a\n", "1b", "2c\n", "1d", "2e", "2f\n", "2g"))
				s.start("app.log", asContainer)
				s.expect("a", "c", "ef")
				restart(s)
				s.append("app.log", cri("2h\n", "1i\n"))
				s.expect("gh", "bdi")
			})
		})
	}
}

func TestPositionIsBeforeAWaitingLineForWhoeverKnowsNoStreams(t *testing.T) {
	stepped(t, func(s *stepper) {
		s.append("app.log", cri("1a\n", "1b", "2c\n"))
		s.start("app.log", asContainer)
		s.expect("a", "c")
		s.stop()
		expect.Equal(t, []string{s.read(positionsName)}, s.flumePosition("app.log", len(cri("1a\n"))))
		s.start("app.log")
		s.expect(strings.Split(strings.TrimSpace(cri("1b", "2c\n")), "\n")...)
	})
}

func TestFailedPutOfJoinedLinesComesAgain(t *testing.T) {
	stepped(t, func(s *stepper) {
		s.append("app.log", cri("1a"))
		s.start("app.log", asContainer)
		s.expect()
		s.append("app.log", cri("1b\n", "2c"))
		s.look()
		d, _ := s.next()
		d.batch.Release()
		s.append("app.log", cri("2d\n"))
		s.expect("ab", "cd")
	})
}

func TestWaitingTextOfManyFilesIsNotAllInMemory(t *testing.T) {
	stepped(t, func(s *stepper) {
		long := strings.Repeat("x", 2*smallJoiner)
		var want []string
		for i := range 3 * bulkyJoiners {
			s.append(fmt.Sprint(i, ".log"), cri(fmt.Sprint("1", i), "1"+long))
			want = append(want, fmt.Sprint(i, long, "."))
		}
		s.start(".*log", asContainer)
		s.expect()
		bulky := 0
		for _, f := range s.files {
			if f.joiner.footprint() > smallJoiner {
				bulky++
			}
			s.append(strings.TrimPrefix(f.path, s.dir), cri("1.\n"))
		}
		expect.Equal(t, []int{bulky}, bulkyJoiners)
		s.expectInTheEnd(want...)
	})
}

func TestContainerFileWithHolesAndNoLastLineEnd(t *testing.T) {
	stepped(t, func(s *stepper) {
		s.append("app.log", cri("1a")+strings.Repeat("\x00", 8)+cri("2b\n"))
		s.start("app.log", asContainer, "holeTimeout = 0", "idleTimeout = 5000")
		s.expect("b")
		s.restart(func() { s.append("app.log", cri("1c\n", "2d")+someTime+" stderr F cut sh") })
		s.expectInTheEnd("ac", "dcut sh")
		s.must(os.Truncate(s.path("app.log"), 0))
		s.append("app.log", cri("1e\n"))
		s.expect("e")
	})
}

// FuzzContainerRestarts checks that each stream of any file gives the same events when the source crashes after every one.
func FuzzContainerRestarts(f *testing.F) {
	f.Add("<a\n[b\r\nplain\n>c 北京北京\n] d\n>\n[e", uint8(3), true)
	prefixes := strings.NewReplacer("<", someTime+" stdout P ", ">", someTime+" stdout F ", "[", someTime+" stderr P ", "]", someTime+" stderr F ")
	f.Fuzz(func(t *testing.T, text string, limit uint8, multiline bool) {
		read := func(crashing bool) map[string][]string {
			events := map[string][]string{}
			intoFileChannel(t, func(s *stepper) {
				s.append("app.log", "first\n"+strings.ReplaceAll(prefixes.Replace(text), "\x00", ""))
				keys := []string{asContainer, "idleTimeout = 0", fmt.Sprint("maxEventSize = ", 4+int(limit))}
				if multiline {
					keys = append(keys, stackTraces, "multiline.maxLines = 3", "multiline.timeout = 60000")
				}
				if crashing {
					keys = append(keys, "batchSize = 1")
				}
				s.start("app.log", keys...)
				for crashing && s.put() {
					s.crash(nothing)
				}
				s.pass(2 * quietTime)
				for _, e := range s.out.Events() {
					stream, _ := e.Headers.Get(streamHeader)
					events[stream] = append(events[stream], string(e.Body))
				}
			})
			return events
		}
		if calm, crashed := read(false), read(true); !maps.EqualFunc(calm, crashed, slices.Equal) {
			t.Fatalf("%q with crashes, and else %q", crashed, calm)
		}
	})
}
