package jvm

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// scriptTimeout is for flume-env.sh, and for the hadoop and hbase commands.
const scriptTimeout = 30 * time.Second

// environment is variables as exec.Cmd takes them: the last of two wins.
type environment []string

func (e environment) get(name string) string {
	for _, variable := range slices.Backward(e) {
		if value, ok := strings.CutPrefix(variable, name+"="); ok {
			return value
		}
	}
	return ""
}

// find returns a program in home's bin folder or else in PATH, or "".
func (e environment) find(program, home string) string {
	folders := splitLists(e.get("PATH"))
	if home != "" {
		folders = slices.Insert(folders, 0, filepath.Join(home, "bin"))
	}
	for _, folder := range folders {
		if path, err := exec.LookPath(folder + "/" + program); err == nil {
			return path
		}
	}
	return ""
}

func (e environment) output(ctx context.Context, program string, args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, scriptTimeout)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Env, cmd.WaitDelay = e, time.Second
	output, err := cmd.Output()
	if failed, ok := errors.AsType[*exec.ExitError](err); ok {
		lines := strings.Split(strings.TrimSpace(string(failed.Stderr)), "\n")
		return "", fmt.Errorf("%w: %s", cmp.Or(ctx.Err(), err), lines[len(lines)-1])
	}
	if errors.Is(err, exec.ErrWaitDelay) {
		err = nil // It has left a program running, and that is its own affair.
	}
	return string(output), err
}

// environment is ours, as the conf folder's flume-env.sh leaves it.
func (s Settings) environment(ctx context.Context) (environment, error) {
	// These are systemd's, for the agent alone.
	env := environment(slices.DeleteFunc(os.Environ(), hasPrefix("NOTIFY_SOCKET=", "WATCHDOG_")))
	path := filepath.Join(s.ConfFolder, "flume-env.sh")
	script, err := os.ReadFile(path)
	switch {
	case s.ConfFolder == "", errors.Is(err, fs.ErrNotExist):
		return env, nil
	case err != nil:
		return nil, err
	}
	// A shell takes a byte order mark or a carriage return for part of a word.
	read, text := `. "$1"`, ""
	if clean := bytes.ReplaceAll(bytes.TrimPrefix(script, []byte("\ufeff")), []byte("\r\n"), []byte("\n")); len(clean) < len(script) {
		read, text = `eval "$2"`, string(clean)
	}
	// flume-ng sees these whether or not the script exports them.
	const variables = "JAVA_HOME JAVA_OPTS FLUME_JAVA_OPTS FLUME_CLASSPATH FLUME_JAVA_LIBRARY_PATH FLUME_HOME " +
		"HADOOP_HOME HADOOP_PREFIX HBASE_HOME HIVE_HOME HCAT_HOME"
	output, err := env.output(ctx, cmp.Or(env.find("bash", ""), "/bin/sh"),
		"-c", read+" >&2 || [ $? != 2 ] || exit; export "+variables+"; exec /usr/bin/env -0", "flume-ng", path, text)
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", path, err)
	}
	if output == "" {
		return nil, fmt.Errorf("cannot read %s: it exits the shell", path)
	}
	return strings.Split(strings.TrimSuffix(output, "\x00"), "\x00"), nil
}
