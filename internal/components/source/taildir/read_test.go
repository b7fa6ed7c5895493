package taildir

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"flume-agent/flume/flumetest"
	"flume-agent/internal/testing/expect"
)

func TestLinesAndHeaders(t *testing.T) {
	stepped(t, func(s *stepper) {
		s.append("app.log", byteOrderMark+"one\r\n\n\xff\x00\r\r\nthr")
		s.append("app.log.gz", "not matched\n")
		s.start(".*log", "fileHeader = true", "fileHeaderKey = from", "byteOffsetHeader = true", "headers.g.a.b = c")
		s.catchUp()
		s.append("app.log", "ee\n")
		s.catchUp()
		text := func(offset int, body string) string {
			return fmt.Sprintf("{a.b=c, byteoffset=%d, from=%s} %s", offset, s.path("app.log"), body)
		}
		expect.Equal(t, flumetest.Texts(s.out.Events()),
			text(0, "one"), text(8, ""), text(9, "\xff\x00\r"), text(14, "three"))
	})
}

func TestIdleFileIsClosedAndItsLastLineSent(t *testing.T) {
	stepped(t, func(s *stepper) {
		s.append("app.log", "one\ntw")
		s.start("app.log", "idleTimeout = 10000")
		s.pass(9 * time.Second)
		s.expect("one")
		s.expectMetric("OpenFileCount", 1)
		s.pass(2 * time.Second)
		s.expect("tw")
		s.expectMetric("OpenFileCount", 0)
		s.append("app.log", "three\n")
		s.expect("three")
	})
}

func TestLongLineIsSplitBetweenCharacters(t *testing.T) {
	stepped(t, func(s *stepper) {
		s.append("app.log", "12345678\r\n1234567北京\nend\n")
		s.start("app.log", "maxEventSize = 8")
		s.expect("12345678", "1234567", "北京", "end")
		s.expectMetric("EventSplitCount", 1)
	})
}

func TestLineLongerThanATurn(t *testing.T) {
	stepped(t, func(s *stepper) {
		long := strings.Repeat("x", 3*turnBytes)
		s.append("app.log", "a\n"+long+"\nb\n")
		s.start("app.log")
		if !slices.Equal(s.news(), []string{"a", long, "b"}) {
			t.Fatal("the lines differ")
		}
	})
}

func TestMultiline(t *testing.T) {
	stepped(t, func(s *stepper) {
		s.append("app.log", " stray\n1 boom\r\n at a\r\n")
		s.start("app.log", `multiline.startPattern = ^\\d`, "multiline.timeout = 2000", "multiline.maxLines = 3")
		s.pass(time.Second)
		s.expect(" stray")
		s.restart(func() { s.append("app.log", " at b\n2 long\n a\n b\n c\n3 last\n d\n") })
		s.pass(time.Second)
		s.expect("1 boom\n at a\n at b", "2 long\n a\n b", " c")
		s.pass(time.Second)
		s.expect("3 last\n d")
	})
}

func TestHolesAreSkipped(t *testing.T) {
	stepped(t, func(s *stepper) {
		s.append("app.log", "one\ncut")
		s.start("app.log")
		s.must(os.Truncate(s.path("app.log"), 1<<30))
		s.expect("one")
		s.append("app.log", "two\n")
		s.pass(s.HoleTimeout)
		s.expect("cut", "two")

		// A writer without O_APPEND keeps its offset through a truncation.
		s.write("app.log", "")
		s.must(os.Truncate(s.path("app.log"), 1<<31))
		s.append("app.log", "three\n")
		s.expect("three")
	})
}

func TestZerosThatBecomeData(t *testing.T) {
	long := strings.Repeat("x", 3*blockBytes)
	for name, c := range map[string]struct{ before, late, after string }{
		"whole lines":    {"1\n", "2 late\n", "3\n"},
		"within a line":  {"1\n2", " late", " on\n3\n"},
		"at the start":   {"", "1 late\n", "2\n"},
		"the first line": {"1", " late\n", "2\n"},
		"sparse":         {"1\n2", long, "\n3\n"},
		"in a backlog":   {"1\n2", long[:blockBytes-len("1\n2")], strings.Repeat("\n"+long, 100) + "\n"},
		"at the end":     {"1\n2", " late\n", ""},
	} {
		t.Run(name, func(t *testing.T) {
			stepped(t, func(s *stepper) {
				s.append("app.log", c.before)
				s.writeAt("app.log", len(c.before+c.late)-1, "\x00"+c.after)
				s.start("app.log")
				s.pass(s.HoleTimeout - time.Second)
				s.restart(func() {})
				s.pass(time.Second)
				s.writeAt("app.log", len(c.before), c.late)
				s.pass(time.Second)
				s.expect(strings.Split(strings.TrimSuffix(c.before+c.late+c.after, "\n"), "\n")...)
				s.expectMetric("FileTruncatedCount", 0)
			})
		})
	}
}

func TestManyZerosWaitOnce(t *testing.T) {
	stepped(t, func(s *stepper) {
		s.append("app.log", strings.Repeat("a"+shortestHole+"b\n"+shortestHole+"c\n", 20))
		s.start("app.log")
		s.pass(s.HoleTimeout)
		s.expect(slices.Repeat([]string{"a" + shortestHole + "b", "c"}, 20)...)
	})
}

func TestFilesTakeTurns(t *testing.T) {
	stepped(t, func(s *stepper) {
		s.append("a.log", strings.Repeat("a\n", 6))
		s.append("b.log", strings.Repeat("b\n", 3))
		s.start(".*log", "batchSize = 1", "maxBatchCount = 2")
		s.expect(strings.Split("aabbaabaa", "")...)
	})
}

func TestDescriptorsAreBounded(t *testing.T) {
	stepped(t, func(s *stepper) {
		s.start(".*log", "maxOpenFiles = 3")
		for round := range 2 {
			var want []string
			for i := range 20 {
				want = append(want, fmt.Sprint(round, i))
				s.append(fmt.Sprint(i, ".log"), want[i]+"\n")
			}
			s.expectInTheEnd(want...)
			s.expectMetric("OpenFileCount", 3)
		}
	})
}

func TestFolderWildcards(t *testing.T) {
	stepped(t, func(s *stepper) {
		s.append("web1/app.log", "shallow\n")
		s.append("db/app.log", "not matched\n")
		s.start("web*/**/app.log")
		s.expect("shallow")
		s.append("web2/a/b/app.log", "deep\n")
		s.expect("deep")
	})
}

func TestLagCountsWhatIsNotSafe(t *testing.T) {
	stepped(t, func(s *stepper) {
		s.append("app.log", "one\n")
		s.start("app.log")
		s.expectMetric("LagBytes", 4)
		s.out.Hold.Store(true)
		s.expect("one")
		s.append("app.log", "two\n")
		s.look()
		s.expectMetric("LagBytes", 8)
		s.expectMetric("UnsafeBytes", 4)
		s.expect("two")
		s.out.Commit()
		s.expectMetric("LagBytes", 0)
	})
}

func TestMistakesAreNamed(t *testing.T) {
	for keys, want := range map[string]string{
		"":               "filegroups: is required",
		"filegroups = a": "no group has a path",
		"filegroups = a\nfilegroups.a = /l/*.log":                  "any text is written .*",
		"filegroups = a\nfilegroups.a = /l/app-*.log":              "* repeats the character before it",
		"filegroups = a\nfilegroups.a = /l/":                       "filegroups.a: names a folder, so no file in it is read",
		"filegroups = a\nfilegroups.a = /l[/x":                     "wildcards in /l[ are malformed",
		"filegroups = a\nfilegroups.a = /l/x\nfilegroups.b = /l/y": "does not list b",
		"filegroups = a\nfilegroups.a = /l/x\nheaders.topic = t":   "write headers.GROUP.KEY",
	} {
		if got := flumetest.Diagnose(flumetest.NewRig(t, keys), Spec); !strings.Contains(got, want) {
			t.Errorf("%q gave %q, want %q", keys, got, want)
		}
	}
}

func TestFilesAreCountedAndTheMostLaggingAreNamed(t *testing.T) {
	stepped(t, func(s *stepper) {
		for size := range laggingShown + 2 {
			s.append(fmt.Sprint(size, ".log"), strings.Repeat("x", size)+"\n")
		}
		s.append("other.txt", "not matched\n")
		s.start(".*log")
		s.expectMetric("MatchedFileCount", 7)
		s.expectMetric("FileLagBytes", 7+6+5+4+3)
		expect.Equal(s.tb, s.mostLagging()[0].Labels[1:], s.path("6.log"))
		s.remove("0.log")
		s.look()
		s.expectMetric("MatchedFileCount", 6)
	})
}
