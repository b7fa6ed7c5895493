package jvm

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"testing"

	"flume-agent/internal/testing/expect"
)

func TestTheJarIsBuiltFromTheSource(t *testing.T) {
	sources, err := filepath.Glob("flumeagent/*.java")
	expect.NoError(t, err)
	sum := sha256.New()
	for _, path := range sources {
		text, err := os.ReadFile(path)
		expect.NoError(t, err)
		sum.Write(text)
	}
	jar, err := zip.NewReader(bytes.NewReader(hostJar), int64(len(hostJar)))
	expect.NoError(t, err)
	recorded, err := fs.ReadFile(jar, "flumeagent/source.sha256")
	expect.NoError(t, err)
	if string(recorded) != fmt.Sprintf("%x\n", sum.Sum(nil)) {
		t.Error("host.jar is out of date; run make host-jar")
	}
}
