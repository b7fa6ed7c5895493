package taildir

import (
	"fmt"
	"testing"

	"flume-agent/flume/flumetest"
	"flume-agent/internal/store/descriptors"
	"flume-agent/internal/testing/expect"
)

func TestSourcesShareTheDescriptors(t *testing.T) {
	const limit, files = 10, 30
	budget := descriptors.NewBudget(limit)
	start := func() (logs folder, out *flumetest.Output, open func() float64) {
		logs, out = newFolder(t), new(flumetest.Output)
		for i := range files {
			logs.append(fmt.Sprint(i, ".log"), fmt.Sprintln(i))
		}
		rig := flumetest.NewRig(t, logs.keys(".*"))
		s, _ := flumetest.Build(t, rig, Spec).(*source)
		s.tailer.budget = budget
		logs.must(s.Open(t.Context()))
		t.Cleanup(func() { logs.must(s.Close(t.Context())) })
		flumetest.Run(t, s, out)
		out.Await(t, files)
		return logs, out, func() float64 { return rig.Metrics.Value("OpenFileCount") }
	}
	_, _, first := start()
	expect.Equal(t, []float64{first()}, limit)
	logs, out, second := start()
	expect.Eventually(t, "the first source to give up half", func() bool { return first() == limit/2 })
	for i := range files {
		logs.append(fmt.Sprint(i, ".log"), "more\n")
	}
	out.Await(t, 2*files)
	expect.Equal(t, []float64{first(), second()}, limit/2, limit/2)
}
