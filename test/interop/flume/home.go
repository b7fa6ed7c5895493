//go:build interop

package flume

import (
	"os"
	"path/filepath"
	"testing"

	"flume-agent/test/rig"
)

// Home returns a FLUME_HOME that every user can read, with the jars of one classpath in lib,
// and those of another, which may be empty, in plugins.d.
func Home(t testing.TB, lib, plugin string) string {
	t.Helper()
	home := rig.ServerDir(t)
	rig.Must(t, os.Chmod(home, 0o755))
	copyJars(t, lib, filepath.Join(home, "lib"))
	copyJars(t, plugin, filepath.Join(home, "plugins.d", "test", "lib"))
	return home
}

func copyJars(t testing.TB, classpath, dir string) {
	t.Helper()
	rig.Must(t, os.MkdirAll(dir, 0o755))
	for _, jar := range filepath.SplitList(classpath) {
		data, err := os.ReadFile(jar)
		rig.Must(t, err)
		rig.Must(t, os.WriteFile(filepath.Join(dir, filepath.Base(jar)), data, 0o644))
	}
}
