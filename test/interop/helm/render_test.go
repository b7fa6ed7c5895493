//go:build interop

// Package helm checks the chart with Helm, and runs what it renders. No cluster takes part.
package helm

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"flume-agent/test/rig"
)

func chart() string { return filepath.Join(rig.Root(), "packaging/helm/flume-agent") }

// helm runs a command with values on its standard input.
func helm(t *testing.T, values string, args ...string) (string, error) {
	cmd := exec.CommandContext(t.Context(), rig.Program(t, filepath.Join(rig.Root(), ".cache/helm/bin/helm")), append(args, "--values=-")...)
	cmd.Stdin, cmd.Env = strings.NewReader(values), []string{"HOME=" + t.TempDir(), "KUBECONFIG=" + filepath.Join(t.TempDir(), "none")}
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// object has the fields that the tests need of any kind.
type object struct {
	Kind     string
	Metadata struct{ Name string }
	Data     map[string]string
	Spec     struct {
		ServiceName          string
		Ports                []port
		Selector             map[string]json.RawMessage
		VolumeClaimTemplates []struct{ Metadata struct{ Name string } }
		Template             struct {
			Metadata struct{ Labels map[string]json.RawMessage }
			Spec     podSpec
		}
	}
}

type podSpec struct {
	SecurityContext struct{ RunAsUser int }
	Containers      []container
	Volumes         []struct {
		Name      string
		HostPath  *struct{ Path string }
		ConfigMap *struct{ Name string }
	}
}

type container struct {
	Name         string
	Args         []string
	Ports        []port
	VolumeMounts []struct{ Name, MountPath string }
	Env          []struct {
		Name, Value string
		ValueFrom   struct {
			FieldRef         struct{ FieldPath string }
			ResourceFieldRef struct{ Resource string }
		}
	}
	StartupProbe, LivenessProbe, ReadinessProbe probe
}

type port struct {
	Name                string
	Port, ContainerPort int
}

type probe struct{ HTTPGet struct{ Path, Port string } }

// render returns a release's objects, by "Kind/name".
func render(t *testing.T, release, values string) map[string]object {
	t.Helper()
	manifest, err := helm(t, values, "template", release, chart(), "--namespace=logging")
	if err != nil {
		t.Fatalf("%v: %s", err, manifest)
	}
	// Helm reads its own YAML here, as the values of a chart that prints them as JSON.
	list := strings.NewReplacer("\n---\n", "\n-\n  ", "\n", "\n  ").Replace("\n" + manifest)
	text, err := helm(t, "objects:"+list, "template", jsonChart(t))
	var all struct{ Objects []object }
	if _, body, _ := strings.Cut(text, "values.yaml\n"); err != nil || json.Unmarshal([]byte(body), &all) != nil {
		t.Fatalf("%v: %s", err, text)
	}
	objects := map[string]object{}
	for _, o := range all.Objects {
		objects[o.Kind+"/"+o.Metadata.Name] = o
	}
	return objects
}

func jsonChart(t *testing.T) string {
	dir := t.TempDir()
	write(t, filepath.Join(dir, "Chart.yaml"), "{apiVersion: v2, name: json, version: 1.0.0}")
	write(t, filepath.Join(dir, "templates/values.yaml"), "{{ toJson .Values }}")
	return dir
}

func write(t *testing.T, path, text string) {
	rig.Must(t, os.MkdirAll(filepath.Dir(path), 0o750))
	rig.Must(t, os.WriteFile(path, []byte(text), 0o640))
}
