package expression

import (
	"cmp"
	"errors"
	"math"
	"strconv"
	"time"

	"github.com/expr-lang/expr/ast"

	"flume-agent/internal/java/javatime"
)

type zonedLayout struct {
	layout javatime.Layout
	zone   javatime.Zone
}

// timePatterns compiles the pattern and zone of each formatTime(millis, pattern[, zone]) with the expression.
type timePatterns struct{ err error }

func (p *timePatterns) Visit(node *ast.Node) {
	call, ok := (*node).(*ast.CallNode)
	if !ok || call.Callee.String() != "formatTime" {
		return
	}
	var texts []string
	for _, argument := range call.Arguments[min(1, len(call.Arguments)):] {
		if text, ok := argument.(*ast.StringNode); ok {
			texts = append(texts, text.Value)
		}
	}
	if len(texts) != len(call.Arguments)-1 || len(texts) < 1 || len(texts) > 2 {
		p.err = errors.New("formatTime takes a header in milliseconds, a pattern in quotes, and perhaps a zone in quotes")
		return
	}
	format := new(zonedLayout)
	p.err = cmp.Or(p.err, format.layout.UnmarshalText([]byte(texts[0])))
	if len(texts) == 2 {
		p.err = cmp.Or(p.err, format.zone.UnmarshalText([]byte(texts[1])))
	}
	call.Arguments = []ast.Node{call.Arguments[0], &ast.ConstantNode{Value: format}}
}

func formatTime(arguments ...any) (any, error) {
	text, _ := arguments[0].(string)
	format, _ := arguments[1].(*zonedLayout)
	const year10000 = 253_402_300_800_000
	switch millis, err := strconv.ParseFloat(text, 64); {
	case err != nil || math.IsNaN(millis):
		return nil, plainError("the time is not a number")
	case math.Abs(millis) >= year10000:
		return nil, plainError("the time is past the year 9999, so its unit must be a smaller one")
	default:
		whole, fraction := math.Modf(millis)
		t := time.UnixMicro(int64(whole)*1000 + int64(math.Round(fraction*1000)))
		return format.layout.Format(t.In(format.zone.Location())), nil
	}
}
