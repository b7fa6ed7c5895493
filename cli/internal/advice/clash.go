package advice

import (
	"path/filepath"
	"slices"
	"strings"

	"flume-agent/internal/agent"
	"flume-agent/internal/components/channel/file"
	"flume-agent/internal/components/channel/spillable"
	"flume-agent/internal/components/source/avro"
	"flume-agent/internal/components/source/http"
	"flume-agent/internal/components/source/netcat"
	"flume-agent/internal/components/source/syslog"
	"flume-agent/internal/components/source/taildir"
	"flume-agent/internal/components/source/thrift"
	"flume-agent/internal/config"
)

// claim is a path that a component locks, or a TCP port that it listens on.
type claim struct {
	owner config.Section
	key   string
	// what names the path or port in a message.
	what string
	// host is "" for a path, and for a port on every address.
	host string
}

// checkClashes reports what two components both need to themselves, which would end the start.
func checkClashes(outline agent.Outline) {
	var claims []claim
	for _, keys := range slices.Concat(outline.Channels, outline.Sources) {
		own := slices.Concat(pathClaims(keys), portClaims(keys))
		for _, c := range own {
			if i := slices.IndexFunc(claims, c.clashes); i >= 0 {
				keys.Errorf(c.key, "%s is in use by %s too, and each needs its own", c.what, claims[i].owner.FullKey(""))
			}
		}
		claims = append(claims, own...)
	}
}

func (c claim) clashes(other claim) bool {
	return c.what == other.what && (c.host == other.host || c.host == "" || other.host == "")
}

func pathClaims(keys config.Section) (claims []claim) {
	s := settingsOf(keys)
	add := func(key, path string) {
		what := "the default " + key
		if s.Has(key) {
			what = filepath.Clean(strings.TrimSpace(path))
		}
		claims = append(claims, claim{owner: keys, key: key, what: what})
	}
	switch {
	case s.is(taildir.Spec.Info):
		add("positionFile", s.text("positionFile"))
	case s.is(file.Spec.Info), s.is(spillable.Spec.Info) && s.get("overflowCapacity") != "0":
		add("checkpointDir", s.text("checkpointDir"))
		for dir := range strings.SplitSeq(s.text("dataDirs"), ",") {
			if strings.TrimSpace(dir) != "" || !s.Has("dataDirs") {
				add("dataDirs", dir)
			}
		}
	}
	return claims
}

func portClaims(keys config.Section) (claims []claim) {
	s := settingsOf(keys)
	hostKey, portKey := "host", "port"
	switch {
	case s.is(avro.Spec.Info, thrift.Spec.Info, http.Info, netcat.Spec.Info):
		hostKey = "bind"
	case s.is(syslog.MultiportSpec.Info):
		portKey = "ports"
	case !s.is(syslog.TCPSpec.Info):
		return nil
	}
	host := s.get(hostKey)
	if host == "0.0.0.0" {
		host = ""
	}
	for port := range strings.FieldsSeq(s.get(portKey)) {
		if port != "0" {
			claims = append(claims, claim{keys, portKey, "port " + port, host})
		}
	}
	return claims
}
