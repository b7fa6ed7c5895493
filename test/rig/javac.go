package rig

import (
	"archive/zip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"testing"
)

// Javac compiles Java files, and returns the folder of their classes. A warning fails the test.
func Javac(t testing.TB, classpath string, args ...string) (classes string) {
	t.Helper()
	classes = t.TempDir()
	quickStart := []string{"-J-XX:TieredStopAtLevel=1", "-J-XX:+UseSerialGC"}
	// The path warnings are about libraries whose manifests name jars that Maven does not have.
	flags := []string{"-Xlint:all,-path", "-Werror", "-proc:none", "-encoding", "UTF-8", "-cp", classpath, "-d", classes}
	Succeed(t, exec.Command("javac", slices.Concat(quickStart, flags, args)...))
	return classes
}

// Jar compiles the Java files in dir, relative to the repository, for Java 8, and returns the path of their jar.
func Jar(t testing.TB, classpath, dir string) string {
	t.Helper()
	sources, err := filepath.Glob(filepath.Join(Root(), dir, "*.java"))
	Must(t, err)
	classes := Javac(t, classpath, append([]string{"--release", "8"}, sources...)...)
	file, err := os.Create(filepath.Join(t.TempDir(), "plugin.jar"))
	Must(t, err)
	defer file.Close()
	jar := zip.NewWriter(file)
	Must(t, jar.AddFS(os.DirFS(classes)))
	Must(t, jar.Close())
	return file.Name()
}

// Java8Home returns the JAVA_HOME of the Java 8 that .ci/run installs.
func Java8Home(t testing.TB) string {
	t.Helper()
	home := filepath.Join(Root(), ".cache", "java8")
	if _, err := os.Stat(filepath.Join(home, "bin", "java")); err != nil {
		t.Fatalf("Java 8 is not installed: run micromamba create -y -p %s -c conda-forge openjdk=8", home)
	}
	return home
}
