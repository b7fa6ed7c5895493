//go:build interop

package packaging

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"flume-agent/test/rig"
)

// TestImage builds the Dockerfile without a registry. The stand-in for the Go
// image is busybox and this system's CA roots, with the Go toolchain and its caches mounted.
func TestImage(t *testing.T) {
	store := t.TempDir()
	storage := []string{"--storage-driver=vfs", "--root=" + store + "/root", "--runroot=" + store + "/run"}
	buildah := func(args ...string) string { return run(t, "buildah", slices.Concat(storage, args)...) }

	const roots = "/etc/ssl/certs/ca-certificates.crt"
	standIn := buildah("from", "scratch")
	buildah("copy", standIn, "/bin/busybox", "/bin/busybox")
	buildah("copy", standIn, roots, roots)
	buildah("run", "--isolation=chroot", standIn, "/bin/busybox", "--install", "-s", "/bin")
	buildah("run", "--isolation=chroot", standIn, "/bin/mkdir", "/tmp")
	buildah("config", "--env=PATH=/bin:/go/bin", "--env=GOCACHE=/cache", "--env=GOMODCACHE=/modules", "--env=GOPROXY=off", standIn)
	buildah("commit", standIn, "localhost/stand-in")
	run(t, "go", "mod", "download")

	build := []string{"build", "--isolation=chroot", "--format=docker", "--pull-never", "--tag=localhost/flume-agent",
		"--build-arg=BUILD_IMAGE=localhost/stand-in", "--build-arg=VERSION=v1.2.3"}
	for variable, mount := range map[string]string{"GOROOT": "/go:ro", "GOCACHE": "/cache", "GOMODCACHE": "/modules"} {
		folder, err := filepath.EvalSymlinks(run(t, "go", "env", variable))
		rig.Must(t, err)
		build = append(build, "--volume="+folder+":"+mount)
	}
	buildah(append(build, ".")...)
	expect(t, buildah("inspect", "--type=image", "--format={{.Docker.Config.User}} {{.Docker.Config.Healthcheck.Test}}", "localhost/flume-agent"),
		"65532:65532", "[CMD /usr/bin/flume-agent health]")

	// The container shares this network, so its ports are moved to free ones on loopback.
	port, monitor := rig.FreePort(t), rig.FreePort(t)
	container := buildah("from", "--pull-never", "localhost/flume-agent")
	inside := []string{"run", "--isolation=chroot", "--env=FLUME_BIND=127.0.0.1", fmt.Sprint("--env=FLUME_PORT=", port), container}
	command := strings.Fields(buildah("inspect", "--format={{range .Docker.Config.Entrypoint}}{{.}} {{end}}{{range .Docker.Config.Cmd}}{{.}} {{end}}", container))
	moved := []string{"-Dflume.monitoring.bind=127.0.0.1", fmt.Sprint("-Dflume.monitoring.port=", monitor)}
	agent := rig.Spawn(t, exec.Command("buildah", slices.Concat(storage, inside, command, moved)...))
	passesALine(t, agent, port)
	buildah(append(inside, "/usr/bin/flume-agent", "health", "--url", "http://"+rig.Address(monitor)+"/healthz")...)
	agent.Stop()
	rig.Eventually(t, "the container's end", func() bool { return !rig.Listening(port) })

	// The stand-in for a JRE's image is the same one, with Java 8 and the libraries that it links to.
	buildah("copy", standIn, filepath.Join(rig.Java8Home(t), "jre"), "/opt/java")
	for _, library := range systemLibraries(t, filepath.Join(rig.Java8Home(t), "jre")) {
		file, err := filepath.EvalSymlinks(library)
		rig.Must(t, err)
		buildah("copy", standIn, file, library)
	}
	buildah("config", "--env=JAVA_HOME=/opt/java", standIn)
	buildah("commit", standIn, "localhost/jre")
	buildah(append(build, "--build-arg=RUNTIME_IMAGE=localhost/jre", ".")...)
	withJava := buildah("from", "--pull-never", "localhost/flume-agent")
	expect(t, buildah("run", "--isolation=chroot", withJava, "/bin/sh", "-c", "id -u && touch /tmp/x $HOME/x && /usr/bin/flume-agent version"), "65532", "v1.2.3")

	flumeHome := exampleInstallation(t)
	inside = []string{"run", "--isolation=chroot", "--volume=" + flumeHome + ":/opt/flume:ro", "--env=FLUME_HOME=/opt/flume", fmt.Sprint("--env=PORT=", port), withJava}
	agent = rig.Spawn(t, exec.Command("buildah", slices.Concat(storage, inside, []string{"/usr/bin/flume-agent", "agent", "-f", "/opt/flume/flume.conf"})...))
	dropsARepeat(t, agent, port)
	agent.Stop()
	rig.Eventually(t, "the container's end", func() bool { return !rig.Listening(port) })
}

// systemLibraries returns the shared libraries outside a JRE that it needs.
func systemLibraries(t *testing.T, jre string) []string {
	jvm, _ := filepath.Glob(jre + "/lib/*/server/libjvm.so")
	linked := strings.Fields(run(t, "ldd", append(jvm, jre+"/bin/java")...))
	slices.Sort(linked)
	return slices.DeleteFunc(slices.Compact(linked), func(word string) bool { return !strings.HasPrefix(word, "/lib") })
}
