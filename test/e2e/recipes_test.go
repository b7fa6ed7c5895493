package e2e

import (
	"io"
	"net"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"flume-agent/test/rig"
)

// TestInterceptorRecipes runs each recipe of the manual on the bodies in its table.
func TestInterceptorRecipes(t *testing.T) {
	eachRecipe(t, recipesOf(t, "migrating.md"), "###", runInterceptorRecipe)
}

func runInterceptorRecipe(t *testing.T, recipe string) {
	keys := codeBlock(t, recipe, "properties")
	rows := regexp.MustCompile("(?m)^\\| `(.*)` \\| (?:`(.*)`|dropped) \\|$").FindAllStringSubmatch(recipe, -1)
	if len(rows) == 0 || len(rows) != strings.Count(recipe, "\n| `") {
		t.Fatal("a recipe needs a table of bodies and headers")
	}
	var input, want strings.Builder
	for _, row := range rows {
		input.WriteString(row[1] + "\n")
		if row[2] != "" {
			want.WriteString(row[2] + " " + row[1] + "\n")
		}
	}

	home, port := t.TempDir(), rig.FreePort(t)
	out := filepath.Join(home, "out")
	conf := rig.Flow(rig.Listen("netcat", port), "type = memory", rig.FileRoll(out)+"sink.serializer = header_and_text") + keys
	agent := rig.Start(t, home, conf)
	if output, code := rig.Run(t, home, "check", "--strict", "-f", rig.ConfPath(home)); code != 0 {
		t.Errorf("check says:\n%s", output)
	}
	conn, err := net.Dial("tcp", rig.Address(port))
	rig.Must(t, err)
	defer conn.Close()
	_, err = io.WriteString(conn, input.String())
	rig.Must(t, err)
	_, err = io.ReadFull(conn, make([]byte, len(rows)*len("OK\n")))
	rig.Must(t, err)
	agent.Stop()
	if got := rig.Written(out); got != want.String() {
		t.Errorf("got\n%swant\n%s", got, &want)
	}
}
