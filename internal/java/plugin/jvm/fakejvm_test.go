package jvm

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"testing"

	"go.uber.org/goleak"
)

// TestMain plays the JVM when the test's binary is started in java's place.
func TestMain(m *testing.M) {
	if slices.Contains(os.Args, "flumeagent.Host") {
		os.Exit(playJVM())
	}
	goleak.VerifyTestMain(m)
}

// playJVM has every class but Missing. A request's text says what its plugin does, and the reply is the process's id.
func playJVM() (exitCode int) {
	if slices.Contains(os.Args, "-Xbad") {
		fmt.Fprintln(os.Stderr, "Unrecognized option: -Xbad")
		return 1
	}
	requests, out := os.NewFile(3, "requests"), newLink(os.NewFile(4, "replies"))
	_ = out.send(hello, 0, 0, NewMessage().Text("fake").Text(os.Getenv("MISSING_OF_FLUME")))
	for {
		f, err := readFrame(requests, new([headerSize]byte))
		if err != nil || f.Op == exit {
			return 0
		}
		op, answer := reply, NewMessage().Text(strconv.Itoa(os.Getpid()))
		if f.Op == check {
			f.Int()
		}
		switch f.Text() {
		case "Missing":
			const thrown = "java.lang.ClassNotFoundException"
			op, answer = failure, NewMessage().Text(thrown).Text(thrown+": Missing").Text("").Flag(false)
		case "die":
			return 3
		case "print":
			fmt.Println("\x00\x00\x00\x01 looks like a frame")
		case "hang":
			_ = out.send(stuck, f.session, 0, NewMessage().Text("intercept()").Text("at Plugin.java:1"))
			continue
		}
		_ = out.send(op, f.session, f.call, answer)
	}
}
