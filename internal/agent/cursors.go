package agent

import "flume-agent/flume"

type noCursors struct{}

func (noCursors) Kept() bool                     { return false }
func (noCursors) Stored() []flume.Cursor         { return nil }
func (noCursors) Forget(func(flume.Cursor) bool) {}
func (noCursors) Unfinished() []flume.Cursor     { return nil }
func (noCursors) Void()                          {}
