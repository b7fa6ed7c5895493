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

func TestAnOwnerLocksAgainAfterItsFolderIsDeleted(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state", "lock")
	owner, err := Own(path)
	if err != nil {
		t.Fatal(err)
	}
	defer owner.Close()
	for _, deleted := range []bool{false, true, false} {
		if deleted && (os.RemoveAll(filepath.Dir(path)) != nil || owner.Held()) {
			t.Fatal("the lock is still held")
		}
		if renewed, err := owner.Renew(); renewed != deleted || err != nil {
			t.Fatal(renewed, err)
		}
		if _, err := Own(path); !errors.Is(err, ErrLocked) {
			t.Fatal(err)
		}
	}
}
