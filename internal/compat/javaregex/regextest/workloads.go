package regextest

import "fmt"

// Workload is a regex of a kind that configs hold, to be searched for in AccessLog.
type Workload struct{ Name, Regex string }

// Workloads returns the regexes that are benchmarked.
func Workloads() []Workload {
	return []Workload{
		{"status", `HTTP/1\.\d" (\d{3})`},
		{"access-log", `^(\S+) (\S+) (\S+) \[([^\]]+)\] "(\w+) (\S+) ([^"]*)" (\d{3}) (\d+|-) "([^"]*)" "([^"]*)"`},
		{"access-log-lazy", `^(.*?) .*?\[(.*?)\] "(.*?)" (\d+) (\d+) "(.*?)" "(.*?)"`},
		{"access-log-greedy", `^(.*) - - \[(.*)\] "(.*)" (\d+) (\d+) "(.*)" "(.*)"`},
		{"words", `(ERROR|WARN|FATAL)`},
		{"words-any-case", `(?i)\b(error|exception|failed|timeout|refused|denied|panic)\b`},
		{"literal", `OutOfMemoryError`},
		{"everything", `.*`},
		{"contains", `^.*POST.*$`},
		{"lacks", `^((?!POST).)*$`},
		{"lookaheads", `^(?=.*GET)(?=.* 500 )`},
		{"date", `(\d{4}-\d\d-\d\d \d\d:\d\d)`},
		{"address", `(\d{1,3}\.){3}\d{1,3}`},
		{"mail", `[\w.]+@\w+\.\w+`},
		{"lookbehind", `(?<=id=)\d+`},
		{"back-reference", `(\w+) \1`},
		{"fields", `^(?:\S+ ){8}(\d+)`},
		{"comment", `^\s*#`},
	}
}

// AccessLog returns lines of a web server's log, of about 200 bytes.
func AccessLog(count int) [][]byte {
	g := New(1)
	lines := make([][]byte, count)
	for i := range lines {
		lines[i] = fmt.Appendf(nil, `192.0.2.%d - - [25/Dec/2026:10:%02d:%02d +0000] "%s /shop/item/%x?ref=%x HTTP/1.1" %s %d `+
			`"https://example.com/list" "Mozilla/5.0 (X11; Linux x86_64) Firefox/%d.0" id=%d`,
			g.IntN(250), g.IntN(60), g.IntN(60), g.OneOf("GET GET POST"), g.Int64N(1<<40), g.Uint64(),
			g.OneOf("200 200 200 200 200 200 200 200 404 500"), g.IntN(90000), 100+g.IntN(40), i)
	}
	return lines
}
