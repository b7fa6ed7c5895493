//go:build interop

// Package prometheus tests the alert rules and the dashboard with a real Prometheus.
package prometheus

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"flume-agent/internal/net/kafka/kafkatest"
	"flume-agent/test/rig"
)

const shipped = "../../../packaging/monitoring/"

func read(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(shipped + name)
	rig.Must(t, err)
	return string(text)
}

func TestTheAlertRulesPassTheirTests(t *testing.T) {
	t.Parallel()
	rig.Succeed(t, exec.Command("promtool", "check", "rules", shipped+"alerts.yml"))
	rig.Succeed(t, exec.Command("promtool", "test", "rules", shipped+"alerts_test.yml"))
	tests := read(t, "alerts_test.yml")
	for _, alert := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(read(t, "alerts.yml"), -1) {
		if !strings.Contains(tests, "alertname: "+alert[1]+"\n        exp_alerts:") {
			t.Errorf("no test has %s fire", alert[1])
		}
	}
}

// troubledAgent has a sink that is down behind a full channel, a source that loses events, and one that reads Kafka.
func troubledAgent(t *testing.T) (port int) {
	t.Helper()
	logs, port := t.TempDir(), rig.FreePort(t)
	rig.Append(t, filepath.Join(logs, "app.log"), strings.Repeat("line\n", 1000))
	cluster := kafkatest.NewFake(t, kfake.SeedTopics(1, "events"))
	rig.Start(t, t.TempDir(), rig.Flow("type = TAILDIR\nfilegroups = f\nfilegroups.f = "+filepath.Join(logs, "app.log"), "type = memory", rig.To("avro", rig.FreePort(t)))+
		"a1.sources = r1 r2 r3\na1.channels = c1 c2\na1.sinks = k1 k2\n"+
		rig.Keys("a1.sources.r2", "type = stress\nmaxEventsPerSecond = 100\nchannels = c2\nselector.type = multiplexing\nselector.mapping.x = c2")+
		rig.Keys("a1.sources.r3", cluster.Keys("type = kafka\nkafka.topics = events\nchannels = c2", "consumer"))+
		rig.Keys("a1.channels.c2", "type = memory")+rig.Keys("a1.sinks.k2", "type = null\nchannel = c2"), rig.Monitoring(port)...)
	return port
}

type server struct {
	*rig.Process
	t    *testing.T
	port int
}

func scraping(t *testing.T, agentPort int) server {
	t.Helper()
	dir, port := t.TempDir(), rig.FreePort(t)
	rules, err := filepath.Abs(shipped + "alerts.yml")
	rig.Must(t, err)
	rig.Append(t, filepath.Join(dir, "prometheus.yml"), fmt.Sprintf(`
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [%q]
scrape_configs: [{job_name: flume-agent, metrics_path: /metrics/prometheus, static_configs: [{targets: [%q]}]}]
`, rules, rig.Address(agentPort)))
	s := server{rig.Spawn(t, exec.Command("prometheus", "--config.file", filepath.Join(dir, "prometheus.yml"),
		"--storage.tsdb.path", filepath.Join(dir, "data"), "--web.listen-address", rig.Address(port))), t, port}
	s.AwaitLog("Server is ready")
	return s
}

// awaitSeries fails at once if Prometheus refuses the query.
func (s server) awaitSeries(query string) {
	s.t.Helper()
	s.Await("a result of "+query, func() bool {
		code, body := rig.Get(s.t, s.port, "/api/v1/query?query="+url.QueryEscape(query))
		if code != http.StatusOK {
			s.t.Fatalf("%s gives %s", query, body)
		}
		return strings.Contains(body, `"value":`)
	})
}

func TestEveryQueryFindsDataOfARealAgent(t *testing.T) {
	t.Parallel()
	s := scraping(t, troubledAgent(t))
	var dashboard struct {
		Templating struct {
			List []struct{ Type, Query string }
		}
		Panels []struct{ Targets []struct{ Expr string } }
	}
	rig.Must(t, json.Unmarshal([]byte(read(t, "dashboard.json")), &dashboard))
	variables := strings.NewReplacer("$instance", ".+", "$__rate_interval", "1m", "$__range", "1h")
	if len(dashboard.Panels) == 0 {
		t.Fatal("the dashboard has no panels")
	}
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			s.awaitSeries(variables.Replace(target.Expr))
		}
	}
	for _, variable := range dashboard.Templating.List {
		if variable.Type == "query" {
			s.awaitSeries(regexp.MustCompile(`^label_values\((\w+), (\w+)\)$`).ReplaceAllString(variable.Query, `$1{$2!=""}`))
		}
	}

	// The rules' own tests make up their series, and so cannot tell a name that the agent does not serve.
	for _, metric := range regexp.MustCompile(`flume_\w+`).FindAllString(read(t, "alerts.yml"), -1) {
		s.awaitSeries(metric)
	}
	s.awaitSeries(`ALERTS{alertname="FlumeDataLost",alertstate="firing"}`)
	s.awaitSeries(`ALERTS{alertname="FlumeSinkFailing",component="k1"}`)
	s.awaitSeries(`ALERTS{alertname="FlumeSourceHeldUp",component="r1"}`)
}
