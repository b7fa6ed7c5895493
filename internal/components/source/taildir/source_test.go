package taildir

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"flume-agent/flume/flumetest"
	"flume-agent/internal/store/statefile"
	"flume-agent/internal/testing/expect"
)

const noPolling = "backoffSleepIncrement = 3600000\nmaxBackoffSleep = 3600000"

func run(t testing.TB, keys string) *flumetest.Output {
	out := new(flumetest.Output)
	flumetest.Run(t, flumetest.Open(t, flumetest.NewRig(t, keys), Spec), out)
	return out
}

func TestChangesAreNoticedWithoutPolling(t *testing.T) {
	logs := newFolder(t)
	logs.append("../target", "")
	out := run(t, logs.keys("*/app.log", noPolling))
	for i, change := range []func(){
		func() { logs.append("a/app.log", "new folder\n") },
		func() { logs.append("a/app.log", "write\n") },
		func() { logs.rename("a/app.log", "a/old"); logs.append("a/app.log", "rotation\n") },
		func() { logs.append("a/old", "late write\n") },
		func() { logs.write("a/app.log", "truncation\n") },
		func() {
			logs.append("../target", "link\n")
			logs.must(os.Mkdir(logs.path("b"), 0o750))
			logs.must(os.Symlink(logs.path("../target"), logs.path("b/app.log")))
		},
		func() { logs.append("../target", "write through the link\n") },
		func() { logs.rename("../target", "../target.1"); logs.append("../target", "new target\n") },
	} {
		change()
		out.Await(t, i+1)
	}
	expect.Equal(t, flumetest.Bodies(out.Events()),
		"new folder", "write", "rotation", "late write", "truncation", "link", "write through the link", "new target")
}

func TestPollingFindsWhatGivesNoNotice(t *testing.T) {
	logs := newFolder(t)
	logs.append("../other-name", "1\n")
	logs.must(os.Link(logs.path("../other-name"), logs.path("app.log")))
	out := run(t, logs.keys("app.log", "maxBackoffSleep = 10"))
	out.Await(t, 1)
	logs.append("../other-name", "2\n")
	expect.Equal(t, flumetest.Bodies(out.Await(t, 2)), "1", "2")
}

func TestPositionsAreSavedWhileRunning(t *testing.T) {
	logs := newFolder(t)
	logs.append("app.log", "1\n")
	run(t, logs.keys("app.log", "writePosInterval = 5"))
	expect.Eventually(t, "the position", func() bool {
		text, _ := os.ReadFile(logs.positionFile())
		return strings.Contains(string(text), `"pos":2`)
	})
}

func TestPositionsOutlastTheirFolder(t *testing.T) {
	logs := newFolder(t)
	logs.append("app.log", "1\n")
	run(t, logs.keys("app.log", "writePosInterval = 5", "positionFile = "+logs.path("state/p.json")))
	saved := func() bool {
		text, _ := os.ReadFile(logs.path("state/p.json.marks"))
		return strings.Contains(string(text), `"pos":2`)
	}
	expect.Eventually(t, "the position", saved)
	logs.rename("state", "gone")
	expect.Eventually(t, "the position again", saved)
}

func TestAGroupThatNamesAFolderStopsNoOther(t *testing.T) {
	logs := newFolder(t)
	logs.append("app.log", "1\n")
	logs.append("sub/other.log", "2\n")
	for _, folder := range []string{logs.path("sub") + "/", logs.path("sub"), logs.path("*") + "/", "/"} {
		alone := flumetest.NewRig(t, "filegroups = bad\nfilegroups.bad = "+folder+"\npositionFile = "+filepath.Join(t.TempDir(), "p.json"))
		flumetest.Run(t, flumetest.Open(t, alone, Spec), new(flumetest.Output))
		if got := alone.Findings(); !strings.Contains(got, "names a folder, so no file in it is read") {
			t.Errorf("%s: %s", folder, got)
		}
	}
	out := run(t, "filegroups = bad good\nfilegroups.bad = "+logs.path("sub")+"/\nfilegroups.good = "+logs.path("app.log")+"\npositionFile = "+logs.positionFile())
	expect.Equal(t, flumetest.Bodies(out.Await(t, 1)), "1")
}

func TestPositionFileIsLocked(t *testing.T) {
	keys := newFolder(t).keys("app.log")
	run(t, keys)
	second := flumetest.Build(t, flumetest.NewRig(t, keys), Spec)
	if err := second.Open(t.Context()); !errors.Is(err, statefile.ErrLocked) {
		t.Fatal(err)
	}
}
