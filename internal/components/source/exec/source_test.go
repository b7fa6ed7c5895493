package exec

import (
	"strconv"
	"strings"
	"testing"

	"go.uber.org/goleak"
	"go.uber.org/zap"

	"flume-agent/flume/flumetest"
	"flume-agent/internal/routine/child"
	"flume-agent/internal/testing/expect"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const inShell = "shell = /bin/sh -c\ncommand = "

// runToEnd runs a command that ends by itself.
func runToEnd(t *testing.T, keys string) (*flumetest.Rig, []string) {
	rig := flumetest.NewRig(t, keys)
	out := flumetest.Output{Stream: true}
	if err := flumetest.Open(t, rig, Spec).Run(t.Context(), &out); err != nil {
		t.Fatal(err)
	}
	return rig, flumetest.Bodies(out.Events())
}

func TestOutput(t *testing.T) {
	t.Setenv("NOTIFY_SOCKET", "/nonexistent")
	for keys, want := range map[string][]string{
		"command = echo  a   $HOME":                              {"a $HOME"},
		inShell + `printf 'a\\r\\n\\nb\\rc'`:                     {"a", "", "b", "c"},
		inShell + "echo abcde\nmaxEventSize = 3":                 {"abc", "de"},
		inShell + `printf '\\351\\n'` + "\ncharset = latin1":     {"\xe9"},
		inShell + `printf '\\n\\1\\n\\0'` + "\ncharset=UTF-16LE": {"\n\x01"},
		inShell + "echo x$NOTIFY_SOCKET":                         {"x"},
		inShell + "head -c 300000 /dev/zero >&2; echo done":      {"done"},
	} {
		_, got := runToEnd(t, keys)
		expect.Equal(t, got, want...)
	}
}

func TestAFailureNamesItsCause(t *testing.T) {
	rig, _ := runToEnd(t, inShell+"echo first >&2; echo no such file >&2; exit 3\nlogStdErr = true")
	expect.Equal(t, []string{rig.LastError()}, "exit status 3")
	expect.Equal(t, []int{rig.Logs.FilterField(zap.String("stderr", "no such file")).Len()}, 1)
	expect.Equal(t, []int{rig.Logs.FilterMessage("the command's standard error").Len()}, 2)
}

func TestAMissingProgramFailsTheStart(t *testing.T) {
	source := flumetest.Build(t, flumetest.NewRig(t, "command = /nonexistent/tool -x"), Spec)
	expect.Error(t, source.Open(t.Context()), "/nonexistent/tool")
}

func TestRestart(t *testing.T) {
	out := flumetest.Output{Stream: true}
	flumetest.Run(t, flumetest.Open(t, flumetest.NewRig(t, "command = echo again\nrestart = true\nrestartThrottle = 1"), Spec), &out)
	expect.Equal(t, flumetest.Bodies(out.Await(t, 3)[:3]), "again", "again", "again")
}

func TestNoProcessOutlivesAStop(t *testing.T) {
	for name, script := range map[string]string{
		"a pipeline":        "sh -c 'echo $$; exec sleep 600' | cat",
		"an orphan":         "(sh -c 'echo $$; exec sleep 600' &); sleep 600",
		"another session":   "setsid sh -c 'echo $$; exec sleep 600' & wait",
		"deaf to a request": "trap '' TERM; echo $$; sleep 600",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			out := flumetest.Output{Stream: true}
			stop := flumetest.Run(t, flumetest.Open(t, flumetest.NewRig(t, inShell+script), Spec), &out)
			pid, err := strconv.Atoi(string(out.Await(t, 1)[0].Body))
			if err != nil || child.HasEnded(pid) {
				t.Fatalf("process %d is not running: %v", pid, err)
			}
			stop()
			if !child.HasEnded(pid) {
				t.Fatalf("process %d still runs", pid)
			}
		})
	}
}

func TestLastWordsAreKept(t *testing.T) {
	out := flumetest.Output{Stream: true}
	rig := flumetest.NewRig(t, inShell+"trap 'echo bye; exit' TERM; echo hi; while :; do sleep 0.05; done")
	stop := flumetest.Run(t, flumetest.Open(t, rig, Spec), &out)
	out.Await(t, 1)
	stop()
	expect.Equal(t, flumetest.Bodies(out.Events()), "hi", "bye")
}

func TestShellSyntaxWithoutAShellDrawsAWarning(t *testing.T) {
	if got := flumetest.Diagnose(flumetest.NewRig(t, "command = tail -F a.log | grep x"), Spec); !strings.Contains(got, "x.shell = /bin/sh -c") {
		t.Fatalf("got %q", got)
	}
}
