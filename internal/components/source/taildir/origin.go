package taildir

import (
	"path/filepath"
	"slices"
	"strings"

	"flume-agent/flume"
	"flume-agent/internal/format/container"
)

// origin is what the names of a container's file say.
type origin struct {
	names names
	group *group
	// log is the real path that the container writes to, of which the file may be a rotation.
	log     string
	headers flume.Headers
}

func (t *tailer) originOf(f *file) *origin {
	o := &f.origin
	if o.group == f.group && o.names == f.names {
		return o
	}
	var own flume.Headers
	name, ok := container.NameOf(f.path)
	if !ok {
		name, ok = container.NameOf(f.target)
	}
	if ok {
		own = flume.Headers{{Key: podHeader, Value: name.Pod}, {Key: namespaceHeader, Value: name.Namespace}, {Key: containerHeader, Value: name.Container}}
	}
	configured := slices.DeleteFunc(slices.Clone(f.headers), func(h flume.Header) bool {
		_, isOwn := own.Get(h.Key)
		return isOwn || h.Key == timestampHeader || h.Key == streamHeader
	})
	*o = origin{f.names, f.group, logOf(f.realPath()), append(configured, own...)}
	return o
}

// isDraft reports whether path is where kubelet writes a compressed rotation before it gives that its name.
func (t *tailer) isDraft(path string) bool {
	rotation, ok := strings.CutSuffix(path, ".tmp")
	return ok && t.Format == containerFormat && logOf(rotation) != rotation
}

// logOf returns path without what rotation has added after ".log".
func logOf(path string) string {
	const extension = ".log"
	folder, name := filepath.Split(path)
	if i := strings.LastIndex(name, extension); i >= 0 && rotationSuffix.MatchString(name[i+len(extension):]) {
		return folder + name[:i+len(extension)]
	}
	return path
}
