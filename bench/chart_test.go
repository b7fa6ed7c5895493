//go:build interop

package bench

import "fmt"

// drawChart returns an SVG with a pair of bars for each workload.
func drawChart(results []result) []byte {
	const left, widest, top, rowHeight = 80, 460, 44, 48
	const ours, theirs = "#0b6bcb", "#9aa4b2"
	fastest := 0.0
	for _, r := range results {
		fastest = max(fastest, r.agent.rate, r.flume.rate)
	}
	svg := fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="680" height="%d" font-family="sans-serif" font-size="13">
<rect width="100%%" height="100%%" fill="white"/>
<text x="%d" y="24" font-weight="bold">Million events a second</text>
<rect x="300" y="13" width="12" height="12" fill="%s"/><text x="318" y="24">flume-agent</text>
<rect x="420" y="13" width="12" height="12" fill="%s"/><text x="438" y="24">Apache Flume 1.11.0</text>
`, top+rowHeight*len(results), left, ours, theirs)
	bar := func(y int, rate float64, colour, remark string) {
		width := widest * rate / fastest
		svg = fmt.Appendf(svg, `<rect x="%d" y="%d" width="%.1f" height="16" fill="%s"/><text x="%.1f" y="%d">%.2f%s</text>`+"\n",
			left, y, width, colour, left+width+6, y+13, rate/1e6, remark)
	}
	for i, r := range results {
		y := top + i*rowHeight
		svg = fmt.Appendf(svg, `<text x="%d" y="%d" text-anchor="end">%s</text>`+"\n", left-10, y+22, r.name)
		bar(y, r.agent.rate, ours, fmt.Sprintf(" (%.0f×)", r.agent.rate/r.flume.rate))
		bar(y+18, r.flume.rate, theirs, "")
	}
	return append(svg, "</svg>\n"...)
}
