package jvm

import (
	"errors"
	"regexp"
	"strings"
	"sync"

	"go.uber.org/zap"
)

// Exception is what Java code threw.
type Exception struct {
	Class, Message string
	// Stack is as Java prints it. It may be empty.
	Stack string
	// Network says that a connection failed somewhere among the causes.
	Network bool
}

func (e *Exception) Error() string { return e.Message }

// WithoutMessages returns only the class and the frames of the stack, since a message often quotes an event.
func (e *Exception) WithoutMessages() *Exception {
	bare := &Exception{Class: e.Class, Message: e.Class, Network: e.Network}
	if e.Stack != "" {
		bare.Stack = e.Class + strings.Join(stackFrame().FindAllString(e.Stack, -1), "")
	}
	return bare
}

var stackFrame = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`\n\tat [\w.$/<>]+\([\w.$ :]*\)`) })

// Exception reads one.
func (f *Frame) Exception() *Exception {
	return &Exception{Class: f.Text(), Message: f.Text(), Stack: f.Text(), Network: f.Flag()}
}

// Stack is the log's field for the Java stack of err, if it has one.
func Stack(err error) zap.Field {
	if e, ok := errors.AsType[*Exception](err); ok && e.Stack != "" {
		return zap.String("stack", e.Stack)
	}
	return zap.Skip()
}
