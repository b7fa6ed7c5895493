package jvm

import (
	"cmp"
	"context"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"go.uber.org/zap"

	"flume-agent/flume"
)

// defaultHeap applies unless the JVM's options size the heap.
const defaultHeap = "-Xmx256m"

// Settings is what the command line says of the JVM.
type Settings struct {
	// Classpath and PluginsPath are lists with colons, one for each use of the flag.
	Classpath, PluginsPath []string
	ConfFolder             string
	// Options is the -X and -D flags, as Java takes them.
	Options []string
	System  flume.System
	// CheckOnly leaves out the options that would collide with a running agent's JVM.
	CheckOnly bool
}

// command is how to start a JVM.
type command struct {
	executable             string
	options                []string
	classpath, libraryPath []string
	env                    environment
}

func (c command) java(hostJar string) *exec.Cmd {
	classpath := strings.Join(append([]string{hostJar}, c.classpath...), ":")
	cmd := exec.Command(c.executable, slices.Concat(c.options, []string{"-cp", classpath, "flumeagent.Host"})...)
	cmd.Env = c.env
	return cmd
}

// places says where classes are looked for, briefly.
func (c command) places() string {
	const shown = 8
	switch n := len(c.classpath); {
	case n == 0:
		return "the classpath, which is empty"
	case n > shown:
		return fmt.Sprintf("the classpath (%s and %d more)", strings.Join(c.classpath[:shown], ", "), n-shown)
	default:
		return "the classpath (" + strings.Join(c.classpath, ", ") + ")"
	}
}

// command finds Java and the jars, in the order of flume-ng.
func (s Settings) command(ctx context.Context, log *zap.Logger) (c command, err error) {
	c.env, err = s.environment(ctx)
	if err != nil {
		return c, err
	}
	c.executable, err = findJava(c.env)
	if err != nil {
		return c, err
	}
	home, pluginFolders := s.flumeHome(c.env), splitLists(s.PluginsPath...)
	if home != "" {
		c.classpath = []string{filepath.Join(home, "lib/*")}
		if pluginFolders == nil {
			pluginFolders = []string{filepath.Join(home, "plugins.d")}
		}
	}
	c.classpath = slices.Concat(c.classpath, splitLists(s.Classpath...), splitLists(c.env.get("FLUME_CLASSPATH")),
		pluginParts(pluginFolders, "lib", "*"), pluginParts(pluginFolders, "libext", "*"))
	c.libraryPath = append(splitLists(c.env.get("FLUME_JAVA_LIBRARY_PATH")), pluginParts(pluginFolders, "native", "")...)
	c.addInstalled(ctx, log)
	if s.ConfFolder != "" {
		c.classpath = slices.Insert(c.classpath, 0, s.ConfFolder)
	}
	c.options = s.options(c.env)
	if c.libraryPath != nil {
		c.options = slices.Insert(c.options, 0, "-Djava.library.path="+strings.Join(c.libraryPath, ":"))
		c.env = append(c.env, "LD_LIBRARY_PATH="+strings.Join(append(splitLists(c.env.get("LD_LIBRARY_PATH")), c.libraryPath...), ":"))
	}
	return c, nil
}

func splitLists(lists ...string) []string {
	return slices.Collect(strings.FieldsFuncSeq(strings.Join(lists, ":"), func(r rune) bool { return r == ':' }))
}

// flumeHome is $FLUME_HOME, or else the folder above the binary or the conf folder, if that has Flume's jars.
func (s Settings) flumeHome(env environment) string {
	if home := env.get("FLUME_HOME"); home != "" {
		return home
	}
	binary, _ := os.Executable() // Without it there is one place less to look.
	for _, inside := range []string{filepath.Dir(binary), s.ConfFolder} {
		home := filepath.Join(inside, "..")
		if jars, _ := fs.Glob(os.DirFS(home), "lib/flume-ng-core*.jar"); inside != "" && jars != nil {
			return home
		}
	}
	return ""
}

// pluginParts returns FOLDER/PLUGIN/part/suffix for each plugin that has the part.
func pluginParts(folders []string, part, suffix string) (paths []string) {
	for _, folder := range folders {
		found, _ := fs.Glob(os.DirFS(folder), "*/"+part) // The pattern is valid.
		for _, path := range found {
			paths = append(paths, filepath.Join(folder, path, suffix))
		}
	}
	return paths
}

func findJava(env environment) (string, error) {
	if home := env.get("JAVA_HOME"); home != "" {
		java, err := exec.LookPath(filepath.Join(home, "bin/java"))
		if err != nil {
			return "", fmt.Errorf("a JVM is needed, and JAVA_HOME is %s, which has no bin/java that can be run; set JAVA_HOME to Java 8 or later", home)
		}
		return java, nil
	}
	if java := env.find("java", ""); java != "" {
		return java, nil
	}
	return "", fmt.Errorf("a JVM is needed, and there is no java in PATH (%s); install Java 8 or later, "+
		"or set JAVA_HOME in the environment or in the flume-env.sh of the --conf folder", env.get("PATH"))
}

// addInstalled adds the libraries of Hadoop, HBase and Hive.
func (c *command) addInstalled(ctx context.Context, log *zap.Logger) {
	for _, tool := range []struct{ name, home string }{
		{"hadoop", cmp.Or(c.env.get("HADOOP_HOME"), c.env.get("HADOOP_PREFIX"))}, {"hbase", c.env.get("HBASE_HOME")},
	} {
		if program := c.env.find(tool.name, tool.home); program != "" {
			if err := c.ask(ctx, program, strings.ToUpper(tool.name)+"_CLASSPATH"); err != nil {
				log.Warn("cannot find the libraries of an installed program", zap.String("program", program), zap.Error(err))
			}
		}
	}
	for _, place := range []struct{ variable, folder, suffix string }{
		{"HBASE_HOME", "conf", ""}, {"HIVE_HOME", "lib", "*"}, {"HCAT_HOME", "share/hcatalog", "*"},
	} {
		home := c.env.get(place.variable)
		if _, err := os.Stat(filepath.Join(home, place.folder)); home != "" && err == nil {
			c.classpath = append(c.classpath, filepath.Join(home, place.folder, place.suffix))
		}
	}
}

// ask has hadoop or hbase say where its jars and native libraries are. It takes further jars from variable.
func (c *command) ask(ctx context.Context, program, variable string) error {
	const property = "java.library.path"
	jars, err := c.env.output(ctx, program, "classpath")
	if err != nil {
		return err
	}
	withFlume := append(slices.Clip(c.env), variable+"="+strings.Join(c.classpath, ":"))
	c.classpath = append(c.classpath, splitLists(strings.Fields(jars)...)...)
	properties, err := withFlume.output(ctx, program, "org.apache.flume.tools.GetJavaProperty", property)
	for line := range strings.Lines(properties) {
		if folders, ok := strings.CutPrefix(strings.TrimSpace(line), property+"="); ok {
			c.libraryPath = append(c.libraryPath, splitLists(folders)...)
		}
	}
	return err
}

// options puts ours first, since Java takes the last of two.
func (s Settings) options(env environment) []string {
	given := slices.Concat(strings.Fields(env.get("JAVA_OPTS")), strings.Fields(env.get("FLUME_JAVA_OPTS")), s.Options)
	if s.CheckOnly {
		given = slices.DeleteFunc(given, hasPrefix("-Dcom.sun.management.", "-agentlib", "-agentpath", "-javaagent", "-Xrunjdwp", "-Xlog", "-Xms"))
	}
	all := slices.Concat(given, strings.Fields(env.get("JAVA_TOOL_OPTIONS")), strings.Fields(env.get("JDK_JAVA_OPTIONS")))
	ours := []string{"-Djava.io.tmpdir=" + os.TempDir()}
	if home, err := s.System.Home(); err == nil {
		ours = append(ours, "-Duser.home="+home)
	}
	if slices.ContainsFunc(all, hasPrefix("-Xmx", "-Xms", "-XX:MaxHeapSize", "-XX:MaxRAM", "-XX:InitialRAM")) {
		return append(ours, given...)
	}
	ours = append(ours, defaultHeap)
	// In so small a heap, the simplest collector is the quickest.
	if !slices.ContainsFunc(all, func(o string) bool { return strings.HasPrefix(o, "-XX:+Use") && strings.HasSuffix(o, "GC") }) {
		ours = append(ours, "-XX:+UseSerialGC")
	}
	return append(ours, given...)
}

func hasPrefix(prefixes ...string) func(string) bool {
	return func(s string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(s, prefix) })
	}
}
