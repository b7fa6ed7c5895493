// Package logging sets up the agent's log.
package logging

import (
	"fmt"
	"io"
	"io/fs"
	"os"
	"slices"
	"strconv"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"flume-agent/internal/observe/secret"
)

// Options is the log's flags.
type Options struct {
	Level, Format string
	// File is appended to. Without one the log goes to standard error.
	File string
}

// Log is a logger and where it writes. Lines are written in the background, and Sync waits for them.
type Log struct {
	*zap.Logger
	path string
	out  *output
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
	out := &output{w: stderr, notice: func(dropped int) string { return encodeNotice(encoder, dropped) }}
	// By default zap reports a dropped line on standard error, which may be what has stalled.
	logger := zap.New(zapcore.NewCore(encoder, out, level), zap.ErrorOutput(zapcore.AddSync(io.Discard)))
	log := &Log{logger, o.File, out}
	return log, log.Reopen()
}

func encodeNotice(encoder zapcore.Encoder, dropped int) string {
	entry := zapcore.Entry{Level: zap.ErrorLevel, Time: time.Now(), Message: "the log could not be written for a time, and lines were dropped"}
	line, _ := encoder.EncodeEntry(entry, []zap.Field{zap.Int("linesDropped", dropped)}) // A number always encodes.
	defer line.Free()
	return line.String()
}

// Reopen opens the log file again, for after its rotation.
func (l *Log) Reopen() error {
	if l.path == "" {
		return nil
	}
	access := os.O_WRONLY
	if info, err := os.Stat(l.path); err == nil && info.Mode()&fs.ModeNamedPipe != 0 {
		access = os.O_RDWR // Opening it only for writing would wait for a reader.
	}
	file, err := os.OpenFile(l.path, access|os.O_CREATE|os.O_APPEND, 0o640)
	if err != nil {
		return fmt.Errorf("cannot open the log file: %w", err)
	}
	_ = l.Sync() // What the old file does not take goes to the new one.
	l.out.switchTo(file)
	return nil
}

// Close gives the last lines a few seconds to be written. It is due before the process exits.
func (l *Log) Close() {
	_ = l.Sync() // There is nowhere left to report a failure.
	l.out.stopRetrying()
}

// Hide keeps secrets out of every later line, as they are and as a field would quote them.
func (l *Log) Hide(secrets secret.List) {
	l.out.mu.Lock()
	defer l.out.mu.Unlock()
	for _, value := range secrets {
		quoted := strconv.Quote(value)
		for _, form := range []string{value, quoted[1 : len(quoted)-1]} {
			if !slices.Contains(l.out.secrets, form) {
				l.out.secrets = append(l.out.secrets, form)
			}
		}
	}
}
