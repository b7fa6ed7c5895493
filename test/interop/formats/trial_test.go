//go:build interop

package formats

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"flume-agent/test/interop/duckdb"
	"flume-agent/test/interop/minio"
	"flume-agent/test/rig"
)

func TestOnTheLocalDisk(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	Try(t, Destination{
		Root:     "file://" + dir,
		Start:    func(home, conf string, args ...string) *rig.Process { return rig.Start(t, home, conf, args...) },
		Download: func() string { return dir },
	})
}

func TestOnMinIO(t *testing.T) {
	t.Parallel()
	server := minio.Start(t, minio.Setup{})
	t.Run("KillsAndAReload", func(t *testing.T) {
		server.MakeBucket("trial")
		Try(t, Destination{
			Root: "s3a://trial",
			Start: func(home, conf string, args ...string) *rig.Process {
				return rig.Start(t, home, conf, append(args, server.Flags()...)...)
			},
			Download: func() string { return download(t, server, "trial") },
		})
	})
	t.Run("Example", func(t *testing.T) { testExample(t, server) })
}

func download(t *testing.T, server *minio.Server, bucket string) string {
	dir := t.TempDir()
	for _, key := range server.Keys(bucket) {
		path := filepath.Join(dir, key)
		rig.Must(t, os.MkdirAll(filepath.Dir(path), 0o700))
		rig.Append(t, path, string(server.Read(bucket, key)))
	}
	return dir
}

// testExample runs conf/lake.conf as it is, and then its query on a copy of the bucket, since DuckDB has to download its S3 client.
func testExample(t *testing.T, server *minio.Server) {
	server.MakeBucket("my-lake")
	logs, example, monitor := t.TempDir(), filepath.Join(rig.Root(), "conf", "lake.conf"), rig.FreePort(t)
	var text strings.Builder
	for n := range 3000 {
		// In UTC the first half is still on the 9th.
		fmt.Fprintf(&text, `192.0.2.7 - - [10/Feb/2024:%02d:30:00 +0100] "GET /item/%d HTTP/1.1" %d %d "-" "curl/8.5"`+"\n", n/1500, n, 200+n%3/2*204, 10+n/1500)
	}
	const stray = "not a request\n"
	rig.Append(t, filepath.Join(logs, "access.log"), stray+text.String())

	cmd := rig.Command(t, t.TempDir(), append(append([]string{"agent", "-f", example}, server.Flags()...), rig.Monitoring(monitor)...)...)
	cmd.Env = append(cmd.Env, "LOG_DIR="+logs)
	agent := rig.Spawn(t, cmd)
	agent.AwaitLog("agent started")
	staged := regexp.MustCompile(`"EventDrainSuccessCount": ?"(3000|1)"`)
	agent.Await("both sinks to stage their lines", func() bool {
		_, metrics := rig.Get(t, monitor, "/metrics")
		return len(staged.FindAllString(metrics, -1)) == 2
	})
	if code := agent.Stop(); code != 0 {
		t.Fatalf("the agent exited with %d", code)
	}

	dir := download(t, server, "my-lake")
	query := regexp.MustCompile(`(?s)SELECT.*?;`).FindString(rig.Written(example))
	duckdb.Expect(t, strings.NewReplacer("\n#", "\n", "s3://my-lake", dir).Replace(query),
		"2024-02-09|200|1000|10000", "2024-02-09|404|500|5000", "2024-02-10|200|1000|11000", "2024-02-10|404|500|5500")
	duckdb.Expect(t, fmt.Sprintf("SELECT * EXCLUDE (host, day), host IS NOT NULL FROM '%s/access/*/*.parquet' WHERE path = '/item/2'", dir),
		"2024-02-09 23:30:00+00|192.0.2.7|GET|/item/2|404|10|NULL|curl/8.5|true")
	if got := rig.Written(dir + "/rejected"); got != stray {
		t.Errorf("the rejected lines are %q", got)
	}
}

func TestAValueThatDoesNotFitGoesToTheDeadLetterChannel(t *testing.T) {
	t.Parallel()
	home, lake, rejected := t.TempDir(), t.TempDir(), t.TempDir()
	const misfits = `{"status":"teapot"}` + "\nnot JSON\n"
	rig.Append(t, home+"/app.log", `{"status":200}`+"\n"+misfits+`{"status":"404"}`+"\n")
	agent := rig.Start(t, home, rig.Flow("type = TAILDIR\nfilegroups = g\nfilegroups.g = "+home+"/app.log", "type = memory",
		"type = hdfs\nhdfs.path = file://"+lake+"\nhdfs.fileType = Parquet\nparquet.columns = status:long\ndeadLetterChannel = c2")+
		"a1.channels = c1 c2\na1.sinks = k1 k2\na1.channels.c2.type = memory\n"+rig.Keys("a1.sinks.k2", rig.FileRoll(rejected)+"channel = c2"))
	agent.Await("the dead letters", func() bool { return rig.Written(rejected) == misfits })
	agent.AwaitLog("column status: ")
	agent.Stop()
	duckdb.Expect(t, "FROM '"+lake+"/*.parquet'", "200", "404")
}
