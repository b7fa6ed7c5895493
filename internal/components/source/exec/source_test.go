package exec

import (
	"strconv"
	"strings"
	"testing"

	"go.uber.org/goleak"
	"go.uber.org/zap"

	"flume-agent/internal/components"
	"flume-agent/internal/components/componenttest"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const inShell = "shell = /bin/sh -c\ncommand = "

// runToEnd runs a command that ends by itself.
func runToEnd(t *testing.T, keys string) (*componenttest.Rig, []string) {
	rig := componenttest.NewRig(t, keys)
	out := componenttest.Output{Stream: true}
	if err := components.RunSource(t.Context(), componenttest.Open(t, rig, Spec), &out); err != nil {
		t.Fatal(err)
	}
	return rig, componenttest.Bodies(out.Events())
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
		componenttest.Equal(t, got, want...)
	}
}

func TestAFailureNamesItsCause(t *testing.T) {
	rig, _ := runToEnd(t, inShell+"echo first >&2; echo no such file >&2; exit 3\nlogStdErr = true")
	componenttest.Equal(t, []string{rig.Metrics.LastFault().Message}, "exit status 3")
	componenttest.Equal(t, []int{rig.Logs.FilterField(zap.String("stderr", "no such file")).Len()}, 1)
	componenttest.Equal(t, []int{rig.Logs.FilterMessage("the command's standard error").Len()}, 2)
}

func TestAMissingProgramFailsTheStart(t *testing.T) {
	source := componenttest.Build(t, componenttest.NewRig(t, "command = /nonexistent/tool -x"), Spec)
	if err := source.Open(t.Context()); err == nil || !strings.Contains(err.Error(), "/nonexistent/tool") {
		t.Fatalf("got %v", err)
	}
}

func TestRestart(t *testing.T) {
	out := componenttest.Output{Stream: true}
	componenttest.Run(t, componenttest.Open(t, componenttest.NewRig(t, "command = echo again\nrestart = true\nrestartThrottle = 1"), Spec), &out)
	componenttest.Equal(t, componenttest.Bodies(out.Await(t, 3)[:3]), "again", "again", "again")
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
			out := componenttest.Output{Stream: true}
			stop := componenttest.Run(t, componenttest.Open(t, componenttest.NewRig(t, inShell+script), Spec), &out)
			pid, err := strconv.Atoi(string(out.Await(t, 1)[0].Body))
			if err != nil || isZombie(pid) {
				t.Fatalf("process %d is not running: %v", pid, err)
			}
			if stop(); !isZombie(pid) {
				t.Fatalf("process %d still runs", pid)
			}
		})
	}
}

func TestLastWordsAreKept(t *testing.T) {
	out := componenttest.Output{Stream: true}
	rig := componenttest.NewRig(t, inShell+"trap 'echo bye; exit' TERM; echo hi; while :; do sleep 0.05; done")
	stop := componenttest.Run(t, componenttest.Open(t, rig, Spec), &out)
	out.Await(t, 1)
	stop()
	componenttest.Equal(t, componenttest.Bodies(out.Events()), "hi", "bye")
}

func TestShellSyntaxWithoutAShellDrawsAWarning(t *testing.T) {
	if got := componenttest.Diagnose(componenttest.NewRig(t, "command = tail -F a.log | grep x"), Spec); !strings.Contains(got, "x.shell = /bin/sh -c") {
		t.Fatalf("got %q", got)
	}
}
