package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	"flume-agent/test/rig"
)

func TestOnlyAConfigThatNamesAClassNeedsJava(t *testing.T) {
	t.Parallel()
	const needed = "a JVM is needed, and JAVA_HOME is /absent"
	for keys, want := range map[string]string{
		"sinks.k1.type = org.apache.flume.sink.NullSink":      "agent a1 is ready",
		"sinks.k1.type = java:org.apache.flume.sink.NullSink": "a1.sinks.k1.type: " + needed,
		"sinks.k1.type = HBase2":                              needed,
		"sinks.k1.type = hbsae":                               `unknown type "hbsae"; did you mean "hbase"?` + "\n",
		"sinks.k1.type = org.apache.flume.sink.NulSink":       `did you mean "org.apache.flume.sink.NullSink"?`,
		"sinks.k1.type = java":                                "name the class itself",
		"channels.c1.type = com.acme.Channel":                 "a channel or a sink processor cannot be a Java class",
		"sources.r1.selector.type = com.acme.Selector":        needed,

		"sinks.k1.type = file_roll\nsinks.k1.sink.directory = out\nsinks.k1.sink.serializer = a.B$Builder": "sink.serializer: " + needed,
		"sources.r1.type = spooldir\nsources.r1.spoolDir = .\nsources.r1.deserializer = a.B$Builder":       "deserializer: " + needed,
		"sources.r1.type = http\nsources.r1.port = 1\nsources.r1.handler = a.Handler":                      "handler: " + needed,
	} {
		home := t.TempDir()
		writeFile(t, filepath.Join(home, "conf/flume-env.sh"), "JAVA_HOME=/absent\n: >was-read")
		writeFile(t, filepath.Join(home, "a.conf"), rig.Flow("type = seq", "type = memory", "type = null"))
		writeFile(t, filepath.Join(home, "b.conf"), rig.Keys("a1", keys))
		output, code := rig.Run(t, home, "check", "-c", "conf", "-f", "a.conf", "-f", "b.conf")
		if !strings.Contains(output, want) || (code == 0) != strings.Contains(want, "is ready") {
			t.Errorf("%s exits with %d, want %q:\n%s", keys, code, want, output)
		}
		if code == 0 && len(rig.Files(home)) != 3 {
			t.Errorf("%s had flume-env.sh read", keys)
		}
	}
}
