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
		"{mode: collector, terminationGracePeriodSeconds: 5}": "must be more than drainSeconds",
		"args: [--drain-timeout=5m]":                          "set drainSeconds",
		"drainSeconds: 90s":                                   "drainSeconds",
		"mode: deployment":                                    "mode",
		"replicas: 3":                                         "replicas",
		"builtInFlow: false":                                  "config is empty",
	} {
		if out, err := helm(t, values, "template", chart()); err == nil || !strings.Contains(out, want) {
			t.Errorf("%s gives %v: %.300s", values, err, out)
		}
	}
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
	other := render(t, "logs", passedOn)["DaemonSet/logs"].Spec.Template.Spec
	users := []int{node["DaemonSet/logs"].Spec.Template.Spec.SecurityContext.RunAsUser, set.Template.Spec.SecurityContext.RunAsUser, other.SecurityContext.RunAsUser}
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
