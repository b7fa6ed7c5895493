package jvm

import (
	"errors"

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
