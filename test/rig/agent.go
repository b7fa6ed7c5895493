package rig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

// Root returns the top folder of the repository.
var Root = sync.OnceValue(func() string {
	gomod, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		panic(fmt.Errorf("go env: %w", err))
	}
	return filepath.Dir(string(gomod))
})

var build = sync.OnceValues(func() (string, error) {
	if path := os.Getenv("FLUME_AGENT"); path != "" {
		return filepath.Abs(path)
	}
	// One path for all test packages, so that go build finds it current and links once.
	path := filepath.Join(Root(), ".cache", "flume-agent")
	cmd := exec.Command("go", "build", "-trimpath", "-o", path, "./cmd/flume-agent")
	cmd.Dir, cmd.Env = Root(), append(os.Environ(), "CGO_ENABLED=0")
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("go build: %w\n%s", err, output)
	}
	return path, nil
})

// Binary returns the agent built from this tree, or the one that $FLUME_AGENT names.
func Binary(t testing.TB) string {
	t.Helper()
	path, err := build()
	Must(t, err)
	// go test's cache sees only the files that the test process itself touches.
	_, err = os.Stat(path)
	Must(t, err)
	return path
}

// Command returns a command of the agent's binary, with home as its home and working folder.
func Command(t testing.TB, home string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(Binary(t), args...)
	cmd.Dir, cmd.Env = home, append(os.Environ(), "HOME="+home, "RUNTIME_DIRECTORY=")
	// An agent that lacks credentials must not ask a cloud's metadata service for them.
	cmd.Env = append(cmd.Env, "AWS_EC2_METADATA_DISABLED=true", "AZURE_TOKEN_CREDENTIALS=EnvironmentCredential")
	return cmd
}

// Run runs a command of the agent's binary to its end, and returns all its output and its exit code.
func Run(t testing.TB, home string, args ...string) (string, int) {
	t.Helper()
	p := Spawn(t, Command(t, home, args...))
	code := p.Wait()
	return p.Log(), code
}

// ConfPath is where Start writes the config.
func ConfPath(home string) string { return filepath.Join(home, "flume.conf") }

// Start writes conf into home, runs the agent there, and waits until it is up.
// Two agents that run at once need two homes.
func Start(t testing.TB, home, conf string, args ...string) *Process {
	t.Helper()
	Must(t, os.WriteFile(ConfPath(home), []byte(conf), 0o600))
	p := Spawn(t, Command(t, home, append([]string{"agent", "-f", ConfPath(home)}, args...)...))
	p.AwaitLog("agent started")
	return p
}

// Keys puts prefix and a dot before each line of text.
func Keys(prefix, text string) string {
	var keys strings.Builder
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if line != "" {
			keys.WriteString(prefix + "." + line + "\n")
		}
	}
	return keys.String()
}

// Flow returns the config of agent a1 with source r1, channel c1 and sink k1, given the keys of each.
func Flow(source, channel, sink string) string {
	return "a1.sources = r1\na1.channels = c1\na1.sinks = k1\n" +
		Keys("a1.sources.r1", source+"\nchannels = c1") +
		Keys("a1.channels.c1", channel) +
		Keys("a1.sinks.k1", sink+"\nchannel = c1")
}

// Listen returns the keys of a source of that type on loopback.
func Listen(kind string, port int) string {
	return fmt.Sprintf("type = %s\nbind = 127.0.0.1\nport = %d\n", kind, port)
}

// To returns the keys of an RPC sink of that type that sends to loopback.
func To(kind string, port int) string {
	return fmt.Sprintf("type = %s\nhostname = 127.0.0.1\nport = %d\n", kind, port)
}

// FileRoll returns the keys of a file_roll sink that writes one file a run into dir.
func FileRoll(dir string) string {
	return "type = file_roll\nsink.rollInterval = 0\nsink.directory = " + dir + "\n"
}
