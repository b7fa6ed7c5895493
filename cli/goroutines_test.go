package cli

import (
	"go/ast"
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"testing"
)

// unguarded returns the ways in which a file starts a goroutine, or recovers a panic, without package routine.
func unguarded(t *testing.T, name string, source []byte) (ways []string) {
	t.Helper()
	file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	var hasWaitGroup, callsGo bool
	for n := range ast.Preorder(file) {
		switch n := n.(type) {
		case *ast.GoStmt:
			ways = append(ways, "go")
		case *ast.ImportSpec:
			if strings.HasSuffix(n.Path.Value, `/errgroup"`) {
				ways = append(ways, "errgroup")
			}
		case *ast.CallExpr:
			if f, ok := n.Fun.(*ast.Ident); ok && f.Name == "recover" {
				ways = append(ways, "recover")
			}
		case *ast.SelectorExpr:
			hasWaitGroup = hasWaitGroup || n.Sel.Name == "WaitGroup"
			callsGo = callsGo || n.Sel.Name == "Go"
		}
	}
	if hasWaitGroup && callsGo {
		ways = append(ways, "WaitGroup.Go")
	}
	return ways
}

func TestOnlyRoutineStartsGoroutinesAndRecovers(t *testing.T) {
	const sample = `package p; import "golang.org/x/sync/errgroup"; func f(g *sync.WaitGroup) { go f(g); recover(); g.Go(nil) }`
	if got := unguarded(t, "sample.go", []byte(sample)); !slices.Equal(got, []string{"errgroup", "go", "recover", "WaitGroup.Go"}) {
		t.Fatalf("the check finds only %v", got)
	}
	root := os.DirFS("..")
	for _, top := range []string{"cmd", "cli", "flume", "internal"} {
		err := fs.WalkDir(root, top, func(name string, _ fs.DirEntry, err error) error {
			folder := path.Dir(name)
			exempt := folder == "internal/routine" || servesTests(folder) || strings.HasSuffix(name, "_test.go")
			if err != nil || exempt || path.Ext(name) != ".go" {
				return err
			}
			source, err := fs.ReadFile(root, name)
			if err != nil {
				return err
			}
			for _, way := range unguarded(t, name, source) {
				t.Errorf("%s uses %s; use internal/routine, so that a panic costs one component", name, way)
			}
			return nil
		})
		if err != nil {
			t.Fatal(err)
		}
	}
}
