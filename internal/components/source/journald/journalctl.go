package journald

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/format/journal"
	"flume-agent/internal/routine/child"
)

// journalctl runs that program on one journal.
type journalctl struct {
	program, directory string
	env                *flume.Env
	// choosesFields says that the program has --output-fields, which came with systemd 236.
	choosesFields bool
}

// survey checks that the program runs and may read the journal.
func (j *journalctl) survey(ctx context.Context) error {
	if _, err := exec.LookPath(j.program); err != nil {
		return fmt.Errorf("the journal is read through systemd's journalctl, which is missing: %w", err)
	}
	if _, err := j.run(ctx, []string{"--version"}, func(out io.Reader) error {
		var version int
		_, _ = fmt.Fscanf(out, "systemd %d", &version) // An unknown version is taken for an old one.
		j.choosesFields = version >= 236
		return discard(out)
	}); err != nil || j.isAbsent() {
		return err
	}
	remarks, err := j.remarks(ctx)
	if err == nil && remarks != "" {
		j.env.Log.Warn("journalctl may not see all of the journal", zap.String("stderr", remarks))
	}
	return err
}

// remarks returns what the program says of the files that it cannot open. With the export format it is silent about them.
func (j *journalctl) remarks(ctx context.Context) (string, error) {
	return j.run(ctx, j.args("--lines=0"), discard)
}

func discard(out io.Reader) error {
	_, err := io.Copy(io.Discard, out)
	return cmp.Or(err, io.EOF)
}

// isAbsent reports whether the journal's folder is yet to be made.
func (j *journalctl) isAbsent() bool {
	_, err := os.Stat(j.directory)
	return j.directory != "" && errors.Is(err, os.ErrNotExist)
}

// args begins with --merge because, from systemd 250 on, --follow without it
// shows the latest boot alone. That holds even with a cursor or --boot=all.
func (j *journalctl) args(more ...string) []string {
	args := []string{"--merge", "--no-pager"}
	if j.directory != "" {
		args = append(args, "--directory="+j.directory)
	}
	return slices.Concat(args, more)
}

// from is the argument to begin with the entry at cursor, or if that is gone with the next. It is not
// --after-cursor, which before systemd 255.1 skips an entry even if that is not the cursor's own.
func from(cursor journal.Cursor) []string {
	if cursor == "" {
		return nil
	}
	return []string{"--cursor=" + string(cursor)}
}

// export passes read the entries that args choose.
func (j *journalctl) export(ctx context.Context, args []string, maxMessage int, read func(*journal.Reader) error) error {
	args = append(j.args("--output=export", "--all", "--quiet"), args...)
	if j.choosesFields {
		args = append(args, "--output-fields="+strings.Join(journal.Names(), ","))
	}
	_, err := j.run(ctx, args, func(out io.Reader) error { return read(journal.NewReader(out, maxMessage)) })
	return err
}

// cursors returns those of the first n entries that args choose.
func (j *journalctl) cursors(ctx context.Context, n int, args ...string) (cursors []journal.Cursor, err error) {
	if j.isAbsent() {
		return nil, nil
	}
	err = j.export(ctx, args, 0, func(entries *journal.Reader) error {
		for len(cursors) < n {
			entry, err := entries.Next()
			if err != nil {
				return err
			}
			cursors = append(cursors, entry.Cursor())
		}
		return nil
	})
	return cursors, err
}

// run passes the program's output to read, and returns its standard error. If read returns nil the program
// is ended. If it returns io.EOF the program has ended by itself, which is an error only if it failed.
func (j *journalctl) run(ctx context.Context, args []string, read func(io.Reader) error) (stderr string, err error) {
	out, theirs, err := os.Pipe()
	if err != nil {
		return "", err
	}
	defer out.Close()
	var remarks lastBytes
	cmd := exec.Command(j.program, args...)
	cmd.Stdout, cmd.Stderr, cmd.WaitDelay = theirs, &remarks, child.ExitGrace
	process, err := child.Start(cmd, j.env.Crash)
	_ = theirs.Close()
	if err != nil {
		return "", fmt.Errorf("starting journalctl: %w", err)
	}
	var exit error
	func() {
		defer func() {
			_ = out.Close() // Or a program that handles SIGTERM could stay in a write.
			exit = process.End()
		}()
		defer context.AfterFunc(ctx, func() { _ = out.SetReadDeadline(time.Now()) })()
		if err = read(out); isEnd(err) {
			select {
			case <-process.Exited():
			case <-time.After(child.ExitGrace):
			}
		}
	}()
	switch stderr = remarks.String(); {
	case ctx.Err() != nil:
		return stderr, context.Cause(ctx)
	case isEnd(err) && exit != nil:
		return stderr, failure(exit, stderr)
	case errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, journal.ErrFormat):
		return stderr, fmt.Errorf("the output of journalctl: %w", err)
	case errors.Is(err, io.EOF):
		return stderr, nil
	default:
		return stderr, err
	}
}

func isEnd(readErr error) bool {
	return errors.Is(readErr, io.EOF) || errors.Is(readErr, io.ErrUnexpectedEOF)
}

const groupAdvice = "(the agent's user needs the group systemd-journal, or that of the journal's files)"

func failure(exit error, stderr string) error {
	if strings.Contains(strings.ToLower(stderr), "permission") {
		stderr += " " + groupAdvice
	}
	return fmt.Errorf("journalctl failed: %w%s", exit, strings.TrimSuffix(": "+stderr, ": "))
}

// lastBytes keeps the end of what is written to it.
type lastBytes struct{ data []byte }

func (l *lastBytes) Write(p []byte) (int, error) {
	const limit = 1024
	l.data = append(l.data, p...)
	l.data = slices.Delete(l.data, 0, max(len(l.data)-limit, 0))
	return len(p), nil
}

func (l *lastBytes) String() string { return string(bytes.Join(bytes.Fields(l.data), []byte(" "))) }
