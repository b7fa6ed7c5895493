//go:build interop

package browser

import (
	"encoding/json"
	"fmt"
	"regexp"
	"testing"
	"time"

	"flume-agent/test/rig"
)

// prelude runs in each page before its own scripts. It collects what the page throws and what its policy blocks.
const prelude = `
	window.faults = [];
	addEventListener("error", (e) => faults.push(e.message));
	addEventListener("securitypolicyviolation", (e) => faults.push(e.violatedDirective));
	window.$ = (selector) => document.querySelector(selector);
	window.$$ = (selector) => [...document.querySelectorAll(selector)];
	window.box = (selector) => $(selector).getBoundingClientRect();`

// tab is one page in the browser.
type tab struct {
	t       *testing.T
	browser *browser
	session string
}

// newTab opens a tab that acts as if it were in front. A window for each would cost seconds.
func (b *browser) newTab(t *testing.T) *tab {
	t.Helper()
	target := b.call(t, "", "Target.createTarget", params{"url": "about:blank", "background": true}).TargetID
	t.Cleanup(func() { b.call(t, "", "Target.closeTarget", params{"targetId": target}) })
	p := &tab{t, b, b.call(t, "", "Target.attachToTarget", params{"targetId": target, "flatten": true}).SessionID}
	p.call("Page.enable", nil)
	p.setInFront(true)
	p.runFirst(prelude)
	p.resize(1280, 720)
	return p
}

func (p *tab) setInFront(inFront bool) {
	p.call("Emulation.setFocusEmulationEnabled", params{"enabled": inFront})
}

func (p *tab) call(method string, args params) result {
	p.t.Helper()
	return p.browser.call(p.t, p.session, method, args)
}

func (p *tab) runFirst(script string) {
	p.call("Page.addScriptToEvaluateOnNewDocument", params{"source": script})
}

func (p *tab) resize(width, height int) {
	p.call("Emulation.setDeviceMetricsOverride", params{"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false})
}

func (p *tab) open(url string) {
	p.t.Helper()
	p.call("Page.navigate", params{"url": url})
	p.t.Cleanup(func() {
		if p.t.Failed() {
			p.t.Logf("the page says:\n%s", p.eval("document.body.innerText"))
		}
		if faults := p.eval("faults.join()"); faults != "" {
			p.t.Errorf("the page has faults: %s", faults)
		}
	})
	p.await(`document.querySelector("#verdict, #lost")`)
}

// eval returns the value of a JavaScript expression as a string.
func (p *tab) eval(expression string) (value string) {
	p.t.Helper()
	got := p.call("Runtime.evaluate", params{"expression": "String(" + expression + ")"})
	if got.ExceptionDetails != nil {
		p.t.Fatalf("%s: %s", expression, got.ExceptionDetails.Exception.Description)
	}
	rig.Must(p.t, json.Unmarshal(got.Result.Value, &value))
	return value
}

func (p *tab) holds(condition string) bool {
	p.t.Helper()
	return p.eval("!!("+condition+")") == "true"
}

// want checks that each condition, in JavaScript, holds now.
func (p *tab) want(conditions ...string) {
	p.t.Helper()
	for _, condition := range conditions {
		if !p.holds(condition) {
			p.t.Errorf("not true: %s", condition)
		}
	}
}

func (p *tab) until(what string, done func() bool) {
	p.t.Helper()
	rig.Eventually(p.t, what, func() bool {
		if done() {
			return true
		}
		time.Sleep(200 * time.Millisecond) // The page changes once a second, and asking it is not free.
		return false
	})
}

func (p *tab) await(condition string) {
	p.t.Helper()
	p.until(condition, func() bool { return p.holds(condition) })
}

// text returns what a reader sees of the elements that match selector, with one space for any white space.
func (p *tab) text(selector string) string {
	p.t.Helper()
	return p.eval(fmt.Sprintf(`$$(%q).filter((e) => e.checkVisibility()).map((e) => e.innerText).join(" ").replace(/\s+/g, " ")`, selector))
}

// shows waits until the text of selector matches a pattern.
func (p *tab) shows(selector, pattern string) {
	p.t.Helper()
	p.until(selector+" to show "+pattern, func() bool { return regexp.MustCompile(pattern).MatchString(p.text(selector)) })
}

// refreshes waits until the page has shown a later report.
func (p *tab) refreshes() {
	p.t.Helper()
	const asOf = `$(".as-of time").dateTime`
	p.await(fmt.Sprintf("%s != %q", asOf, p.eval(asOf)))
}

// mouse sends an event of the left button at a share of an element's width.
func (p *tab) mouse(event, selector string, share float64) {
	p.t.Helper()
	x := p.eval(fmt.Sprintf("box(%[1]q).left + box(%[1]q).width * %f", selector, share))
	y := p.eval(fmt.Sprintf("box(%[1]q).top + box(%[1]q).height / 2", selector))
	p.call("Input.dispatchMouseEvent", params{"type": event, "x": json.Number(x), "y": json.Number(y), "button": "left", "clickCount": 1})
}

func (p *tab) click(selector string) {
	p.t.Helper()
	p.mouse("mousePressed", selector, 0.5)
	p.mouse("mouseReleased", selector, 0.5)
}

// enter presses the Enter key.
func (p *tab) enter() {
	p.call("Input.dispatchKeyEvent", params{"type": "keyDown", "key": "Enter", "windowsVirtualKeyCode": 13, "text": "\r"})
	p.call("Input.dispatchKeyEvent", params{"type": "keyUp", "key": "Enter", "windowsVirtualKeyCode": 13})
}
