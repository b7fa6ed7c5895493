package hdfs

import (
	"strings"
	"testing"

	"go.uber.org/goleak"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/components/serializer"
	"flume-agent/internal/testing/expect"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var ev = flumetest.Event

// site is an output folder and a home, which successive sinks share.
type site struct {
	t         testing.TB
	dir, home string
}

func newSite(t testing.TB) site { return site{t, t.TempDir(), t.TempDir()} }

// rig has a DataStream that never rolls, unless keys say otherwise. DIR in them is the output folder.
func (at site) rig(keys string) *flumetest.Rig {
	keys = strings.ReplaceAll(keys, "DIR", "file://"+at.dir)
	for key, value := range map[string]string{
		"path": "file://" + at.dir, "filePrefix": "f", "fileType": "DataStream", "timeZone": "UTC",
		"rollInterval": "0", "rollSize": "0", "rollCount": "0",
	} {
		if !strings.Contains(keys, "hdfs."+key+" =") {
			keys += "\nhdfs." + key + " = " + value
		}
	}
	rig := flumetest.NewRig(at.t, keys)
	rig.System["user.home"] = at.home
	rig.Types = []flume.Type{serializer.Text, serializer.AvroEvent, serializer.AvroDatum}
	return rig
}

// open returns a sink that the test must close.
func (at site) open(keys string) *sink {
	s, _ := flumetest.Build(at.t, at.rig(keys), Spec).(*sink)
	expect.NoError(at.t, s.Open(at.t.Context()))
	return s
}

func (at site) files() []string { return expect.Files(at.t, at.dir) }

func (at site) expect(want ...string) {
	at.t.Helper()
	expect.Equal(at.t, at.files(), want...)
}

func write(t testing.TB, s *sink, events ...flume.Event) (verdicts []string) {
	t.Helper()
	return flumetest.Verdicts(t, s.Write(t.Context(), events))
}

func deliver(t testing.TB, s *sink, events ...flume.Event) {
	t.Helper()
	expect.Equal(t, write(t, s, events...))
}
