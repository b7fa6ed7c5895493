package flumetest

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"testing"

	"flume-agent/flume"
)

var longNumber = regexp.MustCompile(`\d{12,}`)

// Files returns every file below dir, in order of name, as "name=contents". A time in milliseconds in a name becomes N.
func Files(t testing.TB, dir string) (files []string) {
	t.Helper()
	folder := os.DirFS(dir)
	err := fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		text, err := fs.ReadFile(folder, name)
		files = append(files, longNumber.ReplaceAllString(name, "N")+"="+string(text))
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return files
}

// Verdicts returns a Write's verdicts, sorted, as "INDEX retry" or "INDEX rejected". Any other error fails the test.
func Verdicts(t testing.TB, err error) (verdicts []string) {
	t.Helper()
	failed, ok := errors.AsType[flume.EventErrors](err)
	if err != nil && !ok {
		t.Fatal(err)
	}
	for _, f := range failed {
		verdicts = append(verdicts, fmt.Sprint(f.Index, map[bool]string{false: " retry", true: " rejected"}[f.Rejected]))
	}
	slices.Sort(verdicts)
	return verdicts
}
