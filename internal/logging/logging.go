// Package logging sets up the agent's log.
package logging

import (
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"sync"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"flume-agent/internal/config"
)

// Options is the log's flags.
type Options struct {
	Level, Format string
	// File is appended to. Without one the log goes to standard error.
	File string
}

// Log is a logger and where it writes.
type Log struct {
	*zap.Logger
	out *output
}

// New opens the log.
func New(o Options, stderr io.Writer) (*Log, error) {
	level, err := zapcore.ParseLevel(o.Level)
	if err != nil {
		return nil, fmt.Errorf("--log-level is %q; want debug, info, warn or error", o.Level)
	}
	fields := zap.NewProductionEncoderConfig()
	fields.EncodeTime, fields.EncodeDuration = zapcore.ISO8601TimeEncoder, zapcore.StringDurationEncoder
	var encoder zapcore.Encoder
	switch o.Format {
	case "json":
		encoder = zapcore.NewJSONEncoder(fields)
	case "console", "text":
		fields.EncodeLevel, fields.ConsoleSeparator = zapcore.CapitalLevelEncoder, " "
		encoder = zapcore.NewConsoleEncoder(fields)
	default:
		return nil, fmt.Errorf("--log-format is %q; want console or json", o.Format)
	}
	out := &output{path: o.File, w: stderr}
	log := &Log{zap.New(zapcore.NewCore(encoder, zapcore.AddSync(out), level)), out}
	return log, log.Reopen()
}

// Reopen opens the log file again, for after its rotation.
func (l *Log) Reopen() error {
	if l.out.path == "" {
		return nil
	}
	file, err := os.OpenFile(l.out.path, os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o640)
	if err != nil {
		return fmt.Errorf("cannot open the log file: %w", err)
	}
	l.out.mu.Lock()
	defer l.out.mu.Unlock()
	if l.out.file != nil {
		_ = l.out.file.Close() // Writes are unbuffered, so nothing is pending.
	}
	l.out.w, l.out.file = file, file
	return nil
}

// Hide keeps secrets out of every later line, as they are and as a field would quote them.
func (l *Log) Hide(secrets config.Secrets) {
	l.out.mu.Lock()
	defer l.out.mu.Unlock()
	for _, secret := range secrets {
		quoted := strconv.Quote(secret)
		for _, form := range []string{secret, quoted[1 : len(quoted)-1]} {
			if !slices.Contains(l.out.secrets, form) {
				l.out.secrets = append(l.out.secrets, form)
			}
		}
	}
}

type output struct {
	path string

	mu      sync.Mutex
	w       io.Writer
	file    *os.File
	secrets config.Secrets
}

func (o *output) Write(line []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	_, err := io.WriteString(o.w, o.secrets.Redact(string(line)))
	return len(line), err
}
