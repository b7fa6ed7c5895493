package logging

import (
	"sync"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"
)

// A message may be logged burst times at once, and then once each interval.
const (
	burst    = 20
	interval = 5 * time.Second
)

// Throttle returns a logger that rate-limits warnings and errors by message.
// The next line that passes says how many were held back.
func Throttle(log *zap.Logger) *zap.Logger {
	return log.WithOptions(zap.WrapCore(func(core zapcore.Core) zapcore.Core {
		return throttled{core, &limiter{messages: map[string]*allowance{}}}
	}))
}

type throttled struct {
	zapcore.Core
	limiter *limiter
}

func (t throttled) With(fields []zap.Field) zapcore.Core {
	return throttled{t.Core.With(fields), t.limiter}
}

func (t throttled) Check(entry zapcore.Entry, checked *zapcore.CheckedEntry) *zapcore.CheckedEntry {
	if entry.Level < zap.WarnLevel {
		return t.Core.Check(entry, checked)
	}
	switch suppressed, ok := t.limiter.admit(entry.Message, entry.Time); {
	case !ok:
		return checked
	case suppressed > 0:
		return t.Core.With([]zap.Field{zap.Int("suppressed", suppressed)}).Check(entry, checked)
	default:
		return t.Core.Check(entry, checked)
	}
}

type limiter struct {
	mu       sync.Mutex
	messages map[string]*allowance
}

type allowance struct {
	// refilledAt runs ahead of the clock by one interval for each recent line.
	refilledAt time.Time
	suppressed int
}

func (l *limiter) admit(message string, now time.Time) (suppressed int, ok bool) {
	const maxMessages = 1000
	l.mu.Lock()
	defer l.mu.Unlock()
	a := l.messages[message]
	if a == nil {
		if len(l.messages) == maxMessages {
			clear(l.messages)
		}
		a = new(allowance)
		l.messages[message] = a
	}
	if a.refilledAt.Before(now) {
		a.refilledAt = now
	}
	if a.refilledAt.Sub(now) > (burst-1)*interval {
		a.suppressed++
		return 0, false
	}
	a.refilledAt = a.refilledAt.Add(interval)
	suppressed, a.suppressed = a.suppressed, 0
	return suppressed, true
}
