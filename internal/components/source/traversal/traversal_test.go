package traversal

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"go.uber.org/goleak"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/config"
	"flume-agent/internal/testing/expect"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestFilesBecomeEvents(t *testing.T) {
	root := t.TempDir()
	file := filepath.Join(root, "a.html")
	if err := os.WriteFile(file, []byte("hello"), 0o600); err != nil {
		t.Fatal(err)
	}
	if err := os.Chtimes(file, time.Time{}, time.UnixMilli(1700000000123)); err != nil {
		t.Fatal(err)
	}
	rig := flumetest.NewRig(t, "connector = FileSystem\npollDelay = 5\nconnector.root = "+root)
	var out flumetest.Output
	flumetest.Run(t, flumetest.Open(t, rig, Spec), &out)
	out.Await(t, 1)
	if err := os.Remove(file); err != nil {
		t.Fatal(err)
	}
	expect.Equal(t, flumetest.Texts(out.Await(t, 2)),
		"{action=add, docid=a.html, mimetype=text/html, timestamp=1700000000123, url=file://"+file+"} hello",
		"{action=delete, docid=a.html, url=file://"+file+"} ")
}

func TestMistakesAreNamed(t *testing.T) {
	const folder, query = "connector = filesystem\nconnector.root = /srv\n", "connector = sql\nconnector.query = SELECT 1\nconnector.orderBy = id\n"
	for keys, want := range map[string]string{
		"connector = ldap":                      "not one of filesystem, sql",
		"connector = filesystem":                "x.connector.root: is required",
		"connector = sql":                       "x.connector.orderBy: is required",
		folder + "connector.query = SELECT 1":   "belongs to connector = sql",
		folder + "connector.inclde = *.md":      "did you mean x.connector.include?",
		folder + "connector.baseUrl = share":    "is not a URL",
		folder + "schedule = 9:00-17:00":        "not a range of whole hours",
		folder + "excludeMimeTypes = a/b, png":  `"png" is not a type`,
		query + "connector.orderBy = time DESC": "always read in rising order",

		query + "connector.driver = postgres\nconnector.dsn = postgres://u:hunter2%@127.0.0.1:x/db": "is not of the form postgres://",
		query + "connector.driver = mysql\nconnector.dsn = mysql://u:hunter2@127.0.0.1/db":          "is not of the form user:password@tcp",
	} {
		if got := flumetest.Diagnose(flumetest.NewRig(t, keys), Spec); !strings.Contains(got, want) || strings.Contains(got, "hunter2") {
			t.Errorf("%s\ngave %s\nwant %s", keys, got, want)
		}
	}
}

func TestStateDirs(t *testing.T) {
	documents := []config.Document{{Name: "a.conf", Text: []byte(`a1.sources = docs rows log
a1.sources.docs.type = traversal
a1.sources.rows.type = TRAVERSAL
a1.sources.rows.stateDir = /var/lib/rows
a1.sources.log.type = seq
`)}}
	system := flume.System{"user.home": "/home/flume"}
	dirs, err := StateDirs(documents, "", system, nil)
	if err != nil {
		t.Fatal(err)
	}
	expect.Equal(t, dirs, "/home/flume/.flume/traversal/a1/docs", "/var/lib/rows")
	if err := Reset(new(strings.Builder), dirs); err == nil {
		t.Error("reset two sources at once")
	}
	if _, err := StateDirs(documents, "", system, []string{"log"}); err == nil || !strings.Contains(err.Error(), "it has docs, rows") {
		t.Errorf("got %v", err)
	}
}
