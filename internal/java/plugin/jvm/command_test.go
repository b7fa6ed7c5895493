package jvm

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"go.uber.org/zap"

	"flume-agent/internal/testing/expect"
)

// install makes a working folder with these programs and files, and an environment that has only its bin as PATH.
func install(t *testing.T, files map[string]string) {
	t.Helper()
	dir := t.TempDir()
	t.Chdir(dir)
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.Contains(name, "JAVA") || strings.HasSuffix(name, "_HOME") || strings.HasPrefix(name, "FLUME") {
			t.Setenv(name, "")
		}
	}
	t.Setenv("PATH", filepath.Join(dir, "bin"))
	for path, text := range files {
		expect.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o700))
	}
}

func commandOf(t *testing.T, s Settings) command {
	t.Helper()
	c, err := s.command(t.Context(), zap.NewNop())
	expect.NoError(t, err)
	return c
}

func TestJarsAreFoundInTheOrderOfFlumeNG(t *testing.T) {
	install(t, map[string]string{
		"bin/java": "", "flume/lib/flume-ng-core-1.9.0.jar": "", "hive/lib/a.jar": "",
		"flume/plugins.d/a/lib/a.jar": "", "flume/plugins.d/a/libext/b.jar": "", "flume/plugins.d/b [1]/lib/c.jar": "", "flume/plugins.d/a/native/d.so": "",
		"other/c/lib/e.jar":       "",
		"flume/conf/flume-env.sh": "FLUME_CLASSPATH=env.jar\nHIVE_HOME=hive\nHADOOP_HOME=hadoop",
		"hadoop/bin/hadoop":       "#!/bin/sh\n[ $1 = classpath ] && echo 'etc:share/*' || echo java.library.path=hadoop/native",
	})
	s := Settings{ConfFolder: "flume/conf", Classpath: []string{"one.jar:two.jar", "classes"}}
	c := commandOf(t, s)
	expect.Equal(t, c.classpath, "flume/conf", "flume/lib/*", "one.jar", "two.jar", "classes", "env.jar",
		"flume/plugins.d/a/lib/*", "flume/plugins.d/b [1]/lib/*", "flume/plugins.d/a/libext/*", "etc", "share/*", "hive/lib/*")
	expect.Equal(t, c.options[:1], "-Djava.library.path=flume/plugins.d/a/native:hadoop/native")

	t.Setenv("FLUME_HOME", "flume")
	expect.Equal(t, commandOf(t, Settings{PluginsPath: []string{"other"}}).classpath, "flume/lib/*", "other/c/lib/*")
}

func TestFlumeEnvIsReadAsPeopleSaveIt(t *testing.T) {
	const clean = "# Options\nJAVA_HOME=jdk\necho hello\nexport JAVA_OPTS=\"-Xmx1g\"\nJAVA_OPTS=\"$JAVA_OPTS -Da=b\"\n[ -d absent ] && FLUME_CLASSPATH=x\n"
	for name, script := range map[string]string{
		"clean": clean, "CRLF": strings.ReplaceAll(clean, "\n", "\r\n"), "BOM": "\ufeff" + clean, "spaces": strings.ReplaceAll(clean, "\n", " \t\n  "),
	} {
		t.Run(name, func(t *testing.T) {
			install(t, map[string]string{"jdk/bin/java": "", "conf/flume-env.sh": script})
			c := commandOf(t, Settings{ConfFolder: "conf", Options: []string{"-Da=c"}})
			expect.Equal(t, append(c.options[len(c.options)-3:], c.executable), "-Xmx1g", "-Da=b", "-Da=c", "jdk/bin/java")
		})
	}
}

func TestWhatKeepsJavaFromBeingFoundIsNamed(t *testing.T) {
	for script, want := range map[string]string{
		"":               "there is no java in PATH",
		"JAVA_HOME=gone": "JAVA_HOME is gone, which has no bin/java",
		"if then":        "cannot read conf/flume-env.sh",
		"exit 0":         "it exits the shell",
	} {
		install(t, map[string]string{"conf/flume-env.sh": script})
		if _, err := (Settings{ConfFolder: "conf"}).command(t.Context(), zap.NewNop()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gives %v, want %q", script, err, want)
		}
	}
}

func TestOurOptionsGiveWayToTheUsers(t *testing.T) {
	const forOneJVM = "-Dcom.sun.management.jmxremote.port=1 -javaagent:a.jar -Xms4g"
	for _, test := range []struct {
		given, want string
		checkOnly   bool
	}{
		{"", "-Xmx256m -XX:+UseSerialGC", false},
		{"-XX:+UseG1GC", "-Xmx256m -XX:+UseG1GC", false},
		{"-XX:MaxRAMPercentage=50", "-XX:MaxRAMPercentage=50", false},
		{forOneJVM, forOneJVM, false},
		{forOneJVM, "-Xmx256m -XX:+UseSerialGC", true},
	} {
		options := Settings{CheckOnly: test.checkOnly}.options(environment{"JAVA_OPTS=" + test.given})
		expect.Equal(t, slices.DeleteFunc(options, hasPrefix("-Djava.io.tmpdir=", "-Duser.home=")), strings.Fields(test.want)...)
	}
}
