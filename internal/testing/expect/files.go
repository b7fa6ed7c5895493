package expect

import (
	"io/fs"
	"os"
	"regexp"
	"testing"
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
