//go:build interop

package plugin

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"flume-agent/test/interop/flume"
	"flume-agent/test/rig"
)

func TestTryRunsJavaPlugins(t *testing.T) {
	t.Parallel()
	jars := flume.Classpath(t)
	classpath := "--classpath=" + rig.Jar(t, jars, sources) + ":" + rig.Jar(t, jars, sources+"/faults") + ":" + jars
	conf := func(keys string) string {
		return rig.Flow(keys, "type = file", "type = com.acme.AbsentSink")
	}
	const (
		tail = "type = TAILDIR\nfilegroups = g\nfilegroups.g = /absent/log\n"
		tidy = "interceptors = tidy short\ninterceptors.tidy.type = plugins.TidyInterceptor$Builder\ninterceptors.tidy.separator = ,\n" +
			"interceptors.short.type = regex_filter\ninterceptors.short.regex = ^.{1,3}$\n"
		mark   = "interceptors = mark\ninterceptors.mark.type = faults.Mark\ninterceptors.mark.id = m\n"
		marked = `{"channels":["c1"],"headers":{},"body":"+a"}` + "\n"
	)
	for name, c := range map[string]struct {
		keys, sample, faultPoint, fault string
		code                            int
		want, complaint                 string
	}{
		"with state, and adding events": {keys: tail + tidy, sample: "a,long,b\na\nb,c\n", want: `{"channels":["c1"],"headers":{"n":"1"},"body":"A"}
{"droppedBy":"short"}
{"channels":["c1"],"headers":{"n":"3"},"body":"B"}
{"droppedBy":"tidy"}
{"channels":["c1"],"headers":{"n":"4"},"body":"C"}
`},
		"singly": {keys: rig.Listen("netcat", 1) + tidy, sample: "a,b\n", want: `{"channels":["c1"],"headers":{"n":"1"},"body":"A,B"}` + "\n"},
		"a deserializer and a selector": {keys: "type = spooldir\nspoolDir = /absent\ndeserializer = faults.LineDeserializer\ndeserializer.id = d\n" +
			"selector.type = faults.AllSelector\nselector.id = s\n" + mark, sample: "a\n", want: marked},
		"throwing, with drop": {keys: tail + mark + "interceptors.mark.onError = drop", sample: "bad\na\n",
			want: `{"droppedBy":"mark","reason":"faults.Mark: java.lang.IllegalArgumentException: a bad event"}` + "\n" + marked},
		"throwing":             {keys: tail + mark, sample: "a\nbad\na\n", code: 1, want: marked, complaint: "event 2 of the sample: interceptor mark"},
		"ending its JVM":       {keys: tail + mark, sample: "a\na\n", faultPoint: "work", fault: "halt 1", code: 1, want: marked, complaint: "the JVM ended"},
		"hanging":              {keys: tail + mark, sample: "a\na\n", faultPoint: "work", fault: "hang 1", code: 1, want: marked, complaint: "gave up after 5s"},
		"hanging as it starts": {keys: tail + mark, sample: "a\n", faultPoint: "start", fault: "hang 0", code: 1, complaint: "gave up after 5s"},
		"hanging as it stops":  {keys: tail + mark, sample: "a\n", faultPoint: "stop", fault: "hang 0", want: marked},
		"refusing its keys":    {keys: tail + mark, sample: "a\n", faultPoint: "configure", fault: "throw 0", code: 1, complaint: "m fails in configure"},
	} {
		t.Run(name, func(t *testing.T) {
			home := t.TempDir()
			for _, folder := range []string{"calls", "faults"} {
				rig.Must(t, os.Mkdir(filepath.Join(home, folder), 0o700))
			}
			rig.Append(t, filepath.Join(home, "faults", "m."+c.faultPoint), c.fault)
			args := []string{classpath, "-Dplugins.trace=calls"}
			if c.fault == "hang 1" || c.faultPoint == "start" {
				args = append(args, "--timeout=5s")
			}
			rig.Try(t, home, conf(c.keys), c.sample, args...).Want(t, c.code, c.want, c.complaint)
		})
	}

	t.Run("without ports or files", func(t *testing.T) {
		home, trace := t.TempDir(), filepath.Join(t.TempDir(), "trace")
		const keys = "type = syslogtcp\nport = 514\nclientHostnameHeader = peer\n" +
			"interceptors = i\ninterceptors.i.type = java:org.apache.flume.interceptor.StaticInterceptor$Builder"
		try := rig.TryCommand(t, home, conf(keys), classpath, "-Dcom.sun.management.jmxremote.port=0")
		cmd := exec.Command("strace", slices.Concat([]string{"--follow-forks", "--seccomp-bpf", "--output=" + trace, "--trace=%network,%file"}, try.Args)...)
		cmd.Dir, cmd.Env, cmd.Stdin = home, slices.Concat(try.Env, []string{"TMPDIR=" + home}), strings.NewReader("<13>a\n")
		if p := rig.Spawn(t, cmd); p.Wait() != 0 || !strings.Contains(p.Log(), `"key":"value"`) {
			t.Fatal("the interceptor did not run")
		}
		// The JVM's adapter is the one file, and is deleted once the JVM has it open.
		claims := regexp.MustCompile(`(?m)^.*( (bind|listen|mkdir|mkdirat|creat)\(|O_CREAT| (connect|sendto|sendmsg)\(.*AF_INET).*$`).FindAllString(rig.Written(trace), -1)
		claims = slices.DeleteFunc(claims, func(call string) bool { return strings.Contains(call, `"/dev/fd/`) })
		if len(claims) != 1 || !strings.Contains(claims[0], home+"/flume-agent-") || len(rig.Files(home)) != 1 {
			t.Errorf("it left %q, and called:\n%s", rig.Files(home), strings.Join(claims, "\n"))
		}
	})
}
