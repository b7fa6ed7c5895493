//go:build interop

// Package formats has DuckDB and lzop read what the hdfs sink writes for them.
package formats

import (
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"flume-agent/test/interop/duckdb"
	"flume-agent/test/rig"
)

// Destination is a file system on trial.
type Destination struct {
	// Root is the start of hdfs.path.
	Root string
	// Start runs an agent that can reach it, as rig.Start does.
	Start func(home, conf string, args ...string) *rig.Process
	// Download returns a local folder with all that is below Root.
	Download func() string
}

// trial is a log of JSON lines, and an agent that tails it through a file channel for each sink.
type trial struct {
	Destination
	t           *testing.T
	home, log   string
	lines, size int
	monitor     int
	agent       *rig.Process
}

const (
	columns     = "n:long at:timestamp path:string took:double cached:boolean tags:json id:long host:string"
	moreColumns = columns + " region:string"
)

// parquetCodecs has, for each value of hdfs.codeC, DuckDB's name for it.
var parquetCodecs = map[string]string{"snappy": "SNAPPY", "gzip": "GZIP", "zstd": "ZSTD", "none": "UNCOMPRESSED"}

func (r *trial) conf(columns string) string {
	sinks := map[string]string{
		"lzop":  "hdfs.fileType = CompressedStream\nhdfs.codeC = com.hadoop.compression.lzo.LzopCodec",
		"whole": "hdfs.fileType = Parquet",
	}
	for codec := range parquetCodecs {
		sinks[codec] = "hdfs.fileType = Parquet\nhdfs.codeC = " + codec + "\nparquet.columns = " + columns +
			"\nparquet.columns.id = user.id\nparquet.columns.host = %{host}"
	}
	var conf strings.Builder
	var names []string
	for name, keys := range sinks {
		names = append(names, name)
		conf.WriteString(rig.Keys("a1.channels."+name, fmt.Sprintf("type = file\ncheckpointDir = %s/%s\ndataDirs = %[1]s/%[2]s/data", r.home, name)))
		conf.WriteString(rig.Keys("a1.sinks."+name, fmt.Sprintf(`type = hdfs
			channel = %s
			hdfs.path = %s/%[1]s
			hdfs.batchSize = 500
			hdfs.rollInterval = 0
			hdfs.rollSize = 0
			hdfs.rollCount = 3100
			%[3]s`, name, r.Root, keys)))
	}
	all := strings.Join(slices.Sorted(slices.Values(names)), " ")
	return conf.String() + "a1.sources = r1\na1.channels = " + all + "\na1.sinks = " + all + "\n" + rig.Keys("a1.sources.r1", `type = TAILDIR
		channels = `+all+`
		batchSize = 2000
		writePosInterval = 100
		positionFile = `+r.home+`/positions.json
		filegroups = g
		filegroups.g = `+r.log+`
		headers.g.host = web1
		headers.g.timestamp = 1707491228123`)
}

func (r *trial) add(count int) {
	var text []byte
	for range count {
		n := r.lines
		text = fmt.Appendf(text, `{"n":%d,"at":%d,"path":"/北京/%x\t%s","cached":%t,"tags":["a",%d],"user":{"id":%d},"region":"r%d"`,
			n, 1707491228123+n, uint64(n)*0x9e3779b97f4a7c15, strings.Repeat("é", n%90), n%3 == 0, n%5, 9007199254740993+2*n, n%4)
		if n%7 != 0 {
			text = fmt.Appendf(text, `,"took":%d.125`, n%1000-500)
		}
		text, r.lines = append(text, "}\n"...), n+1
	}
	r.size += len(text)
	rig.Append(r.t, r.log, string(text))
}

func (r *trial) start() { r.agent = r.Start(r.home, r.conf(columns), rig.Monitoring(r.monitor)...) }

// awaitZero waits until the source has read the whole log, and a metric is 0 for every component.
func (r *trial) awaitZero(metric string) {
	r.t.Helper()
	atEnd, above := regexp.MustCompile(fmt.Sprintf(`"pos": ?%d\b`, r.size)), regexp.MustCompile(`"`+metric+`": ?"[1-9]`)
	r.agent.Await(metric+" to be 0", func() bool {
		read := atEnd.MatchString(rig.Written(r.home + "/positions.json"))
		_, text := rig.Get(r.t, r.monitor, "/metrics")
		return read && strings.Contains(text, metric) && !above.MatchString(text)
	})
}

// Try writes Parquet in each codec, and lzop, through kills and a change of columns. It checks that every line arrives once.
func Try(t *testing.T, to Destination) {
	r := &trial{Destination: to, t: t, home: t.TempDir(), log: filepath.Join(t.TempDir(), "app.log"), monitor: rig.FreePort(t)}
	for range 5 {
		r.add(4000)
		r.start()
		r.agent.Await("an event to be staged", func() bool { return rig.Metric(t, r.monitor, "flume_sink_event_drain_success_total") > 0 })
		time.Sleep(rand.N(150 * time.Millisecond))
		r.agent.Kill()
	}
	r.start()
	r.add(100)
	r.awaitZero("ChannelSize")

	widenedAt := r.lines
	rig.Must(t, os.WriteFile(rig.ConfPath(r.home), []byte(r.conf(moreColumns)), 0o600))
	r.agent.Signal(syscall.SIGHUP)
	r.agent.AwaitLog("configuration reloaded")
	r.add(100)
	r.awaitZero("ChannelSize")
	r.agent.Kill()

	// The last rows are still staged, and must keep the column that this agent does not know.
	r.start()
	r.awaitZero("StagedBytes")
	if code := r.agent.Stop(); code != 0 {
		t.Fatalf("the agent exited with %d", code)
	}

	dir := r.Download()
	for _, path := range rig.Files(dir) {
		if ext := filepath.Ext(path); ext != ".parquet" && ext != ".lzo" {
			t.Errorf("%s is left", path)
		}
	}
	for codec := range parquetCodecs {
		r.checkColumns(dir, codec, widenedAt)
	}
	log := rig.Written(r.log)
	duckdb.Expect(t, fmt.Sprintf(`SELECT DISTINCT epoch_ms(timestamp), headers['host'], cardinality(headers) FROM '%s/whole/*.parquet';
		SELECT string_agg(body, e'\n' ORDER BY (body->>'n')::BIGINT) FROM '%[1]s/whole/*.parquet'`, dir),
		"1707491228123|web1|2", strings.TrimSuffix(log, "\n"))
	if got := Unlzop(t, rig.Files(dir+"/lzop")...); !slices.Equal(slices.Sorted(strings.Lines(got)), slices.Sorted(strings.Lines(log))) {
		t.Errorf("lzop finds %d lines that differ from the log's %d", strings.Count(got, "\n"), r.lines)
	}
}

// checkColumns compares one sink's files with what DuckDB's own JSON reader makes of the log.
func (r *trial) checkColumns(dir, codec string, widenedAt int) {
	files := "'" + filepath.Join(dir, codec, "*") + "'"
	duckdb.Expect(r.t, fmt.Sprintf(`
		CREATE TABLE got AS FROM read_parquet(%[1]s, union_by_name = true, filename = true);
		CREATE TABLE want AS SELECT n, make_timestamptz("at" * 1000), path, took, cached, tags, "user".id, 'web1', if(n >= %[3]d, region, NULL)
			FROM read_ndjson('%[2]s', columns = {n: BIGINT, "at": BIGINT, path: VARCHAR, took: DOUBLE, cached: BOOLEAN, tags: JSON,
				"user": 'STRUCT(id BIGINT)', region: VARCHAR});
		SELECT string_agg(column_name || ' ' || column_type, ', ') FROM (DESCRIBE SELECT * EXCLUDE filename FROM got);
		SELECT 'rows', count(*) FROM got;
		SELECT 'missing', count(*) FROM (FROM want EXCEPT ALL SELECT * EXCLUDE filename FROM got);
		SELECT DISTINCT compression FROM parquet_metadata(%[1]s);
		SELECT 'wrong statistics', count(*) FILTER (holds IS NOT TRUE), count(*) > 0 FROM (
			SELECT CASE path_in_schema
				WHEN 'n' THEN stats_max_value::BIGINT - stats_min_value::BIGINT >= num_values - 1
				WHEN 'id' THEN stats_min_value = min_id::VARCHAR AND stats_max_value = max_id::VARCHAR
				WHEN 'took' THEN stats_null_count = nulls
				WHEN 'path' THEN stats_min_value <= min_path AND stats_max_value >= max_path AND strlen(stats_max_value) < 70
				ELSE stats_min_value <= stats_max_value END AS holds
			FROM parquet_metadata(%[1]s) JOIN (
				SELECT filename, min(id) AS min_id, max(id) AS max_id, min(path) AS min_path, max(path) AS max_path, count(*) - count(took) AS nulls
				FROM got GROUP BY ALL) ON filename = file_name
			WHERE num_values > stats_null_count)`, files, r.log, widenedAt),
		"n BIGINT, at TIMESTAMP WITH TIME ZONE, path VARCHAR, took DOUBLE, cached BOOLEAN, tags JSON, id BIGINT, host VARCHAR, region VARCHAR",
		fmt.Sprint("rows|", r.lines), "missing|0", parquetCodecs[codec], "wrong statistics|0|true")
}

// Unlzop returns what lzop finds in files. A warning fails the test.
func Unlzop(t *testing.T, paths ...string) string {
	t.Helper()
	var problems strings.Builder
	cmd := exec.CommandContext(t.Context(), "lzop", append([]string{"-d", "-c"}, paths...)...)
	cmd.Stderr = &problems
	plain, err := cmd.Output()
	if err != nil || problems.Len() > 0 {
		t.Fatalf("lzop: %v: %s", err, &problems)
	}
	return string(plain)
}
