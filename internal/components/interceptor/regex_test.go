package interceptor

import (
	"strings"
	"testing"

	"flume-agent/flume"
)

// The regex keeps an alternative open for each byte of the body, which is more than a search may.
var greedyRegex, hugeBody = "(?:(.)|x)*$", strings.Repeat("x", 400_000)

func TestRegexFilter(t *testing.T) {
	in := bodies("an ERROR here", "fine", "", "error\xff")
	runExamples(t, RegexFilter, []example{
		{name: "default keeps all", in: in, want: []string{"{} an ERROR here", "{} fine", "{} ", "{} error\xff"}},
		{name: "searches", keys: "regex = (?i)error", in: in, want: []string{"{} an ERROR here", "{} error\xff"}},
		{name: "excludes", keys: "regex = (?i)error\nexcludeEvents = true", in: in, want: []string{"{} fine", "{} "}},
		{name: "keeps what it gave up on", keys: "regex = " + greedyRegex, in: bodies(hugeBody), want: []string{"{} " + hugeBody}, failures: 1},
	})
}

func TestRegexExtractor(t *testing.T) {
	const two = "serializers = s1 s2\nserializers.s1.name = a\nserializers.s2.name = b\n"
	const millis = two + "serializers.s1.type = org.apache.flume.interceptor.RegexExtractorInterceptorMillisSerializer\n"
	runExamples(t, RegexExtractor, []example{
		{
			name: "first match, groups in order", keys: two + `regex = (\\d):(\\d):(\\d)`,
			in:   []flume.Event{newEvent("1:2:3 4:5:6", "a", "old", "c", "kept"), newEvent("none")},
			want: []string{"{a=1, b=2, c=kept} 1:2:3 4:5:6", "{} none"},
		},
		{
			name: "a group that took no part sets nothing", keys: two + "regex = (x)?(y*)\nserializers.s2.type = DEFAULT",
			in: bodies("y", "z"), want: []string{"{b=y} y", "{b=} z"},
		},
		{
			name: "millis", keys: millis + "regex = ^(\\\\S+) (\\\\w+)\nserializers.s1.pattern = yyyy-MM-dd'T'HH:mm:ss.SSSZ",
			in:       bodies("2024-02-29T23:59:58.123+0800 WARN", "yesterday INFO"),
			want:     []string{"{a=1709222398123, b=WARN} 2024-02-29T23:59:58.123+0800 WARN", "{b=INFO} yesterday INFO"},
			failures: 1,
		},
		{
			name: "millis in local time", keys: millis + "regex = (.*)()\nserializers.s1.pattern = yyyy-MM-dd HH:mm",
			in: bodies("1970-01-01 02:01"), want: []string{"{a=60000, b=} 1970-01-01 02:01"},
		},
		{
			name: "millis from ISO 8601", keys: millis + "regex = (.*)()\nserializers.s1.pattern = iso8601",
			in: bodies("1970-01-01 02:01:00,5"), want: []string{"{a=60500, b=} 1970-01-01 02:01:00,5"},
		},
		{name: "gives up", keys: two + "regex = ()" + greedyRegex, in: bodies(hugeBody), want: []string{"{} " + hugeBody}, failures: 1},
	})
}

func TestSearchReplace(t *testing.T) {
	runExamples(t, SearchReplace, []example{
		{
			name: "groups", keys: `searchPattern = (\\d{3})\\d{4}(\\d{4})` + "\n" + `replaceString = $1x\\$$2_`,
			in: bodies("名 13812345678, 13900001111", "none", "13700002222"), want: []string{"{} 名 138x$5678_, 139x$1111_", "{} none", "{} 137x$2222_"},
		},
		{name: "removes", keys: "searchPattern = ^[a-z]+", in: bodies("abc def", "abc"), want: []string{"{}  def", "{} "}},
		{name: "keeps bytes that are not UTF-8", keys: "searchPattern = a", in: bodies("\xffa\xc3"), want: []string{"{} \xff\xc3"}},
		{
			name: "charset", keys: "searchPattern = 北(.)\nreplaceString = 南$1\ncharset = GBK",
			in: bodies("\xb1\xb1\xbe\xa9", "\xff"), want: []string{"{} \xc4\xcf\xbe\xa9", "{} \xff"},
		},
		{name: "gives up", keys: "searchPattern = " + greedyRegex, in: bodies(hugeBody), want: []string{"{} " + hugeBody}, failures: 1},
	})
}
