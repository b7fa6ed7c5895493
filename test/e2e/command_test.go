package e2e

import (
	"encoding/json"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"flume-agent/test/rig"
)

func writeFile(t *testing.T, path, text string) string {
	t.Helper()
	rig.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
	rig.Must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func wantText(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Fatalf("%q is not in:\n%s", want, text)
		}
	}
}

func TestCommands(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	sound := rig.Flow("type = seq", "type = file", "type = file_roll\nsink.directory = out")
	writeFile(t, filepath.Join(home, "sound.conf"), sound)
	writeFile(t, filepath.Join(home, "typo.conf"), "a1.channels.c1.capcity = 5")
	writeFile(t, filepath.Join(home, "two.conf"), sound+strings.ReplaceAll(rig.Flow("type = sqe", "type = memory", "type = null"), "a1.", "a2."))
	for _, c := range []struct {
		args string
		code int
		want string
	}{
		{"version", 0, "flume-agent dev"},
		{"components", 0, "TAILDIR"},
		{"components AVRO", 0, "avro sink"},
		{"components taildri", 1, "did you mean TAILDIR?"},
		{"check --strict -f sound.conf", 0, "state is kept in " + home + "/.flume/file-channel/data"},
		{"check -f sound.conf -f typo.conf", 0, "typo.conf:1: warning: a1.channels.c1.capcity"},
		{"check --strict -f sound.conf -f typo.conf", 1, "0 errors, 1 warning"},
		{"check -f two.conf", 1, `did you mean "seq"?`},
		{"check -f two.conf", 1, "agent a2 would not start"},
		{"check -f sound.conf -DsocksProxyHost=p", 0, "warning: -DsocksProxyHost: the built-in components ignore it"},
		{"check -f two.conf -name a1", 0, "agent a1 is ready"},
		{"agent --dryrun -f sound.conf", 0, "agent a1 is ready"},
		{"agent -f two.conf", 1, "choose one with -n"},
		{"agent -f two.conf -n a2", 1, `ERROR two.conf:13: error: a2.sources.r1.type: unknown type "sqe"`},
		{"agent -f missing.conf", 1, "missing.conf: no such file"},
		{"agent", 1, "name a properties file with -f"},
		{"agent -f sound.conf --log-level loud", 1, "want debug, info, warn or error"},
		{"agent -n a1 -prov com.acme.Provider", 1, "Java classes, which cannot be loaded"},
	} {
		if output, code := rig.Run(t, home, strings.Fields(c.args)...); code != c.code || !strings.Contains(output, c.want) {
			t.Errorf("%s exits with %d, want %d and %q:\n%s", c.args, code, c.code, c.want, output)
		}
	}
	if entries, _ := os.ReadDir(home); len(entries) != 3 {
		t.Errorf("a command that starts nothing left files: %v", entries)
	}
}

func TestAFlumeStartScriptRunsWithAJSONLogFile(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	writeFile(t, filepath.Join(home, "conf/flume-env.sh"), "JAVA_OPTS=-Xmx1g")
	writeFile(t, filepath.Join(home, "conf/log4j2.xml"), "")
	writeFile(t, filepath.Join(home, "conf/a1.conf"), rig.Flow("type = seq\ntotalEvents = ${sys:n}", "type = memory", "type = logger"))
	cmd := rig.Command(t, home, strings.Fields("agent --conf conf -conf-file conf/a1.conf -name a1 -Dn=2 -Xmx1g -XX:+UseG1GC "+
		"--classpath lib/* --plugins-path plugins.d -Dflume.root.logger=INFO,console --log-format json --log-file agent.log")...)
	rig.Must(t, os.Symlink(cmd.Path, filepath.Join(home, "flume-ng")))
	cmd.Path, cmd.Args[0] = filepath.Join(home, "flume-ng"), "flume-ng"
	agent := rig.Spawn(t, cmd)
	log := func() string {
		text, _ := os.ReadFile(filepath.Join(home, "agent.log"))
		return string(text)
	}
	agent.Await("the second event", func() bool { return strings.Contains(log(), "body: 31") })
	if code := agent.Stop(); code != 0 || agent.Log() != "" || strings.Count(log(), "flume-env.sh") != 1 {
		t.Fatalf("exit %d:\n%s%s", code, agent.Log(), log())
	}
	for line := range strings.Lines(log()) {
		if !json.Valid([]byte(line)) {
			t.Fatalf("not JSON: %s", line)
		}
	}
}

func TestATakenPortEndsTheStart(t *testing.T) {
	t.Parallel()
	home, port := t.TempDir(), rig.FreePort(t)
	taken, err := net.Listen("tcp", rig.Address(port))
	rig.Must(t, err)
	defer taken.Close()
	conf := writeFile(t, rig.ConfPath(home), rig.Flow(rig.Listen("avro", port), "type = memory", "type = null"))
	for want, args := range map[string][]string{"a1.sources.r1 cannot start": nil, "monitoring cannot start": rig.Monitoring(port)} {
		output, code := rig.Run(t, home, append([]string{"agent", "-f", conf}, args...)...)
		wantText(t, output, want, "address already in use")
		if code != 1 {
			t.Fatal(code)
		}
	}
}
