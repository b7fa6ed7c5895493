package hdfs

import (
	"context"
	"os"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"flume-agent/flume/flumetest"
	"flume-agent/internal/testing/expect"
)

const day1, day2 = "1707491228123", "1707577628123"

func TestBucketsAndNames(t *testing.T) {
	at := newSite(t)
	s := at.open(`hdfs.path = DIR/%{app}/%Y-%m-%d
		hdfs.filePrefix = %H%M/log
		hdfs.fileSuffix = .txt
		hdfs.inUsePrefix = _
		hdfs.timeZone = GMT+8
		hdfs.round = true
		hdfs.roundUnit = minute
		hdfs.roundValue = 5`)
	deliver(t, s, ev("a", "timestamp", day1, "app", "x/y"), ev("b", "timestamp", day2), ev("c", "timestamp", day1, "app", "x/y"))
	at.expect("2024-02-10/2305/_log.N.txt.tmp=b\n", "x/y/2024-02-09/2305/_log.N.txt.tmp=a\nc\n")
	expect.NoError(t, s.Close(context.Background()))
	at.expect("2024-02-10/2305/log.N.txt=b\n", "x/y/2024-02-09/2305/log.N.txt=a\nc\n")
}

func TestRollsByCountAndSize(t *testing.T) {
	at := newSite(t)
	s := at.open("hdfs.rollCount = 3\nhdfs.rollSize = 5")
	deliver(t, s, ev("1"), ev("2"))
	deliver(t, s, ev("3"), ev("four"), ev("5"), ev("6"))
	at.expect("f.N=1\n2\n3\n", "f.N=four\n5\n", "f.N.tmp=6\n")
	expect.NoError(t, s.Close(context.Background()))
}

func TestRollsByAgeAndIdleness(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		at := newSite(t)
		s := at.open("hdfs.filePrefix = %{k}\nhdfs.rollInterval = 25\nhdfs.idleTimeout = 10")
		pass := func(seconds int) { time.Sleep(time.Duration(seconds) * time.Second); synctest.Wait() }
		pass(3)
		deliver(t, s, ev("1", "k", "busy"), ev("1", "k", "idle"))
		pass(9)
		deliver(t, s, ev("2", "k", "busy"))
		at.expect("busy.N.tmp=1\n2\n", "idle.N.tmp=1\n")
		pass(1)
		at.expect("busy.N.tmp=1\n2\n", "idle.N=1\n")
		pass(8)
		deliver(t, s, ev("3", "k", "busy"))
		pass(7)
		at.expect("busy.N=1\n2\n3\n", "idle.N=1\n")
		expect.NoError(t, s.Close(context.Background()))
	})
}

func TestMaxOpenFilesClosesTheLeastRecent(t *testing.T) {
	at := newSite(t)
	s := at.open("hdfs.filePrefix = %{k}\nhdfs.maxOpenFiles = 2")
	for _, k := range []string{"a", "b", "a", "c"} {
		deliver(t, s, ev("", "k", k))
	}
	at.expect("a.N.tmp=\n\n", "b.N=\n", "c.N.tmp=\n")
	deliver(t, s, ev("", "k", "c"), ev("", "k", "d"), ev("", "k", "e"))
	at.expect("a.N=\n\n", "b.N=\n", "c.N.tmp=\n\n", "d.N=\n", "e.N.tmp=\n")
	expect.NoError(t, s.Close(context.Background()))
}

func TestBadEventsAreRejectedAlone(t *testing.T) {
	at := newSite(t)
	s := at.open("hdfs.path = DIR/%Y/%{a}%{b}\nhdfs.filePrefix = %{name}")
	expect.Equal(t, write(t, s,
		ev("no time"),
		ev("bad time", "timestamp", "noon"),
		ev("up", "timestamp", day1, "a", "../.."),
		ev("up by halves", "timestamp", day1, "a", ".", "b", "."),
		ev("good", "timestamp", day1, "a", "/x..y", "name", ".."),
		ev("up by name", "timestamp", day1, "name", "../x"),
		ev("long", "timestamp", day1, "name", strings.Repeat("n", 250)),
		ev("nul", "timestamp", day1, "a", "\x00"),
	), "0 rejected", "1 rejected", "2 rejected", "3 rejected", "5 rejected", "6 rejected", "7 rejected")
	expect.NoError(t, s.Close(context.Background()))
	at.expect("2024/x..y/...N=good\n")
}

func TestBrokenBucketDoesNotRepeatTheOthers(t *testing.T) {
	at := newSite(t)
	s := at.open("hdfs.path = DIR/%{k}")
	expect.NoError(t, os.WriteFile(at.dir+"/blocked", nil, 0o600))
	expect.Equal(t, write(t, s, ev("1", "k", "blocked"), ev("2", "k", "fine"), ev("3", "k", "blocked")), "0 retry", "2 retry")
	expect.NoError(t, os.Remove(at.dir+"/blocked"))
	deliver(t, s, ev("1", "k", "blocked"), ev("3", "k", "blocked"))
	expect.NoError(t, s.Close(context.Background()))
	at.expect("blocked/f.N=1\n3\n", "fine/f.N=2\n")
}

func TestEachSchemaGetsItsOwnFile(t *testing.T) {
	const literal = "flume.avro.schema.literal"
	at := newSite(t)
	s := at.open("serializer = org.apache.flume.sink.hdfs.AvroEventSerializer$Builder")
	expect.Equal(t, write(t, s, ev("\x02", literal, `"int"`), ev("\x02a", literal, `"string"`),
		ev("\x02\x02", literal, `"int"`), ev("no schema"), ev("\x04", literal, `"int"`)), "2 rejected", "3 rejected")
	expect.NoError(t, s.Close(context.Background()))
	if files := at.files(); len(files) != 2 {
		t.Errorf("got %q", files)
	}
}

func TestCheck(t *testing.T) {
	for keys, want := range map[string]string{
		"hdfs.rollCount =":                 "hdfs.rollCount: is 10 events unless set, so the sink makes a flood of tiny files",
		"hdfs.rollSize =":                  "hdfs.rollSize: is 1024 bytes unless set",
		"hdfs.fileType = CompressedStream": "needs hdfs.codeC",
		"hdfs.codeC = gzip":                "a DataStream is not compressed",
		"hdfs.fileType = Parquet\nhdfs.rollSize = 2000000000": "is above hdfs.stagingLimit",
		"hdfs.codeC = brotli":                                                       `the codec "brotli" is not supported`,
		"hdfs.fileType = SequenceFile\nhdfs.codeC = lzop":                           "cannot be inside a SequenceFile",
		"hdfs.fileType = Parquet\nhdfs.codeC = bzip2":                               "is not supported in Parquet",
		"hdfs.fileType = Parquet\nserializer = text":                                "is ignored, because hdfs.fileType is Parquet",
		"parquet.columns = a:long":                                                  "is ignored, because hdfs.fileType is not Parquet",
		"hdfs.path = s3a://bucket/x\nhdfs.rollCount =":                              "a flood of tiny objects",
		"hdfs.path = oss://bucket/x":                                                `the file system "oss" is not supported`,
		"hdfs.path = hdfs://nn/%H:%M":                                               "HDFS allows no colon",
		"hdfs.path = DIR/%Y/../x":                                                   "would lead out of the configured folder",
		"hdfs.filePrefix = %[host]":                                                 "hdfs.filePrefix: %[host] is not one of",
		"hdfs.filePrefix = %F":                                                      "%F is not an escape",
		"hdfs.round = true\nhdfs.roundUnit = day":                                   "the time is not rounded",
		"hdfs.round = true\nhdfs.roundValue = 61":                                   "must be from 1 to 60",
		"hdfs.fileType = SequenceFile\nserializer = text":                           "is ignored, because hdfs.fileType is SequenceFile",
		"hdfs.fileType = SequenceFile\nhdfs.writeFormat = x":                        "is not one of Writable, Text",
		"hdfs.kerberosPrincipal = a":                                                "needs hdfs.kerberosKeytab",
		"hdfs.kerberosPrincipal = a\nhdfs.kerberosKeytab = b\nhdfs.proxyUser = c":   "is not supported with Kerberos",
		"hdfs.writeFormat = anything\nhdfs.minBlockReplicas = 1\nhdfs.codeC = None": "",
	} {
		at := newSite(t)
		rig := at.rig(keys)
		rig.System["fs.s3a.access.key"], rig.System["fs.s3a.secret.key"] = "id", "secret"
		got := flumetest.Diagnose(rig, Spec)
		if !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", keys, got, want)
		}
		if made, _ := os.ReadDir(at.home); len(made) > 0 {
			t.Errorf("%s: check made %v", keys, made)
		}
	}
}

func TestBarePathOnTheLocalDiskIsWarnedOf(t *testing.T) {
	const local = "is on the local disk"
	for _, c := range []struct{ path, site, want string }{
		{"/logs", "", local},
		{"logs", `<property name="fs.defaultFS" value="file:///"/>`, local},
		{"/logs", `<include href="absent.xml"/>`, "includes a file that cannot be read"},
		{"file:///logs", `<include href="absent.xml"/>`, ""},
		{"/logs", `<property name="fs.defaultFS" value="hdfs://127.0.0.1:1"/>`, ""},
		{"/logs", `<xi:include xmlns:xi="http://www.w3.org/2001/XInclude" href="cluster.xml"/>`, ""},
	} {
		conf := t.TempDir()
		t.Setenv("HADOOP_CONF_DIR", conf)
		for name, elements := range map[string]string{"core-site.xml": c.site, "cluster.xml": `<property name="fs.defaultFS" value="hdfs://127.0.0.1:1"/>`} {
			if err := os.WriteFile(conf+"/"+name, []byte("<configuration>"+elements+"</configuration>"), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		got := flumetest.Diagnose(newSite(t).rig("hdfs.path = "+c.path), Spec)
		if c.want == "" && got != "" || !strings.Contains(got, c.want) || got != "" && !strings.Contains(got, "warning") {
			t.Errorf("%s with %s: got %q, want %q", c.path, c.site, got, c.want)
		}
	}
}
