package rig

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"strings"
	"testing"
)

// Address returns a port's address on loopback.
func Address(port int) string { return fmt.Sprintf("127.0.0.1:%d", port) }

// FreePort returns a port below the ephemeral range, so that no outgoing
// connection takes it meanwhile. An abstract socket keeps other tests, in any
// process, from picking it too.
func FreePort(t testing.TB) int {
	t.Helper()
	for range 1000 {
		port := 10000 + rand.IntN(22000)
		claim, err := net.Listen("unix", fmt.Sprintf("@flume-agent-test-port-%d", port))
		if err != nil {
			continue
		}
		t.Cleanup(func() { _ = claim.Close() })
		if probe, err := net.Listen("tcp", Address(port)); err == nil {
			Must(t, probe.Close())
			return port
		}
	}
	t.Fatal("no free port")
	return 0
}

// Listening reports whether something listens on a TCP port, without connecting to it.
func Listening(port int) bool {
	const listenState = "0A"
	for _, table := range []string{"/proc/net/tcp", "/proc/net/tcp6"} {
		text, _ := os.ReadFile(table)
		for line := range strings.Lines(string(text)) {
			if row := strings.Fields(line); strings.HasSuffix(row[1], fmt.Sprintf(":%04X", port)) && row[3] == listenState {
				return true
			}
		}
	}
	return false
}
