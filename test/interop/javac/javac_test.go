//go:build interop

// Package javac checks that every Java file of the repository compiles without a warning.
package javac

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"flume-agent/test/interop/flume"
	"flume-agent/test/rig"
)

func TestNoJavaFileHasAWarning(t *testing.T) {
	t.Chdir(rig.Root())
	folders := map[string][]string{}
	rig.Must(t, filepath.WalkDir(".", func(path string, entry fs.DirEntry, err error) error {
		if path != "." && strings.HasPrefix(entry.Name(), ".") && entry.IsDir() {
			return filepath.SkipDir
		}
		if filepath.Ext(path) == ".java" {
			folders[filepath.Dir(path)] = append(folders[filepath.Dir(path)], path)
		}
		return err
	}))
	if len(folders) == 0 {
		t.Fatal("there are no Java files")
	}
	for folder, files := range folders {
		t.Run(folder, func(t *testing.T) { rig.Javac(t, ownJars(t, folder)+flume.Classpath(t), files...) })
	}
}

// ownJars returns the jars of the nearest pom.xml at or above a folder, as the start of a classpath.
func ownJars(t *testing.T, folder string) string {
	for ; folder != "."; folder = filepath.Dir(folder) {
		if _, err := os.Stat(filepath.Join(folder, "pom.xml")); err == nil {
			return rig.Classpath(t, folder) + ":"
		}
	}
	return ""
}
