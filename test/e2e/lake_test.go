package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"flume-agent/test/rig"
)

// blockedLake is a Parquet sink whose folder cannot be made until the test removes the file in its way.
type blockedLake struct {
	t               *testing.T
	home, out, conf string
	port            int
}

func newBlockedLake(t *testing.T) *blockedLake {
	l := &blockedLake{t: t, home: t.TempDir(), out: t.TempDir() + "/lake", port: rig.FreePort(t)}
	hdfsLog(t, l.home+"/app.log", 1000, 1)
	rig.Append(t, l.out, "")
	l.conf = hdfsFlow(l.home, hdfsTimeFromLine, "type = hdfs\nhdfs.fileType = Parquet\nhdfs.rollSize = 0\nhdfs.rollCount = 500\nhdfs.path = file://"+l.out)
	return l
}

func (l *blockedLake) start(conf string) *rig.Process {
	agent := rig.Start(l.t, l.home, conf, rig.Monitoring(l.port)...)
	agent.AwaitPort(l.port)
	return agent
}

func (l *blockedLake) awaitPage(agent *rig.Process, text string) {
	agent.Await("the page to say "+text, func() bool {
		code, page := rig.Get(l.t, l.port, "/status")
		return code == http.StatusOK && strings.Contains(page, text)
	})
}

func (l *blockedLake) awaitStaged(agent *rig.Process) {
	agent.Await("the whole log to be staged", func() bool {
		positions, _ := os.ReadFile(l.home + "/.flume/taildir_position.json")
		return strings.Contains(string(positions), fmt.Sprint(1000*198))
	})
	l.awaitPage(agent, "Sink k1 cannot upload its files.")
}

func (l *blockedLake) unblock(agent *rig.Process) {
	rig.Must(l.t, os.Remove(l.out))
	agent.Await("both files", func() bool {
		files, _ := filepath.Glob(l.out + "/*.parquet")
		return len(files) == 2
	})
	agent.Await("the page to be calm", func() bool {
		_, page := rig.Get(l.t, l.port, "/status")
		return !strings.Contains(page, "troubles")
	})
	if staged, _ := filepath.Glob(l.home + "/.flume/hdfs-sink/a1/*/*.staging/*"); agent.Stop() != 0 || len(staged) > 0 {
		l.t.Errorf("%v are still staged:\n%s", staged, agent.Log())
	}
}

func TestWhatARemovedSinkStagedIsReportedUntilItIsUploaded(t *testing.T) {
	t.Parallel()
	l := newBlockedLake(t)
	agent := l.start(l.conf)
	l.awaitStaged(agent)
	agent.Kill()
	agent = l.start(hdfsFlow(l.home, hdfsTimeFromLine, "type = null"))
	l.awaitPage(agent, "no longer configured left files in "+l.home+"/.flume/hdfs-sink/a1/k1/1.staging")
	l.unblock(agent)
}

func TestWhatASinkStagedIsUploadedAfterAReloadRenamesIt(t *testing.T) {
	t.Parallel()
	l := newBlockedLake(t)
	agent := l.start(l.conf)
	l.awaitStaged(agent)
	rig.Must(t, os.WriteFile(rig.ConfPath(l.home), []byte(strings.NewReplacer(".k1.", ".k2.", "= k1", "= k2").Replace(l.conf)), 0o600))
	agent.Signal(syscall.SIGHUP)
	agent.AwaitLog("no longer configured")
	l.unblock(agent)
}
