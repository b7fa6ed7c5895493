//go:build interop

package flume_test

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"

	"flume-agent/internal/net/tlsconf/tlstest"
	"flume-agent/test/rig"
)

// TestTheJDKGivesTheSameVerdicts checks the table to which the unit tests hold the agent.
func TestTheJDKGivesTheSameVerdicts(t *testing.T) {
	t.Parallel()
	peers := tlstest.Peers(t)
	names := slices.Sorted(maps.Keys(peers))
	args := []string{"testdata/TlsJudge.java"}
	for _, name := range names {
		peer, port := peers[name], rig.FreePort(t)
		collect(t, hop{kind: "avro", source: "ssl = true\n" + peer.KeystoreKeys()}, port)
		args = append(args, peer.Trusted.Truststore(), peer.Keystore(), peer.Host, strconv.Itoa(port))
	}
	java := rig.Spawn(t, rig.Java(".", args...))
	code := java.Wait()
	verdicts := strings.Fields(java.Log())
	if code != 0 || len(verdicts) != len(names) {
		t.Fatalf("Java exited with %d", code)
	}
	for i, name := range names {
		if want := fmt.Sprintf("%t,%t", peers[name].AsServer, peers[name].AsClient); verdicts[i] != want {
			t.Errorf("%s: as a server and a client, the JDK says %s and the table %s", name, verdicts[i], want)
		}
	}
}
