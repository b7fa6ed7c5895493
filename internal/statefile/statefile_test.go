package statefile

import (
	"errors"
	"os"
	"path/filepath"
	"testing"
)

func TestAFailedWriteLeavesTheOldState(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state")
	if err := errors.Join(Write(path, []byte("first")), Write(path, []byte("old")), os.Mkdir(path+".tmp", 0o700)); err != nil {
		t.Fatal(err)
	}
	err := Write(path, []byte("new"))
	if text, _ := os.ReadFile(path); err == nil || string(text) != "old" {
		t.Fatal(err, string(text))
	}
}

func TestALockHasOneHolder(t *testing.T) {
	path := filepath.Join(t.TempDir(), "new folder", "lock")
	for range 2 {
		lock, err := Lock(path)
		if err != nil {
			t.Fatal(err)
		}
		if _, err := Lock(path); !errors.Is(err, ErrLocked) {
			t.Fatal(err)
		}
		if err := lock.Close(); err != nil {
			t.Fatal(err)
		}
	}
}
