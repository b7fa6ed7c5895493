package configfilter

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"flume-agent/flume/flumetest"
	"flume-agent/internal/testing/expect"
)

func TestExternal(t *testing.T) {
	for _, c := range []struct{ script, keys, want string }{
		{`printf '%s of %s\r\nsecond line\n' "$2" "$1"`, "", "key of vault <nil>"},
		{`printf 'caf\351'`, "charset = ISO-8859-1", "café <nil>"},
		{"echo hunter2; echo hunter2 >&2; exit 3", "", " sh: exit status 3"},
		{"true", "", " sh printed nothing"},
		{"exec sleep 60", "timeout = 1", " sh did not end within 1ms"},
	} {
		script := filepath.Join(t.TempDir(), "secret.sh")
		if err := os.WriteFile(script, []byte(c.script), 0o600); err != nil {
			t.Fatal(err)
		}
		value, err := flumetest.Build(t, flumetest.NewRig(t, "command = sh "+script+" vault\n"+c.keys), External).Lookup(t.Context(), "key")
		expect.Equal(t, []string{fmt.Sprint(value, " ", err)}, c.want)
	}
}
