//go:build interop

package helm

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"flume-agent/internal/testing/expect"
	"flume-agent/test/rig"
)

// passedOn sets every value that goes into the pod as it is.
const passedOn = `
imagePullSecrets: [{name: pull}]
env: [{name: TOKEN, valueFrom: {secretKeyRef: {name: backend, key: token}}}]
envFrom: [{secretRef: {name: backend}}]
volumes: [{name: tls, secret: {secretName: tls}}]
volumeMounts: [{name: tls, mountPath: /etc/tls}]
podAnnotations: {prometheus.io/scrape: "true"}
podLabels: {team: logs, app.kubernetes.io/name: other}
serviceAccountName: shipper
priorityClassName: high
affinity: {podAntiAffinity: {}}
tolerations: [{key: logs}]
podSecurityContext: {runAsUser: 1000}
`

func TestLint(t *testing.T) {
	for _, values := range []string{"", "mode: collector", passedOn, passedOn + "mode: collector"} {
		if out, err := helm(t, values, "lint", "--strict", chart()); err != nil {
			t.Errorf("%s\n%v: %s", values, err, out)
		}
	}
}

func TestMistakesFailTheRender(t *testing.T) {
	for values, want := range map[string]string{
		"drainSeconds: 60": "must be more than drainSeconds",
		"{mode: collector, terminationGracePeriodSeconds: 5}":     "must be more than drainSeconds",
		"args: [--drain-timeout=5m]":                              "set drainSeconds",
		"drainSeconds: 90s":                                       "drainSeconds",
		"mode: deployment":                                        "mode",
		"replicas: 3":                                             "replicas",
		"args: [-Dflume.monitoring.port=1]":                       "set monitoringPort",
		"drainSeconds:":                                           "drainSeconds",
		"monitoringPort:":                                         "monitoringPort",
		"image: {tag: ''}":                                        "tag",
		"image: {tags: v1}":                                       "tags",
		"image: {pullPolicy: always}":                             "pullPolicy",
		"podAnnotations: {prometheus.io/port: 41414}":             "podAnnotations",
		"env: [{name: PORT, value: 80}]":                          "env",
		"daemonset: {hostPaths: []}":                              "would see no logs",
		"collector: {storage: 10GB}":                              "storage",
		"collector: {ports: {syslog_tcp: 514}}":                   "syslog_tcp",
		"{mode: collector, collector: {ports: {monitoring: 80}}}": "of the port monitoring",
		"{mode: collector, collector: {ports: {http: 41414}}}":    "of the port monitoring",
		"{mode: collector, collector: {ports: {http: 4141}}}":     "of the port avro",
		"builtInFlow: false":                                      "config is empty",
	} {
		if out, err := helm(t, values, "template", chart()); err == nil || !strings.Contains(out, want) {
			t.Errorf("%s gives %v: %.300s", values, err, out)
		}
	}
}

func TestACollectorsNameMustSuitAService(t *testing.T) {
	for _, name := range []string{"1st", "logs.eu", strings.Repeat("a", 53)} {
		if out, err := helm(t, "mode: collector", "template", name, chart()); err == nil || !strings.Contains(out, "needs a name") {
			t.Errorf("%s gives %v: %.300s", name, err, out)
		}
	}
	// YAML would take this one for a boolean.
	objects := render(t, "on", "mode: collector")
	expect.Equal(t, slices.Sorted(maps.Keys(objects)), "ConfigMap/on", "Service/on", "Service/on-pods", "StatefulSet/on")
}

func TestValuesThatAreLeftEmpty(t *testing.T) {
	objects := render(t, "logs", "config:\nargs:\nenv:\nresources:\npodLabels:\npodSecurityContext:\ntolerations:\n")
	if got, want := objects["ConfigMap/logs"].Data, render(t, "logs", "")["ConfigMap/logs"].Data; !maps.Equal(got, want) {
		t.Errorf("the config is %q", got)
	}
	own := render(t, "logs", "{mode: collector, builtInFlow: false, config: x, collector: {ports: {avro: null, otlp: 4318}}}")
	expect.Equal(t, own["Service/logs"].Spec.Ports, port{Name: "otlp", Port: 4318})
}

func TestAVariableReplacesTheChartsOwn(t *testing.T) {
	var limits []string
	for _, v := range render(t, "logs", "env: [{name: GOMEMLIMIT, value: 400MiB}]")["DaemonSet/logs"].Spec.Template.Spec.Containers[0].Env {
		if v.Name == "GOMEMLIMIT" {
			limits = append(limits, v.Value)
		}
	}
	expect.Equal(t, limits, "400MiB")
}

func TestTheObjectsFitTogether(t *testing.T) {
	node := render(t, "logs", "")
	expect.Equal(t, slices.Sorted(maps.Keys(node)), "ConfigMap/logs", "DaemonSet/logs")
	collector := render(t, "flume-collector", "{mode: collector, collector: {ports: {otlp: 4318}}}")
	set := collector["StatefulSet/flume-collector"].Spec
	for _, name := range []string{"flume-collector", set.ServiceName} {
		service := collector["Service/"+name].Spec
		expect.Equal(t, service.Ports, port{Name: "avro", Port: 4141}, port{Name: "otlp", Port: 4318})
		if !maps.EqualFunc(service.Selector, set.Template.Metadata.Labels, func(a, b json.RawMessage) bool { return bytes.Equal(a, b) }) {
			t.Errorf("the service %s selects %s", name, service.Selector)
		}
	}
	if flow := node["ConfigMap/logs"].Data["flow.conf"]; !strings.Contains(flow, "hostname = flume-collector\na1.sinks.k1.port = 4141\n") {
		t.Errorf("the nodes do not send to the collector:\n%s", flow)
	}
	other := render(t, "logs", passedOn)["DaemonSet/logs"].Spec.Template
	expect.Equal(t, []string{string(other.Metadata.Labels["team"]), string(other.Metadata.Labels["app.kubernetes.io/name"])}, `"logs"`, `"flume-agent"`)
	users := []int{node["DaemonSet/logs"].Spec.Template.Spec.SecurityContext.RunAsUser, set.Template.Spec.SecurityContext.RunAsUser, other.Spec.SecurityContext.RunAsUser}
	expect.Equal(t, users, 0, 65532, 1000)
}

func onLoopback(t *testing.T) string {
	return fmt.Sprintf("monitoringPort: %d\nargs: [-Dflume.monitoring.bind=127.0.0.1]\n", rig.FreePort(t))
}

// addContainer makes a container's empty log and kubelet's links, and returns the log. Docker keeps it in a folder of its own.
func (p *pod) addContainer(namespace, name, container string, docker bool) string {
	id := fmt.Sprintf("%064x", name)
	log := p.outside(fmt.Sprintf("/var/log/pods/%s_%s_6f1d2c3e-0000-4000-8000-000000000001/%s/0.log", namespace, name, container))
	link := func(target, path string) {
		rig.Must(p.t, os.MkdirAll(filepath.Dir(path), 0o750))
		rig.Must(p.t, os.Symlink(target, path))
	}
	file := log
	if docker {
		file = p.outside(fmt.Sprintf("/var/lib/docker/containers/%s/%[1]s-json.log", id))
		link(file, log)
	}
	write(p.t, file, "")
	link(log, filepath.Join(p.outside("/var/log/containers"), fmt.Sprintf("%s_%s_%s-%s.log", name, namespace, container, id)))
	return file
}

func cri(text string) string { return "2026-12-25T10:00:00.123456789Z stdout F " + text + "\n" }

func events(t *testing.T, dir string) (events []string) {
	for line := range strings.Lines(rig.Written(dir)) {
		var e struct {
			Headers struct{ Host, Namespace, Pod, Container string }
			Body    string
		}
		rig.Must(t, json.Unmarshal([]byte(line), &e))
		events = append(events, fmt.Sprint(e.Headers, " ", e.Body))
	}
	slices.Sort(events)
	return events
}

func TestANodesLogsReachTheCollector(t *testing.T) {
	port := rig.FreePort(t)
	collector := newPod(t, "", render(t, "flume-collector", onLoopback(t)+fmt.Sprintf(
		"mode: collector\ncollector: {ports: {avro: %d}}\nconfig: a1.sources.r1.bind = 127.0.0.1", port)), "StatefulSet/flume-collector")
	root := t.TempDir()
	rig.Must(t, os.MkdirAll(filepath.Join(root, "var/log/containers"), 0o755))
	values := onLoopback(t) + fmt.Sprintf("daemonset: {collectorHost: 127.0.0.1, collectorPort: %d}\n", port)
	objects := render(t, "logs", values)
	node := newPod(t, root, objects, "DaemonSet/logs")

	api := node.addContainer("shop", "web-5d9", "api", false)
	rig.Append(t, api, cri("one"))
	rig.Append(t, node.addContainer("shop", "db-0", "sql", true), `{"log":"two\n","stream":"stderr","time":"2026-12-25T10:00:00Z"}`+"\n")
	rig.Append(t, node.addContainer("logging", "logs-x7k", node.Name, false), cri("its own"))
	rig.Append(t, node.addContainer("flume-agent", "flume-agent-1", "my-flume-agent", false), cri("three"))

	collecting, shipping := collector.start(), node.start()
	out := collector.outside("/var/lib/flume-agent/events")
	await := func(dir, body string) {
		shipping.Await(body, func() bool { return strings.Contains(rig.Written(dir), body) })
	}
	for _, body := range []string{"one", "two", "three"} {
		await(out, body)
	}

	// Its replacement has only the node's folders in common with the pod that is killed.
	shipping.Kill()
	rig.Must(t, os.Rename(api, api+".20261225-100000"))
	write(t, api, cri("four"))
	node = newPod(t, root, objects, "DaemonSet/logs")
	shipping = node.start()
	await(out, "four")

	node.project(render(t, "logs", values+`config: |
  a1.sources.r1.interceptors = own
  a1.sources.r1.interceptors.own.type = static
  a1.sinks.k1.type = file_roll
  a1.sinks.k1.sink.directory = /tmp/local
  a1.sinks.k1.sink.serializer = json`)["ConfigMap/logs"])
	shipping.AwaitLog("configuration reloaded")
	rig.Append(t, api, cri("five"))
	await(node.outside("/tmp/local"), "five")

	for _, agent := range []*rig.Process{shipping, collecting} {
		if code := agent.Stop(); code != 0 || strings.Contains(agent.Log(), "warning:") {
			t.Errorf("exit code %d, and the config must draw no warning", code)
		}
	}
	expect.Equal(t, events(t, out), "{node-1 flume-agent flume-agent-1 my-flume-agent} three",
		"{node-1 shop db-0 sql} two", "{node-1 shop web-5d9 api} four", "{node-1 shop web-5d9 api} one")
	expect.Equal(t, events(t, node.outside("/tmp/local")), "{node-1 shop web-5d9 api} five")
}

func TestAConfigOfOnesOwn(t *testing.T) {
	flow := rig.Flow("type = seq\ntotalEvents = 1", "type = memory", rig.FileRoll("/tmp/${env:POD_NAME}"))
	p := newPod(t, "", render(t, "own", onLoopback(t)+fmt.Sprintf("mode: collector\nbuiltInFlow: false\nconfig: %q", flow)), "StatefulSet/own")
	p.start().Await("an event", func() bool { return rig.Written(p.outside("/tmp/agent-0")) == "0\n" })
}
