package expression

import (
	"errors"
	"fmt"
	"regexp"
	"sync"

	"github.com/expr-lang/expr/file"
)

// plainError is a failure of one of this package's functions, which quotes no data.
type plainError string

func (e plainError) Error() string { return string(e) }

// oneLine leaves out the drawing of the source that expr adds to its errors.
func oneLine(err error) error {
	if located, ok := errors.AsType[*file.Error](err); ok {
		return fmt.Errorf("%.200s, at column %d", located.Message, located.Column+1)
	}
	return err
}

// aboutTypes matches those of expr's messages that name only types and operators.
var aboutTypes = sync.OnceValue(func() *regexp.Regexp {
	const t = `(?:\[\]|map\[(?:string|interface \{\})\])*(?:<nil>|nil|bool|string|int|int64|float64|interface \{\}|time\.Time|time\.Duration)`
	return regexp.MustCompile(`^(?:invalid operation: (?:` + t + ` [-+*/%<>=]+ ` + t + `|- ` + t + `|(?:bool|int|float)\(` + t + `\))` +
		`|invalid argument for [a-zA-Z]+ \(type ` + t + `\)|interface conversion: interface \{\} is ` + t + `, not ` + t +
		`|operator "in" not defined on ` + t + `|memory budget exceeded|runtime error: integer divide by zero)$`)
})

// withoutData words a failure at run time. Many of expr's messages quote the value at fault, which may be
// private, so any that is not known to be free of data gives way to the word of the source at which it failed.
func withoutData(err error, source string) error {
	located, ok := errors.AsType[*file.Error](err)
	if !ok {
		return errors.New("the expression failed")
	}
	if _, plain := errors.AsType[plainError](err); plain || aboutTypes().MatchString(located.Message) {
		return oneLine(err)
	}
	runes := []rune(source)
	end := min(located.To, len(runes))
	return fmt.Errorf("%q does not work on the value that it was given, at column %d", string(runes[min(located.From, end):end]), located.Column+1)
}
