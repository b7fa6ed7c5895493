package cli

import (
	"flag"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"flume-agent/cli/internal/reference"
)

var update = flag.Bool("update", false, "rewrite docs/reference")

func TestFlumeArgsAreTranslated(t *testing.T) {
	for args, want := range map[string]string{
		"agent -name a1 -conf-file=x -no-reload-conf":       "agent --name a1 --conf-file=x --no-reload-conf",
		"agent -user u -pwd -name -n a1":                    "agent --conf-user u --conf-password -name -n a1",
		"agent -Dname=x -Xmx1g -javaagent:jmx.jar=80:a.yml": "agent -Dname=x -Xmx1g -Xjavaagent:jmx.jar=80:a.yml",
		"agent -f -name -conf dir -":                        "agent -f -name --conf dir -",
		"nonsense -name":                                    "nonsense -name",
		"":                                                  "",
	} {
		if got := strings.Join(translateFlumeArgs(newRootCommand(nil, nil), strings.Fields(args)), " "); got != want {
			t.Errorf("%q gives %q", args, got)
		}
	}
}

func TestReferenceIsCurrent(t *testing.T) {
	for name, want := range reference.Of(builtInTypes(nil)).Pages() {
		path := filepath.Join("../docs/reference", name)
		if *update {
			if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
				t.Fatal(err)
			}
		}
		if got, _ := os.ReadFile(path); string(got) != want {
			t.Errorf("docs/reference/%s is out of date; run make docs", name)
		}
	}
}
