//go:build interop

package browser

import (
	"fmt"
	"net/http"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"flume-agent/test/rig"
)

// The scenarios in this file are about the page itself.

func lostAgent(t *testing.T, s *scene) {
	// Ages must not go by the browser's clock, which is an hour ahead.
	s.runFirst(`{ const now = Date.now; Date.now = () => now() + 3600e3; }`)
	s.watch(rig.Flow(steady(20), memory, null))
	s.shows("#source-r1", `flowing since `+moment)
	s.want(`!$("#lost")`)

	thaw := s.agent.Freeze()
	s.shows("#lost", `No answer from the agent since `+moment+`\. Requests time out`)
	thaw()
	s.await(`!$("#lost")`)

	s.agent.Kill()
	s.shows("#lost", `No answer from the agent since `+moment+`\. The connection fails\. All figures below are old`)
	s.shows("#verdict", `^Last known: `)
	s.want(`document.title == "? No answer · a1"`, `$("main[data-old] #source-r1")`, `$("#lost time").dateTime == $(".as-of time").dateTime`)
	s.await(fmt.Sprintf(`$("#lost .age").innerText != %q`, s.text("#lost .age")))

	var other topology
	other.flow("other", steady(20), memory, rig.To("avro", rig.FreePort(t)))
	s.start(other.String())
	s.shows("#verdict", `^✕ Critical Sink other cannot deliver`)
	s.want(`!$("#lost")`, `!$("[data-old]")`, `$$(".component").map((c) => c.id) == "source-other,channel-other,sink-other"`)
}

func pathPrefix(t *testing.T, s *scene) {
	s.start(rig.Flow(steady(20), memory, null))
	agent := http.StripPrefix("/agents/a1", httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: rig.Address(s.port)}))
	var answer atomic.Int32 // A status that the proxy gives in place of the report.
	answer.Store(http.StatusBadGateway)
	proxy := serve(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasPrefix(r.URL.Path, "/agents/a1/") || r.Method != http.MethodGet {
			t.Errorf("the page asks for %s %s", r.Method, r.URL)
		}
		if status := int(answer.Load()); status != 0 && strings.HasSuffix(r.URL.Path, "/status") {
			http.Error(w, "Please log in.", status)
			return
		}
		agent.ServeHTTP(w, r)
	}))
	s.open(proxy.String() + "/agents/a1/")
	s.shows("#lost", `No answer from the agent\. The answer is HTTP 502`)
	answer.Store(0)
	s.shows("#verdict", `OK Nothing is stuck`)
	s.want(`$$("a").every((a) => a.pathname.startsWith("/agents/a1/"))`)
	answer.Store(http.StatusOK)
	s.shows("#lost", `since `+moment+`\. The answer is not a report`)
}

func backgroundTab(t *testing.T, s *scene) {
	// A browser slows a hidden page's timers only after minutes. Here they never fire.
	s.runFirst(`setTimeout = setInterval = requestAnimationFrame = () => 0;`)
	s.watch(rig.Flow(steady(20), memory, null))
	s.await(`document.title.startsWith("✓ OK · a1")`)
	icon := s.eval(`$("link[rel=icon]").href`)
	s.setInFront(false)
	s.await("document.hidden")

	s.reload(rig.Flow(steady(20), memory, rig.To("avro", rig.FreePort(t))))
	s.await(`document.title.startsWith("✕ Critical · a1 · Sink k1 cannot deliver.")`)
	s.want("document.hidden", fmt.Sprintf(`$("link[rel=icon]").href != %q`, icon))
	s.setInFront(true)
	s.shows("#verdict", "Sink k1 cannot deliver")
}

func selection(t *testing.T, s *scene) {
	s.watch(rig.Flow(steady(20), memory, rig.To("avro", rig.FreePort(t))) + "a1.channels.c1.capacity = 100000\n")
	stays := func(text string) {
		t.Helper()
		s.refreshes()
		s.refreshes()
		if got := strings.TrimSpace(s.eval("getSelection()")); got != text || text == "" {
			t.Errorf("the selection %q has become %q", text, got)
		}
	}

	// A count that changes with each refresh, selected by a drag that outlasts one.
	const total = "#source-r1 .totals span"
	s.shows(".problem", "connection refused")
	s.eval(`$("#source-r1").scrollIntoView()`)
	s.mouse("mousePressed", total, 0.001)
	s.refreshes()
	s.mouse("mouseMoved", total, 0.6)
	s.mouse("mouseReleased", total, 0.6)
	count := s.text(total)
	stays(count)
	s.shows("#held", "out of date")
	s.eval("getSelection().removeAllRanges()")
	s.until("the count to go on", func() bool { return s.text(total) != count && s.text("#held") == "" })

	// An error stays while it is selected, even when its problem has ended.
	s.eval(`getSelection().selectAllChildren($(".problem .cause dd"))`)
	cause := s.eval("getSelection()")
	s.reload(rig.Flow(steady(20), memory, null) + "a1.channels.c1.capacity = 100000\n")
	s.shows("#verdict", "Nothing is stuck")
	stays(cause)
	s.eval("getSelection().removeAllRanges()")
	s.await(`!$("#problems")`)
}

func readersPlace(t *testing.T, s *scene) {
	s.watch(many(null))
	s.shows("#verdict", `OK Nothing is stuck`)
	s.eval(`$("#sink-k4 summary").focus()`)
	s.enter()
	s.shows("#sink-k4 details", `EventDrainSuccessCount [\d,]+`)
	s.eval(`$("#flow-channel-c4").scrollIntoView()`)
	metrics := s.text("#sink-k4 details")
	const place = `[$$(".flow").map((f) => f.id), document.activeElement.ariaLabel, $("#sink-k4 details").open]`
	before, top := s.eval(place), s.eval(`box("#sink-k4").top`)

	// A problem appears above the reader, and its flow is due to move to the top.
	s.reload(many(rig.To("avro", rig.FreePort(t))))
	s.shows(problem("sink-k19"), "held up")
	if after := s.eval(place); after != before || !strings.HasSuffix(after, "Metrics of k4,true") {
		t.Errorf("the reader was at %s, and is now at %s", before, after)
	}
	s.want(`Math.abs(box("#sink-k4").top - ` + top + `) < 3`)
	s.until("the open metrics to change", func() bool { return s.text("#sink-k4 details") != metrics })

	s.eval(`document.activeElement.blur(), scrollTo(0, 0)`)
	s.await(`$(".flow").id == "flow-channel-c7"`)
	s.want(`$("#sink-k4 details").open`)
}

func markup(t *testing.T, s *scene) {
	const tag = `<img src=x onerror=faults.push(1)>`
	peer := serve(t, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		http.Error(w, `{"error":{"type":"`+tag+strings.Repeat("x", 150)+`"}}`, http.StatusServiceUnavailable)
	}))
	name := `<marquee>"#%` + strings.Repeat("long", 20)
	var conf topology
	conf.flow(name, "type = exec\ncommand = echo the-body-of-an-event", memory, "type = elasticsearch\nindex = logs\nendpoint = "+peer.String())
	s.watch(conf.String())
	s.shows("#verdict", "Sink "+name+" cannot deliver")
	s.shows(".problem .cause", `<img src=x onerror=faults\.push\(1\)>`)
	s.resize(390, 844)
	s.want(`!$("img, marquee")`, `!document.body.textContent.includes("the-body")`, fitsItsWidth)
	s.eval(`$(".problem a").click()`)
	s.await(`$(".sinks :target")`)
}
