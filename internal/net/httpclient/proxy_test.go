package httpclient_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"flume-agent/internal/net/httpclient"
)

func proxies(properties string) httpclient.Proxies {
	p := httpclient.Proxies{}
	for property := range strings.FieldsSeq(properties) {
		key, value, _ := strings.Cut(property, "=")
		p[key] = value
	}
	return p
}

func TestTheProxyForAURL(t *testing.T) {
	const direct, exempt = "<nil>", "http.proxyHost=p https.proxyHost=p http.nonProxyHosts=*.Example.test|10.*|*mid*|a*c"
	for _, c := range [][3]string{
		{"http.proxyHost=p", "http://h/", "http://p:80"},
		{"https.proxyHost=p", "https://h/", "http://p:443"},
		{"http.proxyHost=p http.proxyPort=1 https.proxyHost=s https.proxyPort=2", "https://h/", "http://s:2"},
		{"proxyHost=p proxyPort=1 https.proxyPort=2", "https://h/", "http://p:1"},
		{"http.proxyHost=::1 http.proxyPort=x", "http://h/", "http://[::1]:80"},
		{"http.proxyHost=p http.proxyUser=u http.proxyPassword=w", "http://h/", "http://u:w@p:80"},
		{"http.proxyHost=p", "http://127.0.0.1:1/", direct},
		{"http.proxyHost=p http.nonProxyHosts=h", "http://[::1]:1/", direct},
		{"http.proxyHost=p http.nonProxyHosts=", "http://localhost/", "http://p:80"},
		{"http.proxyHost=p http.nonProxyHosts=", "https://localhost/", direct},
		{exempt, "https://www.example.TEST:9200/", direct},
		{exempt, "http://10.1.2.3/", direct},
		{exempt, "http://amidst/", direct},
		{exempt, "http://example.test/", "http://p:80"},
		{exempt, "http://abc/", "http://p:80"},
	} {
		target, _ := url.Parse(c[1])
		if got, err := proxies(c[0]).For(&http.Request{URL: target}); err != nil || fmt.Sprint(got) != c[2] {
			t.Errorf("%s gives %s the proxy %v, %v; want %s", c[0], c[1], got, err, c[2])
		}
	}
}

func TestAMalformedProxyIsNamedAndNotBypassed(t *testing.T) {
	p := proxies("http.proxyHost=http://u:hunter2@p https.proxyPort=70000 http.nonProxyHosts=a,b")
	var keys []string
	for _, problem := range p.Problems() {
		keys = append(keys, problem.Key)
	}
	if got := strings.Join(keys, " "); got != "http.proxyHost https.proxyPort http.nonProxyHosts" {
		t.Error(got)
	}
	_, err := p.For(&http.Request{URL: &url.URL{Scheme: "http", Host: "h"}})
	if got := fmt.Sprint(err); !strings.HasPrefix(got, "-Dhttp.proxyHost must be") || strings.Contains(got, "hunter2") {
		t.Error(got)
	}
}
