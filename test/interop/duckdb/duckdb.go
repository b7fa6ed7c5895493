//go:build interop

// Package duckdb has a real DuckDB answer a test's queries.
package duckdb

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"flume-agent/test/rig"
)

func program(t testing.TB) string {
	t.Helper()
	return rig.Program(t, filepath.Join(rig.Root(), ".cache/duckdb/bin/duckdb"))
}

// Query returns what the statements print: a line for each row, with a bar between its values. Times are in UTC.
func Query(t testing.TB, statements string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program(t), "-init", os.DevNull, "-bail", "-list", "-noheader", "-nullvalue", "NULL")
	var problems bytes.Buffer
	cmd.Stdin = strings.NewReader("SET autoinstall_known_extensions = false; SET TimeZone = 'UTC';\n" + statements + ";\n")
	cmd.Stderr, cmd.Dir = &problems, t.TempDir()
	cmd.Env = []string{"HOME=" + cmd.Dir}
	rows, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s\n%v: %s", statements, err, &problems)
	}
	return strings.TrimSuffix(string(rows), "\n")
}

// Expect fails the test unless the statements print these rows.
func Expect(t testing.TB, statements string, rows ...string) {
	t.Helper()
	if got, want := Query(t, statements), strings.Join(rows, "\n"); got != want {
		t.Errorf("%s\ngives:\n%.2000s\nwant:\n%.2000s", statements, got, want)
	}
}
