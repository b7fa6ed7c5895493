//go:build interop

package java_test

import (
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"testing"
	"time"

	"flume-agent/internal/java/javaregex/regextest"
	"flume-agent/internal/java/javatime"
	"flume-agent/internal/net/httpclient"
	"flume-agent/test/rig"
)

func TestTheDefaultZone(t *testing.T) {
	classes, jars := t.TempDir(), rig.Classpath(t, "test/interop/java")
	rig.Succeed(t, exec.Command("javac", "-cp", jars, "-d", classes, "Oracle.java"))
	compare := func(property, tz string, times ...time.Time) {
		var e exam
		zone, _ := javatime.ZoneSettings{Property: property, TZ: tz, Etc: "/etc"}.Zone()
		for _, at := range times {
			_, offset := at.In(zone).Zone()
			e.ask(func() (string, error) { return strconv.Itoa(offset), nil }, "zone", strconv.FormatInt(at.UnixMilli(), 10), property, tz)
		}
		cmd := rig.Java(classes+":"+jars, "-Duser.timezone="+property, "Oracle")
		cmd.Env = append(os.Environ(), "TZ="+tz)
		e.markWith(t, cmd)
	}
	winter, summer := time.Date(2024, 1, 15, 0, 0, 0, 0, time.UTC), time.Date(2024, 7, 15, 0, 0, 0, 0, time.UTC)
	for tz := range strings.SplitSeq(" CST-8 GMT+8 GMT-0330 UTC+8 UTC-08:00 UTC0 Etc/GMT+8 <+0545>-5:45 EST5EDT CST EST "+
		":Europe/Berlin posix/America/New_York /usr/share/zoneinfo/Asia/Tokyo Asia/Beijing +08:00", " ") {
		compare("", tz, winter, summer)
	}
	for property := range strings.FieldsSeq("Europe/Berlin GMT+8 PST CST-8 UTC+8") {
		compare(property, "Asia/Tokyo", winter, summer)
	}
	// Of a rule or a file, Java keeps only the offset at its start.
	for tz := range strings.FieldsSeq("CET-1CEST,M3.5.0,M10.5.0/3 AEST-10AEDT,M10.1.0,M4.1.0/3 :/usr/share/zoneinfo/America/New_York") {
		compare("", tz, time.Now())
	}
}

func TestChoosingAProxy(t *testing.T) {
	var e exam
	g := regextest.New(*seed)
	for range 3000 {
		// Both schemes always have a proxy, since without one the agent goes by the environment.
		properties := []string{g.OneOf("http.proxyHost=a proxyHost=b"), g.OneOf("https.proxyHost=c proxyHost=b")}
		for range g.IntN(4) {
			properties = append(properties, g.OneOf("proxyHost=b proxyPort=1 http.proxyPort=2 https.proxyPort=3 http.proxyPort=x https.proxyPort=0 https.nonProxyHosts=*"))
		}
		if g.IntN(4) > 0 {
			var patterns []string
			for range g.IntN(3) {
				patterns = append(patterns, g.OneOf("* *.Corp.test corp.test 10.* *corp* w*.test [2001:db8::1] 2001:db8::1 [2001:* a,corp.test"))
			}
			properties = append(properties, "http.nonProxyHosts="+strings.Join(patterns, "|"))
		}
		target := g.OneOf("http:// https://") + g.OneOf("localhost 127.0.0.2 [::1] 0.0.0.0 corp.test WWW.corp.test 10.0.0.1 110.0.0.1 [2001:db8::1]") + g.OneOf("/ :8080/a")
		e.ask(func() (string, error) { return proxyFor(properties, target) }, "proxy", strings.Join(properties, " "), target)
	}
	e.mark(t)
}

func proxyFor(properties []string, target string) (string, error) {
	proxies := httpclient.Proxies{}
	for _, property := range properties {
		key, value, _ := strings.Cut(property, "=")
		proxies[key] = value
	}
	address, err := url.Parse(target)
	if err != nil {
		return "", err
	}
	proxy, err := proxies.For(&http.Request{URL: address})
	if proxy == nil {
		return "direct", err
	}
	return proxy.Host, nil
}
