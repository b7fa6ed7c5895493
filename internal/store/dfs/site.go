package dfs

import (
	"cmp"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"

	"github.com/colinmarc/hdfs/v2/hadoopconf"

	"flume-agent/flume"
	"flume-agent/internal/net/tlsconf"
)

// site is Hadoop's settings.
type site struct {
	dir    string
	values hadoopconf.HadoopConf
	// skipped is why files that should be included were not.
	skipped []error
}

// loadSite reads the site files from the agent's --conf folder, which is
// first on Flume's classpath, or else from where Hadoop's own commands look.
func loadSite(system flume.System) (site, error) {
	dirs := []string{system["flume.conf.dir"], os.Getenv("HADOOP_CONF_DIR")}
	if home := os.Getenv("HADOOP_HOME"); home != "" {
		dirs = append(dirs, filepath.Join(home, "etc/hadoop"), filepath.Join(home, "conf"))
	}
	for _, dir := range append(dirs, "/etc/hadoop/conf") {
		if dir == "" {
			continue
		}
		r := siteReader{dir: dir}
		found, err := r.read("core-site.xml", "hdfs-site.xml", "mapred-site.xml")
		if err != nil {
			return site{}, fmt.Errorf("cannot read Hadoop's settings: %w", err)
		}
		if found {
			substitute(r.values, system)
			return site{dir, r.values, r.skipped}, nil
		}
	}
	return site{}, nil
}

// truststore returns what Hadoop's HTTPS clients trust. Without a path, that is the system's authorities.
func (s site) truststore(system flume.System) (tlsconf.Store, error) {
	r := siteReader{dir: s.dir}
	if s.dir != "" {
		if _, err := r.read(cmp.Or(s.values["hadoop.ssl.client.conf"], "ssl-client.xml")); err != nil {
			return tlsconf.Store{}, err
		}
	}
	substitute(r.values, system)
	if path := r.values["ssl.client.truststore.location"]; path != "" {
		return tlsconf.Store{Path: path, Password: r.values["ssl.client.truststore.password"]}, nil
	}
	return tlsconf.GlobalTruststore(system), nil
}

// substitute resolves ${name} and ${env.NAME} as Hadoop does, leaving unknown ones as written.
func substitute(site hadoopconf.HadoopConf, system flume.System) {
	const deepest, longest = 8, 64 << 10
	reference := regexp.MustCompile(`\$\{[^}$ ]+\}`)
	resolve := func(written string) string {
		name := written[2 : len(written)-1]
		if variable, ok := strings.CutPrefix(name, "env."); ok {
			variable, fallback, _ := strings.Cut(variable, ":-")
			return cmp.Or(os.Getenv(variable), fallback, written)
		}
		return cmp.Or(system[name], site[name], written)
	}
	for range deepest {
		for name, value := range site {
			if resolved := reference.ReplaceAllStringFunc(value, resolve); len(resolved) < longest {
				site[name] = resolved
			}
		}
	}
}

// namenodes returns the addresses behind a nameservice, host, or host:port.
func namenodes(site hadoopconf.HadoopConf, authority string) []string {
	name := strings.TrimSuffix(authority, ":"+defaultPort)
	if addresses := site.NamenodesForNameservice(name); addresses != nil {
		return addresses
	}
	if _, _, err := net.SplitHostPort(authority); err != nil {
		authority += ":" + defaultPort
	}
	return []string{authority}
}

const defaultPort = "8020"

// fileSettings is how new files are made. A zero stands for the namenode's default.
type fileSettings struct {
	replication int
	blockSize   int64
	umask       fs.FileMode
}

func readFileSettings(site hadoopconf.HadoopConf) (s fileSettings, err error) {
	bad := func(key string) error {
		return fmt.Errorf("cannot use %s = %q from Hadoop's settings", key, site[key])
	}
	s.replication, err = strconv.Atoi(cmp.Or(site["dfs.replication"], "0"))
	if err != nil {
		return s, bad("dfs.replication")
	}
	size, shift := strings.ToLower(cmp.Or(site["dfs.blocksize"], site["dfs.block.size"], "0")), 0
	if unit := strings.IndexByte("kmgt", size[len(size)-1]); unit >= 0 {
		size, shift = size[:len(size)-1], 10*(unit+1)
	}
	s.blockSize, err = strconv.ParseInt(size, 10, 64)
	if err != nil {
		return s, bad("dfs.blocksize")
	}
	s.blockSize <<= shift
	umask, ok := parseUmask(cmp.Or(site["fs.permissions.umask-mode"], "022"))
	if !ok {
		return s, fmt.Errorf("%w; write it as 027 or u=rwx,g=rx,o=", bad("fs.permissions.umask-mode"))
	}
	s.umask = umask
	return s, nil
}

// parseUmask reads the octal form, and the symbolic one, which names the rights that are kept.
func parseUmask(text string) (umask fs.FileMode, ok bool) {
	if octal, err := strconv.ParseUint(text, 8, 9); err == nil {
		return fs.FileMode(octal), true
	}
	masks := map[rune]fs.FileMode{'u': 0o700, 'g': 0o070, 'o': 0o007, 'a': 0o777, 'r': 0o444, 'w': 0o222, 'x': 0o111}
	bits := func(letters string) (mode fs.FileMode) {
		for _, letter := range letters {
			mode |= masks[letter]
		}
		return mode
	}
	form := regexp.MustCompile(`^\s*([ugoa]*)([-+=])([rwx]*)\s*$`)
	umask = fs.ModePerm
	for clause := range strings.SplitSeq(text, ",") {
		parts := form.FindStringSubmatch(clause)
		if parts == nil {
			return 0, false
		}
		// As in Hadoop, a class's last clause replaces its earlier ones.
		whom := bits(cmp.Or(parts[1], "a"))
		umask |= whom
		if parts[2] != "-" {
			umask &^= whom & bits(parts[3])
		}
	}
	return umask, true
}
