package rig

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

// Classpath returns the jars that the pom.xml in dir, relative to the repository, resolves to.
func Classpath(t testing.TB, dir string) string {
	t.Helper()
	pom := filepath.Join(Root(), dir, "pom.xml")
	text, err := os.ReadFile(pom)
	Must(t, err)
	cached := filepath.Join(Root(), ".cache", fmt.Sprintf("classpath-%.8x", sha256.Sum256(text)))
	if _, err := os.Stat(cached); err != nil {
		defer lockMaven(t)()
	}
	if _, err := os.Stat(cached); err != nil {
		fresh := cached + ".new"
		cmd := exec.Command("mvn", "-q", "-B", "-f", pom, "dependency:build-classpath", "-Dmdep.outputFile="+fresh)
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Fatalf("mvn: %v\n%s", err, output)
		}
		Must(t, os.Rename(fresh, cached))
	}
	classpath, err := os.ReadFile(cached)
	Must(t, err)
	return string(classpath)
}

// lockMaven waits its turn among all test processes, since two runs of Maven can spoil their shared repository.
func lockMaven(t testing.TB) (unlock func()) {
	t.Helper()
	dir := filepath.Join(Root(), ".cache")
	Must(t, os.MkdirAll(dir, 0o750))
	lock, err := os.Open(dir)
	Must(t, err)
	Must(t, syscall.Flock(int(lock.Fd()), syscall.LOCK_EX))
	return func() { _ = lock.Close() }
}

// Java returns a command for a small JVM that starts quickly.
func Java(classpath string, args ...string) *exec.Cmd {
	flags := []string{"-Xmx512m", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Djava.net.preferIPv4Stack=true", "-cp", classpath}
	return exec.Command("java", append(flags, args...)...)
}
