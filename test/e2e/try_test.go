package e2e

import (
	"bufio"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"flume-agent/test/rig"
)

const (
	tailKeys = "type = TAILDIR\nfilegroups = app\nfilegroups.app = /var/log/app/.*log\n"
	avroKeys = "type = avro\nbind = 127.0.0.1\nport = 4141\n"
)

func sourceConf(keys string) string { return rig.Flow(keys, "type = memory", "type = null") }

// inC1 is the results for events without headers. The bodies are as JSON spells them.
func inC1(bodies ...string) (lines string) {
	for _, body := range bodies {
		lines += `{"channels":["c1"],"headers":{},"body":"` + body + "\"}\n"
	}
	return lines
}

func TestTryShowsEachEventsFate(t *testing.T) {
	t.Parallel()
	conf := "a1.sources = r1\na1.channels = main copy\na1.channels.main.type = file\na1.channels.copy.type = memory\n" + rig.Keys("a1.sources.r1", tailKeys+`
		channels = main copy
		interceptors = quiet level number
		interceptors.quiet.type = regex_filter
		interceptors.quiet.regex = ^DEBUG
		interceptors.quiet.excludeEvents = true
		interceptors.level.type = regex_extractor
		interceptors.level.regex = ^([A-Z]+)
		interceptors.level.serializers = s
		interceptors.level.serializers.s.name = level
		interceptors.number.type = expr
		interceptors.number.headers.n = int(split(body, " ")[1])
		interceptors.number.onError = drop
		selector.type = multiplexing
		selector.header = level
		selector.mapping.ERROR = main
		selector.optional.ERROR = copy
		selector.mapping.INFO = main`)
	got := rig.Try(t, t.TempDir(), conf, "INFO 1\nDEBUG 2\nERROR 3\nINFO x\nWARN 5 <a>")
	lines := strings.SplitAfter(got.Stdout, "\n")
	if len(lines) < 4 || !strings.HasPrefix(lines[3], `{"droppedBy":"number","reason":"`) || !strings.Contains(lines[3], "int") {
		t.Fatalf("the fourth line has no reason: %+v", got)
	}
	got.Want(t, 0, `{"channels":["main"],"headers":{"level":"INFO","n":"1"},"body":"INFO 1"}
{"droppedBy":"quiet"}
{"channels":["copy","main"],"optional":["copy"],"headers":{"level":"ERROR","n":"3"},"body":"ERROR 3"}
`+lines[3]+`{"channels":[],"headers":{"level":"WARN","n":"5"},"body":"WARN 5 <a>"}
`)
	if got.Stderr != "" {
		t.Errorf("standard error has %s", got.Stderr)
	}
}

func TestTryOnOddInput(t *testing.T) {
	t.Parallel()
	const failing = "interceptors = i\ninterceptors.i.type = expr\ninterceptors.i.keep = int(body) > 0\n"
	const groups = tailKeys + "filegroups = app web\nfilegroups.web = /var/log/web/access\nheaders.web.kind = web\nfileHeader = true\n"
	long := strings.Repeat("x", 16<<20)
	for name, c := range map[string]struct {
		source, sample, args string
		code                 int
		want, complaint      string
	}{
		"no input":             {source: tailKeys},
		"no input of lines":    {source: avroKeys},
		"lines from Windows":   {source: avroKeys, sample: "\ufeffa\r\n\r\nb", want: inC1("a", "", "b")},
		"lines in UTF-16":      {source: avroKeys, sample: "\xff\xfea\x00\r\x00\n\x00", want: inC1("a")},
		"a mark that stays":    {source: "type = exec\ncommand = absent", sample: "\ufeffa", want: inC1("\ufeffa"), complaint: "byte order mark"},
		"a 16 MiB line":        {source: tailKeys, sample: long + "\n" + long + "y\n", want: inC1(long, long, "y"), complaint: "split an event"},
		"a 16 MiB body":        {source: avroKeys, sample: long + "y\nz", want: inC1(long+"y", "z")},
		"too long for netcat":  {source: rig.Listen("netcat", 1) + "max-line-length = 4", sample: "abc\nabcd\nx\n", code: 1, want: inC1("abc"), complaint: "stdin: a line is longer than max-line-length"},
		"too long for UDP":     {source: rig.Listen("netcatudp", 1), sample: long[:70000], code: 1, complaint: "too long for a datagram"},
		"a spooled file fails": {source: "type = spooldir\nspoolDir = /absent", sample: "a\n\xff\n", code: 1, want: inC1("a"), complaint: "offset 2 is not UTF-8"},
		"zstd":                 {source: tailKeys, sample: "\x28\xb5\x2f\xfd", code: 1, complaint: "other than gzip"},
		"retry":                {source: tailKeys + failing + "interceptors.i.onError = retry", sample: "1\nx\n2\n", code: 1, want: inC1("1"), complaint: "event 2 of the sample: interceptor i failed"},
		"pass":                 {source: tailKeys + failing, sample: "x\n", want: inC1("x"), complaint: "passed it along"},
		"a bad header":         {source: avroKeys, args: "--header topic", code: 1, complaint: "want key=value"},
		"a sample is missing":  {source: avroKeys, args: "absent.log", code: 1, complaint: "absent.log: no such file"},
		"a sample is a folder": {source: avroKeys, args: ".", code: 1, complaint: "is a directory"},
		"a pipe by its name":   {source: tailKeys, sample: "a", args: "/dev/stdin", want: inC1("a")},
		"a path of no group":   {source: groups, args: "--as /tmp/access", code: 1, complaint: "no file group takes /tmp/access"},
		"an event lacks body":  {source: avroKeys, args: "--events", sample: "{\"body\":\"a\"}\n\n{}", code: 1, want: inC1("a"), complaint: "stdin: line 3: an event needs a body"},

		"not UTF-8": {source: avroKeys, sample: "a\xff\xfe", want: `{"channels":["c1"],"headers":{},"body":"a��","bodyBase64":"Yf/+"}` + "\n"},
		"headers": {source: avroKeys, sample: "a", args: "--header topic=a=b,c --header empty=",
			want: `{"channels":["c1"],"headers":{"empty":"","topic":"a=b,c"},"body":"a"}` + "\n"},
		"whole events": {source: tailKeys, args: "--events", sample: `{"headers":{"k":"v"},"body":"a\nb"} {"droppedBy":"i"} {"bodyBase64":"Yw=="}`,
			want: `{"channels":["c1"],"headers":{"k":"v"},"body":"a\nb"}` + "\n" + inC1("c")},
		"a relative path": {source: tailKeys + "filegroups.app = in/.*", sample: "a", args: "--as in/a", want: inC1("a")},
		"the first group": {source: groups, sample: "a", complaint: "first group, app",
			want: `{"channels":["c1"],"headers":{"file":"/var/log/app/stdin"},"body":"a"}` + "\n"},
		"a group by name": {source: groups, sample: "a", args: "--as access",
			want: `{"channels":["c1"],"headers":{"file":"/var/log/web/access","kind":"web"},"body":"a"}` + "\n"},
	} {
		t.Run(name, func(t *testing.T) {
			rig.Try(t, t.TempDir(), sourceConf(c.source), c.sample, strings.Fields(c.args)...).Want(t, c.code, c.want, c.complaint)
		})
	}
}

func TestTryFindsItsSource(t *testing.T) {
	t.Parallel()
	one := sourceConf(avroKeys)
	two := one + "a1.sources = r1 audit\n" + rig.Keys("a1.sources.audit", "type = nonsense\nchannels = c1")
	other := strings.ReplaceAll(one, "a1.", "a2.")
	for name, c := range map[string]struct{ conf, args, complaint string }{
		"the only one":       {one, "", ""},
		"beside a bad one":   {two, "--source r1", ""},
		"in one agent":       {two + strings.ReplaceAll(other, "r1", "r2"), "--source r2", ""},
		"in the named agent": {one + other, "--source r1 -n a2", ""},
		"several sources":    {two, "", "there are several sources (r1, audit); choose one with --source"},
		"mistyped":           {two, "--source audti", `there is no source "audti" among r1, audit; did you mean audit?`},
		"several agents":     {one + other, "--source r1", "choose one with -n"},
		"a bad type":         {two, "--source audit", `unknown type "nonsense"`},
		"no channel":         {one + "a1.sources.r1.channels = c2", "", "a source that does not run cannot be tested"},
		"a bad interceptor":  {one + rig.Keys("a1.sources.r1", "interceptors = i\ninterceptors.i.type = statik"), "", "flume.conf:12: error: a1.sources.r1.interceptors.i.type"},
	} {
		t.Run(name, func(t *testing.T) {
			if got := rig.Try(t, t.TempDir(), c.conf, "a\n", strings.Fields(c.args)...); c.complaint == "" {
				got.Want(t, 0, inC1("a"))
			} else {
				got.Want(t, 1, "", c.complaint)
			}
		})
	}
}

func TestTryNeedsOnlyWhatIsOnTheSourcesPath(t *testing.T) {
	t.Parallel()
	const tls = "ssl = true\nkeystore = /absent.jks\nkeystore-password = ${vault['tls']}\n"
	rest := rig.Keys("a1", `
		configfilters = vault env
		configfilters.vault.type = external
		configfilters.vault.command = /absent
		configfilters.env.type = env
		channels.c1.capacity = ${env:ABSENT}
		sinks.k1.type = hdfs
		sinks.k1.hdfs.path = ${a1.sinks.k1.hdfs.path}
		sinks.k1.hdfs.kerberosKeytab = /absent.keytab
		sinks.k1.hdfs.kerberosPrincipal = ${vault['principal']}${other['x']}`)
	for _, source := range []string{
		tailKeys + "positionFile = /absent/positions", "type = spooldir\nspoolDir = /absent", avroKeys + tls, "type = com.acme.Source",
		"type = kafka\nkafka.topics = t\nkafka.consumer.security.protocol = SASL_SSL\nkafka.consumer.ssl.truststore.location = /absent",
	} {
		got := rig.Try(t, t.TempDir(), sourceConf(source)+rest, "a\n")
		got.Want(t, 0, inC1("a"))
		if strings.Contains(got.Stderr, "sinks") || strings.Contains(got.Stderr, "capacity") {
			t.Errorf("standard error has %s", got.Stderr)
		}
	}
	rig.Try(t, t.TempDir(), sourceConf("type = syslogtcp\nport = 514\n"+tls)+rest, "<13>Dec 25 10:00:00 web1 a\n", "--expect", writeExpect(t, `{"headers":{"host":"web1"}}`)).
		Want(t, 0, "ok: 1 event as expected\n", "warning: a1.sources.r1.keystore-password: config filter vault has no value")

	static := sourceConf(avroKeys+"interceptors = i\ninterceptors.i.type = static") + rest + "a1.sources.r1.interceptors.i.value = "
	rig.Try(t, t.TempDir(), static+"${vault['key']}", "a\n").Want(t, 1, "", "error: a1.sources.r1.interceptors.i.value: config filter vault has no value")
	rig.Try(t, t.TempDir(), static+"in ${env['HOME']}", "a\n").Want(t, 0, `{"channels":["c1"],"headers":{"key":"in [secret]"},"body":"a"}`+"\n")
}

func writeExpect(t *testing.T, text string) string {
	t.Helper()
	return writeFile(t, filepath.Join(t.TempDir(), "expected.jsonl"), text)
}

func TestTryComparesWithItsOwnOutput(t *testing.T) {
	t.Parallel()
	home, conf := t.TempDir(), sourceConf(tailKeys+"interceptors = i\ninterceptors.i.type = expr\ninterceptors.i.keep = int(body[:1]) > 0\ninterceptors.i.onError = drop")
	const sample = "1\n0\nx\n2\xff\n"
	writeFile(t, filepath.Join(home, "sample.log"), sample)
	writeFile(t, filepath.Join(home, "want"), rig.Try(t, home, conf, "", "sample.log").Stdout)
	rig.Try(t, home, conf, sample, "--expect", "want").Want(t, 0, "ok: 4 events as expected\n")
	rig.Try(t, home, conf, "1\n0\nx\n2\xfe\n", "--expect", "want").Want(t, 1,
		"want:4: event 4 differs\n  bodyBase64\n    want \"2\\xff\"\n    got  \"2\\xfe\"\nFAILED: 1 of 4 events not as expected\n")
	rig.Try(t, home, conf, sample, "--expect", "").Want(t, 1, "", "--expect needs the name of a file")
}

func TestTryEndsQuietlyWhenItsReaderDoes(t *testing.T) {
	t.Parallel()
	output, theirs, err := os.Pipe()
	rig.Must(t, err)
	cmd := rig.TryCommand(t, t.TempDir(), sourceConf(tailKeys))
	cmd.Stdin, cmd.Stdout = strings.NewReader(strings.Repeat("a\n", 100000)), theirs
	p := rig.Spawn(t, cmd)
	rig.Must(t, theirs.Close())
	first, _ := bufio.NewReader(output).ReadString('\n')
	rig.Must(t, output.Close())
	if code := p.Wait(); first != inC1("a") || code != 0 || p.Log() != "" {
		t.Errorf("read %q, and then it exited with %d: %s", first, code, p.Log())
	}
}

// The agent that runs has the ports and the locks, so a test that wanted them would fail.
func TestTryClaimsNothingAndWritesNothing(t *testing.T) {
	t.Parallel()
	for _, source := range []string{
		"type = TAILDIR\nfilegroups = g\nfilegroups.g = sample", "type = spooldir\nspoolDir = .\nincludePattern = none",
		rig.Listen("netcat", rig.FreePort(t)), rig.Listen("netcatudp", rig.FreePort(t)), rig.Listen("http", rig.FreePort(t)),
		"type = exec\ncommand = touch ran",
	} {
		home, conf := t.TempDir(), rig.Flow(source, "type = file", rig.FileRoll("out"))
		writeFile(t, filepath.Join(home, "sample"), "a\n")
		cmd := rig.TryCommand(t, home, conf, "sample")
		cmd.Env = append(cmd.Env, "TMPDIR="+home)
		code := rig.Spawn(t, cmd).Wait()
		if left, _ := filepath.Glob(filepath.Join(home, "*")); code != 0 || !slices.Equal(left, []string{rig.ConfPath(home), filepath.Join(home, "sample")}) {
			t.Errorf("exit code %d and the files %q after\n%s", code, left, source)
		}
		agent := rig.Start(t, home, conf)
		rig.Try(t, home, conf, "a\n").Want(t, 0, inC1("a"))
		agent.Stop()
	}
}
