//go:build interop

package helm

import (
	"cmp"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"flume-agent/test/rig"
)

// pod does for one workload what kubelet would, on a folder that stands for the node's root.
type pod struct {
	container
	t *testing.T
	// mounts has the folder behind each mount path.
	mounts    map[string]string
	configDir string
}

func newPod(t *testing.T, node string, objects map[string]object, name string) *pod {
	workload := objects[name].Spec
	p := &pod{container: workload.Template.Spec.Containers[0], t: t, mounts: map[string]string{}}
	volumes := map[string]string{}
	for _, claim := range workload.VolumeClaimTemplates {
		volumes[claim.Metadata.Name] = t.TempDir()
	}
	var config object
	for _, v := range workload.Template.Spec.Volumes {
		volumes[v.Name] = t.TempDir()
		if v.HostPath != nil {
			volumes[v.Name] = filepath.Join(node, v.HostPath.Path)
			rig.Must(t, os.MkdirAll(volumes[v.Name], 0o755))
		} else if v.ConfigMap != nil {
			config, p.configDir = objects["ConfigMap/"+v.ConfigMap.Name], volumes[v.Name]
		}
	}
	for _, mount := range p.VolumeMounts {
		if p.mounts[mount.MountPath] = volumes[mount.Name]; volumes[mount.Name] == "" {
			t.Fatalf("there is no volume %s", mount.Name)
		}
	}
	p.project(config)
	return p
}

var absolutePath = regexp.MustCompile(`(^|= ?)/[\w/.-]+`)

// outside rewrites the container's paths in text. Each must be on a volume, since the image is read-only and has only the binary.
func (p *pod) outside(text string) string {
	return absolutePath.ReplaceAllStringFunc(text, func(match string) string {
		at := strings.Index(match, "/")
		for mount := match[at:]; mount != "/"; mount = filepath.Dir(mount) {
			if dir, ok := p.mounts[mount]; ok {
				return match[:at] + dir + match[at+len(mount):]
			}
		}
		p.t.Fatalf("%s is on no volume", match[at:])
		return ""
	})
}

// project writes a ConfigMap as kubelet does, by swapping one link.
func (p *pod) project(config object) {
	version, err := os.MkdirTemp(p.configDir, "..2026_")
	rig.Must(p.t, err)
	for name, text := range config.Data {
		write(p.t, filepath.Join(version, name), p.outside(text))
		_ = os.Symlink("..data/"+name, filepath.Join(p.configDir, name)) // After the first time it is there.
	}
	rig.Must(p.t, os.Symlink(filepath.Base(version), filepath.Join(p.configDir, "..data_tmp")))
	rig.Must(p.t, os.Rename(filepath.Join(p.configDir, "..data_tmp"), filepath.Join(p.configDir, "..data")))
}

// start returns once every probe passes.
func (p *pod) start() *rig.Process {
	cmd := rig.Command(p.t, p.outside("/var/lib/flume-agent"))
	for _, arg := range p.Args {
		cmd.Args = append(cmd.Args, p.outside(arg))
	}
	downward := map[string]string{"spec.nodeName": "node-1", "metadata.name": "agent-0", "limits.memory": "536870912"}
	cmd.Env = nil
	for _, v := range p.Env {
		from := v.ValueFrom.FieldRef.FieldPath + v.ValueFrom.ResourceFieldRef.Resource
		cmd.Env = append(cmd.Env, v.Name+"="+cmp.Or(downward[from], p.outside(v.Value)))
	}
	agent := rig.Spawn(p.t, cmd)
	for _, probe := range []probe{p.StartupProbe, p.LivenessProbe, p.ReadinessProbe} {
		number := p.Ports[slices.IndexFunc(p.Ports, func(each port) bool { return each.Name == probe.HTTPGet.Port })].ContainerPort
		agent.AwaitPort(number)
		agent.Await(probe.HTTPGet.Path, func() bool {
			status, _ := rig.Get(p.t, number, probe.HTTPGet.Path)
			return status == http.StatusOK
		})
	}
	return agent
}
