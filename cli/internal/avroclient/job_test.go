package avroclient_test

import (
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"go.uber.org/goleak"
	"go.uber.org/zap"

	"flume-agent/cli/internal/avroclient"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/components/source/avro"
	"flume-agent/internal/net/rpc"
	"flume-agent/internal/testing/expect"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// start runs a source, and returns a job that sends to it.
func start(t *testing.T, keys string) (avroclient.Job, *flumetest.Output) {
	source, out := flumetest.Open(t, flumetest.NewRig(t, "bind = 127.0.0.1\nport = 0\n"+keys), avro.Spec), new(flumetest.Output)
	flumetest.Run(t, source, out)
	return avroclient.Job{Host: "127.0.0.1", Port: uint16(source.(*rpc.Server).Addr().(*net.TCPAddr).Port), Log: zap.NewNop()}, out
}

func write(t *testing.T, dir, name, text string) string {
	path := filepath.Join(dir, name)
	expect.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestEveryWayToSaveLines(t *testing.T) {
	for _, text := range []string{"a\n\né\n", "a\n\né", "\ufeffa\r\n\r\né\r\n", "a\r\ré\r", "\xff\xfea\x00\n\x00\n\x00\xe9\x00"} {
		for _, input := range []io.Reader{strings.NewReader(text), iotest.OneByteReader(strings.NewReader(text))} {
			job, out := start(t, "")
			job.Stdin = input
			expect.NoError(t, job.Run(t.Context()))
			expect.Equal(t, flumetest.Bodies(out.Events()), "a", "", "é")
		}
	}
}

func TestPropertiesAndHeaders(t *testing.T) {
	job, out := start(t, "compression-type = deflate")
	dir := t.TempDir()
	job.PropertiesFile = write(t, dir, "rpc", fmt.Sprintf("hosts = h\nhosts.h = 127.0.0.1:%d\ncompression-type = deflate", job.Port))
	job.HeaderFile = write(t, dir, "headers", "\ufeff# where from\r\ndc = 北京 \r\nempty=\r\nraw=${x}")
	job.File, job.Host = write(t, dir, "lines", "one\n"), ""
	expect.NoError(t, job.Run(t.Context()))
	expect.Equal(t, flumetest.Texts(out.Events()), "{dc=北京, empty=, raw=${x}} one")
}

func TestALineOfAnOpenPipeIsSentAtOnce(t *testing.T) {
	job, out := start(t, "")
	pipe, feed := io.Pipe()
	job.Stdin = pipe
	done := make(chan error)
	go func() { done <- job.Run(t.Context()) }()
	_, err := io.WriteString(feed, "first\n")
	expect.NoError(t, err)
	out.Await(t, 1)
	out.Full.Store(true)
	_, err = io.WriteString(feed, "second\n")
	expect.NoError(t, err)
	expect.Error(t, <-done, "only the first 1 lines were accepted")
}

func TestAFolderIsSentOldestFirstAndOnce(t *testing.T) {
	job, out := start(t, "")
	job.Dir = t.TempDir()
	write(t, job.Dir, ".hidden", "no\n")
	write(t, job.Dir, "a", "new\n")
	expect.NoError(t, os.Chtimes(write(t, job.Dir, "b", "old\n"), time.Time{}, time.Now().Add(-time.Hour)))
	expect.NoError(t, job.Run(t.Context()))
	expect.NoError(t, job.Run(t.Context()))
	write(t, job.Dir, "a", "a name used twice\n")
	expect.Error(t, job.Run(t.Context()), "a.COMPLETED exists")
	expect.Equal(t, flumetest.Bodies(out.Events()), "old", "new")
}
