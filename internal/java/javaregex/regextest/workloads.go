package regextest

import (
	"fmt"
	"strings"
)

// Workload is a regex of a kind that configs hold, and the lines to search.
type Workload struct {
	Name, Regex string
	Lines       func(count int) [][]byte
}

// Workloads returns the regexes that are benchmarked.
func Workloads() []Workload {
	return []Workload{
		{"status", `HTTP/1\.\d" (\d{3})`, AccessLog},
		{"access-log", `^(\S+) (\S+) (\S+) \[([^\]]+)\] "(\w+) (\S+) ([^"]*)" (\d{3}) (\d+|-) "([^"]*)" "([^"]*)"`, AccessLog},
		{"access-log-lazy", `^(.*?) .*?\[(.*?)\] "(.*?)" (\d+) (\d+) "(.*?)" "(.*?)"`, AccessLog},
		{"access-log-greedy", `^(.*) - - \[(.*)\] "(.*)" (\d+) (\d+) "(.*)" "(.*)"`, AccessLog},
		{"words", `(ERROR|WARN|FATAL)`, AccessLog},
		{"words-any-case", `(?i)\b(error|exception|failed|timeout|refused|denied|panic)\b`, AccessLog},
		{"literal", `OutOfMemoryError`, AccessLog},
		{"everything", `.*`, AccessLog},
		{"contains", `^.*POST.*$`, AccessLog},
		{"lacks", `^((?!POST).)*$`, AccessLog},
		{"lookaheads", `^(?=.*GET)(?=.* 500 )`, AccessLog},
		{"date", `(\d{4}-\d\d-\d\d \d\d:\d\d)`, AccessLog},
		{"address", `(\d{1,3}\.){3}\d{1,3}`, AccessLog},
		{"mail", `[\w.]+@\w+\.\w+`, AccessLog},
		{"lookbehind", `(?<=id=)\d+`, AccessLog},
		{"back-reference", `(\w+) \1`, AccessLog},
		{"fields", `^(?:\S+ ){8}(\d+)`, AccessLog},
		{"comment", `^\s*#`, AccessLog},
		{"quoted", `"((?:[^"\\]|\\.)*)" id`, AccessLog},
		{"repeated-group", `ref=(\w)+`, AccessLog},
		{"not-after", `(?<![\d.])\d{3}(?![\d.])`, AccessLog},
		{"trailing-space", `\s+$`, AccessLog},
		{"last-field", `(\S+)$`, AccessLog},
		{"pairs", `^(?:[^=]*=\w+)+$`, AccessLog},
		{"extensions", `\.(gif|jpe?g|png|css|js)\b`, AccessLog},
		{"chinese-fields", `^(\S+ \S+) (\w+) (.*?)：(.*)$`, ChineseLog},
		{"chinese-contains", `^.*失败.*$`, ChineseLog},
		{"chinese-words", `异常|超时|拒绝`, ChineseLog},
		{"chinese-class", `[\u4e00-\u9fa5]+\d`, ChineseLog},
	}
}

// AccessKeys returns the keys of a parse interceptor whose regex makes the same of AccessLog's lines as the format access.
func AccessKeys() string {
	const regex = `^(?<client>\S+) (?:-|(?<ident>\S+)) (?:-|(?<user>\S+)) \[(?<time>[^\]]+)\] "(?<method>\S+) (?<path>\S+) (?<protocol>[^"]+)" ` +
		`(?<status>\d+) (?<bytes>\d+|-) "(?:-|(?<referrer>[^"]*))" "(?:-|(?<agent>[^"]*))"`
	return "format = regex\nregex = " + strings.ReplaceAll(regex, `\`, `\\`) +
		"\ntypes.status = int\ntypes.bytes = long\ntimestamp = time\ntimestampFormat = dd/MMM/yyyy:HH:mm:ss Z"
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

// ChineseLog returns lines of an application's log that are mostly not ASCII.
func ChineseLog(count int) [][]byte {
	g := New(1)
	lines := make([][]byte, count)
	for i := range lines {
		lines[i] = fmt.Appendf(nil, "2026-12-25 10:%02d:%02d INFO 订单服务处理用户提交的支付请求：收货地址北京市朝阳区建国路，"+
			"商品已经从仓库发出，正在等待快递公司揽收，支付%s，订单号%d", g.IntN(60), g.IntN(60), g.OneOf("成功 成功 失败"), g.Uint64())
	}
	return lines
}
