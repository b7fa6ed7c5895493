package rig

import (
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

const nobody = 65534

// ServerDir returns an empty folder that a command from Unprivileged may write to.
func ServerDir(t testing.TB) string {
	t.Helper()
	dir, err := os.MkdirTemp("", "server") // Other users cannot enter t.TempDir.
	Must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	if os.Geteuid() == 0 {
		Must(t, os.Chown(dir, nobody, nobody))
	}
	return dir
}

// Unprivileged returns a command that runs in dir and not as root, which database servers refuse.
func Unprivileged(dir, program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = dir
	if os.Geteuid() == 0 {
		cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: nobody, Gid: nobody}}
	}
	return cmd
}

// Program finds a program on the PATH, or else by a glob of where Debian puts it.
func Program(t testing.TB, glob string) string {
	t.Helper()
	if path, err := exec.LookPath(filepath.Base(glob)); err == nil {
		return path
	}
	paths, _ := filepath.Glob(glob)
	if len(paths) == 0 {
		t.Fatalf("%s is not installed", glob)
	}
	return paths[len(paths)-1]
}

// Succeed runs cmd to its end, and fails the test unless it exits with 0.
func Succeed(t testing.TB, cmd *exec.Cmd) {
	t.Helper()
	if code := Spawn(t, cmd).Wait(); code != 0 {
		t.Fatalf("%s exited with %d", cmd.Path, code)
	}
}
