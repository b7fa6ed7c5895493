package rig

import (
	"fmt"
	"math/rand/v2"
	"net"
	"os"
	"strings"
	"syscall"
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
		if canListen(port) {
			return port
		}
	}
	t.Fatal("no free port")
	return 0
}

func canListen(port int) bool {
	// A child that was forked meanwhile would keep the probe open until its exec.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	probe, err := net.Listen("tcp", Address(port))
	return err == nil && probe.Close() == nil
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
