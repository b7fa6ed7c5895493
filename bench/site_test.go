//go:build interop

package bench

import (
	"os"
	"path/filepath"
	"testing"
	"time"

	"flume-agent/test/interop/flume"
	"flume-agent/test/rig"
)

// site is one contender's agents for one run. They read the folder logs, and write below out.
type site struct {
	testing.TB
	isFlume   bool
	logs, out string
	agents    []*rig.Process
	homes     []string
	// flags are added to each agent's command line.
	flags []string
	// feeder readies an input, and returns what sets it flowing.
	feeder func(input) (release func())
}

func newSite(t testing.TB, isFlume bool) *site {
	s := &site{TB: t, isFlume: isFlume, logs: t.TempDir(), out: t.TempDir()}
	s.feeder = func(in input) func() {
		return func() { rig.Must(s, os.Link(in.path, filepath.Join(s.logs, filepath.Base(in.path)))) }
	}
	return s
}

// start runs an agent, and waits for the ports that it listens on.
func (s *site) start(conf string, ports ...int) *rig.Process {
	home := s.TempDir()
	rig.Must(s, os.WriteFile(rig.ConfPath(home), []byte(conf), 0o600))
	args := append([]string{"agent", "-n", "a1", "-f", rig.ConfPath(home)}, s.flags...)
	cmd := rig.Command(s, home, args...)
	if s.isFlume {
		cmd = flume.Command(s, home, args...)
		cmd.Env = append(cmd.Env, "JAVA_OPTS=-Xmx1g") // The heap and the optimising compiler of a production host.
	}
	agent := rig.Spawn(s, cmd)
	for _, port := range ports {
		agent.AwaitPort(port)
	}
	s.agents, s.homes = append(s.agents, agent), append(s.homes, home)
	return agent
}

// close frees the machine and the disk for the next run.
func (s *site) close() {
	for _, agent := range s.agents {
		agent.Kill()
	}
	rig.Must(s, os.RemoveAll(s.out))
}

// cpu and peakMiB count the JVM of an agent's Java plugins as part of the agent.
func (s *site) cpu() (sum time.Duration) {
	for _, agent := range s.agents {
		sum += agent.CPU()
		for _, child := range agent.Children() {
			sum += child.CPU()
		}
	}
	return sum
}

func (s *site) peakMiB() (peak float64) {
	for _, agent := range s.agents {
		sum := agent.PeakMiB()
		for _, child := range agent.Children() {
			sum += child.PeakMiB()
		}
		peak = max(peak, sum)
	}
	return peak
}

func (s *site) awaitBytes(want int) {
	for deadline := time.Now().Add(15 * time.Minute); rig.Size(s.out) < want; time.Sleep(5 * time.Millisecond) {
		for _, agent := range s.agents {
			if !agent.Alive() || s.Failed() || time.Now().After(deadline) {
				s.Fatalf("only %d of %d bytes arrived", rig.Size(s.out), want)
			}
		}
	}
}

// check fails unless the output is exactly these lines, each once.
func (s *site) check(want tally) {
	s.awaitBytes(want.bytes)
	if got := tallyFiles(s, rig.Files(s.out)); got != want {
		s.Fatalf("the output is %+v, and the input %+v", got, want)
	}
}

// figures is the result of one run.
type figures struct{ rate, cpuNanos, peakMiB float64 }

// measure times an input through agents that have already passed a first line.
// The clock stops at 99%, so that a wait to fill the last batch does not count.
func (s *site) measure(first, in input) figures {
	const share = 0.99
	s.feeder(first)()
	s.awaitBytes(first.bytes)
	release := s.feeder(in)
	cpu, began := s.cpu(), time.Now()
	release()
	s.awaitBytes(int(share * float64(in.bytes)))
	events := share * float64(in.lines)
	f := figures{rate: events / time.Since(began).Seconds(), cpuNanos: float64(s.cpu()-cpu) / events}
	s.check(first.plus(in.tally))
	f.peakMiB = s.peakMiB()
	return f
}
