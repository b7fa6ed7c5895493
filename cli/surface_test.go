package cli_test

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const surfaceFile = "testdata/api.txt"

var publicPackages = []string{"flume-agent/flume", "flume-agent/flume/flumetest", "flume-agent/cli"}

// surface lists what a package exports, a line for each name, field and method.
func surface(pkg *types.Package) (lines []string) {
	add := func(format string, args ...any) { lines = append(lines, pkg.Name()+": "+fmt.Sprintf(format, args...)) }
	qualifier := func(other *types.Package) string {
		if other == pkg {
			return ""
		}
		return other.Path()
	}
	for _, name := range pkg.Scope().Names() {
		object := pkg.Scope().Lookup(name)
		if !object.Exported() {
			continue
		}
		if constant, ok := object.(*types.Const); ok {
			add("%s = %s", types.ObjectString(object, qualifier), constant.Val())
			continue
		}
		named, ok := object.Type().(*types.Named)
		if _, isType := object.(*types.TypeName); !isType || !ok {
			add("%s", types.ObjectString(object, qualifier))
			continue
		}
		self := types.TypeString(named, qualifier)
		switch underlying := named.Underlying().(type) {
		case *types.Struct:
			add("type %s struct", self)
			for field := range underlying.Fields() {
				if field.Exported() {
					add("field %s.%s %s", name, field.Name(), types.TypeString(field.Type(), qualifier))
				}
			}
		case *types.Interface:
			add("type %s interface", self)
		default:
			add("type %s %s", self, types.TypeString(underlying, qualifier))
		}
		methods := types.NewMethodSet(types.NewPointer(named))
		if types.IsInterface(named) {
			methods = types.NewMethodSet(named)
		}
		for method := range methods.Methods() {
			if method.Obj().Exported() {
				add("method %s.%s%s", name, method.Obj().Name(), strings.TrimPrefix(types.TypeString(method.Type(), qualifier), "func"))
			}
		}
	}
	return lines
}

func publicSurface(t *testing.T) (lines []string) {
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		// These are the settings of the release build, whose compiled packages are then shared.
		list := exec.CommandContext(t.Context(), "go", "list", "-trimpath", "-export", "-f", "{{.Export}}", path)
		list.Env = append(os.Environ(), "CGO_ENABLED=0")
		file, err := list.Output()
		if err != nil {
			return nil, err
		}
		return os.Open(strings.TrimSpace(string(file)))
	})
	for _, path := range publicPackages {
		pkg, err := compiled.Import(path)
		if err != nil {
			t.Fatal(err)
		}
		lines = append(lines, surface(pkg)...)
	}
	return lines
}

func TestPublicSurfaceIsCurrent(t *testing.T) {
	lines := publicSurface(t)
	for _, line := range lines {
		if strings.Contains(line, "/internal/") {
			t.Errorf("another module cannot name a type in %s", line)
		}
	}
	if os.Getenv("UPDATE_API") != "" {
		if err := os.WriteFile(surfaceFile, []byte(strings.Join(lines, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	text, err := os.ReadFile(surfaceFile)
	if err != nil {
		t.Fatal(err)
	}
	listed := strings.Split(strings.TrimSpace(string(text)), "\n")
	for _, line := range listed {
		if !slices.Contains(lines, line) {
			t.Errorf("gone, which breaks other modules: %s", line)
		}
	}
	for _, line := range lines {
		if !slices.Contains(listed, line) {
			t.Errorf("new, and for good once it is released: %s", line)
		}
	}
	if t.Failed() {
		t.Logf("if that is meant, run make api, which rewrites cli/%s", surfaceFile)
	}
}
