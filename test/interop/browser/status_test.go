//go:build interop

// Package browser tests the status page in headless Chromium, against the real agent.
package browser

import (
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"flume-agent/test/rig"
)

func TestTheStatusPage(t *testing.T) {
	rig.Binary(t)
	b := launch(t)
	// The scenarios mostly wait, so they all run at once, which t.Parallel would not allow.
	var running sync.WaitGroup
	for name, scenario := range map[string]func(*testing.T, *scene){
		"a broken sink among many":     brokenSinkAmongMany,
		"lost events":                  lostEvents,
		"a slow sink":                  slowSink,
		"a channel full by bytes":      fullByBytes,
		"a recovered failover group":   recoveredFailover,
		"sources that read nothing":    silentSources,
		"a sender that posts seldom":   seldomSender,
		"reloads and a drain":          reloadsAndDrain,
		"destinations that are down":   destinationsDown,
		"a lost agent":                 lostAgent,
		"a proxy with a path prefix":   pathPrefix,
		"a background tab":             backgroundTab,
		"a selection":                  selection,
		"focus, details and scrolling": readersPlace,
		"markup from users and peers":  markup,
	} {
		running.Go(func() {
			t.Run(name, func(t *testing.T) {
				scenario(t, &scene{tab: b.newTab(t), home: t.TempDir(), port: rig.FreePort(t)})
			})
		})
	}
	running.Wait()
}

// scene is an agent, and the tab that watches it.
type scene struct {
	*tab
	home  string
	port  int
	agent *rig.Process
}

func (s *scene) start(conf string, args ...string) {
	s.t.Helper()
	s.agent = rig.Start(s.t, s.home, conf, append(rig.Monitoring(s.port), args...)...)
}

// watch starts the agent and opens its page.
func (s *scene) watch(conf string, args ...string) {
	s.t.Helper()
	s.start(conf, args...)
	s.open("http://" + rig.Address(s.port))
}

func (s *scene) reload(conf string) {
	s.t.Helper()
	rig.Must(s.t, os.WriteFile(rig.ConfPath(s.home), []byte(conf), 0o600))
	s.agent.Signal(syscall.SIGHUP)
}

// problem returns the selector of the problems that link to a card.
func problem(card string) string { return `.problem:has(a[href="#` + card + `"])` }

// Patterns of times as the page gives them.
const (
	clock  = `\d\d:\d\d:\d\d`
	moment = clock + ` \(\d+ (s|min) ago\)`
	dated  = `\d+ [A-Z][a-z]+ ` + moment
)

const (
	memory = "type = memory"
	null   = "type = null"
)

func steady(perSecond int) string {
	return "type = stress\nsize = 100\nmaxEventsPerSecond = " + strconv.Itoa(perSecond) + "\n"
}

// topology is a config in the making.
type topology struct {
	names map[string][]string
	keys  string
}

func (c *topology) add(kind, name, keys string) {
	if c.names == nil {
		c.names = map[string][]string{}
	}
	c.names[kind] = append(c.names[kind], name)
	c.keys += rig.Keys("a1."+kind+"."+name, keys)
}

// flow adds a source, a channel and a sink, all of one name.
func (c *topology) flow(name, source, channel, sink string) {
	c.add("sources", name, source+"\nchannels = "+name)
	c.add("channels", name, channel)
	c.add("sinks", name, sink+"\nchannel = "+name)
}

func (c *topology) String() (conf string) {
	for kind, names := range c.names {
		conf += "a1." + kind + " = " + strings.Join(names, " ") + "\n"
	}
	return conf + c.keys
}

// serve runs a peer on loopback until the test ends, and returns its address.
func serve(t *testing.T, handler http.Handler) *url.URL {
	t.Helper()
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	address, err := url.Parse(server.URL)
	rig.Must(t, err)
	return address
}
