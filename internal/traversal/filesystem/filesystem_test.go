package filesystem

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"flume-agent/flume/flumetest"
	"flume-agent/internal/testing/expect"
	"flume-agent/internal/traversal"
	"flume-agent/internal/traversal/traversaltest"
)

type tree struct {
	*traversaltest.Driver
	t    testing.TB
	root string
}

func newTree(t testing.TB, keys string, files ...string) *tree {
	t.Helper()
	tr := &tree{t: t, root: filepath.Join(t.TempDir(), "share")}
	tr.must(os.Mkdir(tr.root, 0o750))
	tr.Driver = traversaltest.New(t, tr.repository(keys), 2)
	for _, name := range files {
		tr.write(name, name)
	}
	return tr
}

func (tr *tree) repository(keys string) *Repository {
	rig := flumetest.NewRig(tr.t, "root = "+tr.root+"\n"+keys)
	var options Options
	rig.Config.Decode(&options)
	repository := New(options, tr.path("state"), rig.Config)
	tr.must(rig.Err())
	return repository
}

func (tr *tree) reconfigure(keys string) {
	tr.Repository = tr.repository(keys)
	tr.Restart()
}

func (tr *tree) must(err error) {
	tr.t.Helper()
	if err != nil {
		tr.t.Fatal(err)
	}
}

func (tr *tree) path(name string) string { return filepath.Join(tr.root, name) }

func (tr *tree) write(name, content string) {
	tr.must(os.MkdirAll(filepath.Dir(tr.path(name)), 0o750))
	tr.must(os.WriteFile(tr.path(name), []byte(content), 0o600))
}

func (tr *tree) want(ids ...string) {
	tr.t.Helper()
	expect.Equal(tr.t, slices.Sorted(slices.Values(traversaltest.IDs(tr.CatchUp()))), ids...)
}

func (tr *tree) wantError(text string) {
	tr.t.Helper()
	if documents, err := tr.TryCatchUp(); len(documents) > 0 || err == nil || !strings.Contains(err.Error(), text) {
		tr.t.Fatalf("got %v and %v, want only an error with %q", traversaltest.IDs(documents), err, text)
	}
}

func TestDocument(t *testing.T) {
	tr := newTree(t, "baseUrl = https://files.example.com/share/", "sub/a b#北.html")
	tr.write("unnamed", "%PDF-1.7")
	modified := time.Unix(1700000000, 0)
	tr.must(os.Chtimes(tr.path("sub/a b#北.html"), modified, modified))
	got := tr.CatchUp()
	expect.Equal(t, []string{got[0].MIMEType, got[1].ID, string(got[1].Body), got[1].URL, got[1].MIMEType, got[1].Modified.String()},
		"application/pdf", "sub/a b#北.html", "sub/a b#北.html", "https://files.example.com/share/sub/a%20b%23%E5%8C%97.html", "text/html", modified.String())
}

func TestChangesAreFoundWhateverTheirTimes(t *testing.T) {
	tr := newTree(t, "", "a", "b", "d/c", "d/e/f", "caf\xe9")
	tr.want("a", "b", "caf\xe9", "d/c", "d/e/f")
	tr.want()
	tr.Restart()

	before, err := os.Stat(tr.path("a"))
	tr.must(err)
	tr.write("a", "A")
	tr.must(os.Chtimes(tr.path("a"), before.ModTime(), before.ModTime()))
	tr.write("old", "")
	tr.must(os.Chtimes(tr.path("old"), time.Unix(1, 0), time.Unix(1, 0)))
	tr.must(os.Remove(tr.path("b")))
	tr.write("b/now-a-folder", "")
	tr.must(os.Rename(tr.path("d/e"), tr.path("e")))
	tr.want("-b", "-d/e/f", "a", "b/now-a-folder", "e/f", "old")
	tr.want()
}

func TestDoubtfulFilesAreSettled(t *testing.T) {
	tr := newTree(t, "", "a")
	tr.Checkpoint.Marks = map[string]string{"gone": traversal.InDoubt}
	tr.want("-gone", "a")
	tr.Checkpoint.Marks["a"] = traversal.InDoubt
	tr.want("a")
}

func TestGlobs(t *testing.T) {
	files := []string{"a.md", "b.txt", "c.log", "drafts/d.md", "x/drafts/e.md", "x/f.txt", "My Files/g.md", "state/checkpoint"}
	for keys, want := range map[string][]string{
		"include = *.log, x/*.txt":                           {"c.log", "x/f.txt"},
		"include = *.{md,txt}\nexclude = drafts My[ ]Files/": {"a.md", "b.txt", "x/f.txt"},
		"include = **/*.md\nexclude = /drafts/** a.*":        {"My Files/g.md", "x/drafts/e.md"},
		"include = x/ checkpoint":                            {"x/drafts/e.md", "x/f.txt"},
	} {
		newTree(t, keys, files...).want(want...)
	}
	if new(Globs).UnmarshalText([]byte("*.{md")) == nil {
		t.Error("accepted an open brace")
	}
}

func FuzzGlobs(f *testing.F) {
	f.Add(`*.{md,txt} a\ b,[ ]/`, "x/y.md")
	f.Fuzz(func(t *testing.T, text, path string) {
		var globs Globs
		if len(text) < 40 && globs.UnmarshalText([]byte(text)) == nil && globs.match(path) && len(splitGlobs(text)) == 0 {
			t.Fatalf("%q has no pattern and matches", text)
		}
	})
}

func TestLinksStayInTheRoot(t *testing.T) {
	tr := newTree(t, "", "d/real", "swapped")
	tr.write("../outside/secret", "secret")
	for name, target := range map[string]string{
		"inside": "d/real", "d/up": "..", "dangling": "none", "loop": "loop",
		"out-file": "../outside/secret", "out-folder": "../outside", "out-absolute": tr.path("../outside/secret"),
	} {
		tr.must(os.Symlink(target, tr.path(name)))
	}
	tr.must(syscall.Mkfifo(tr.path("pipe"), 0o600))
	tr.want("d/real", "inside", "swapped")
	expect.Equal(t, []int{len(tr.Skipped)}, 4)

	tr.must(os.Rename(tr.path("out-file"), tr.path("swapped")))
	tr.want("-swapped")
}

func TestUnwantedFilesAreNamedOnce(t *testing.T) {
	tr := newTree(t, "", "a", "photo.png", "z")
	tr.write("big", strings.Repeat("x", 21))
	tr.write("sniffed", "GIF89a")
	tr.Limits = traversal.Limits{MaxDocumentSize: 20, ExcludedTypes: []string{"image/*"}}
	tr.want("a", "z")
	tr.want()
	expect.Equal(t, tr.Skipped, "big: it has 21 bytes, and maxDocumentSize is 20",
		"photo.png: its MIME type is excluded", "sniffed: its MIME type is excluded")
	tr.Limits.MaxDocumentSize = 21
	tr.Restart()
	tr.want("big")
}

func TestSoftLimitEndsABatchAndThePassGoesOn(t *testing.T) {
	tr := newTree(t, "", "a", "d/b", "d/c")
	tr.Hint.Deadline = time.Now()
	if batch, err := tr.Fetch(); err != nil || len(batch.Documents) > 0 || !batch.More {
		t.Fatalf("got %+v, %v", batch, err)
	}
	tr.want("a", "d/b", "d/c")
}

func TestUnmountedRootDeletesNothing(t *testing.T) {
	tr := newTree(t, "", "a", "d/b")
	tr.want("a", "d/b")
	tr.must(os.Rename(tr.root, tr.root+".away"))
	tr.wantError("cannot open the root")
	tr.must(os.Mkdir(tr.root, 0o750))
	tr.wantError("looks unmounted")
	tr.write("NOT_MOUNTED", "")
	tr.wantError("looks unmounted")

	tr.must(os.RemoveAll(tr.root))
	tr.must(os.Rename(tr.root+".away", tr.root))
	tr.want()

	tr.must(os.RemoveAll(tr.path("a")))
	tr.must(os.RemoveAll(tr.path("d")))
	tr.wantError("looks unmounted")
	tr.reconfigure("allowMassDelete = true")
	tr.want("-a", "-d/b")
}

func TestUnmountDuringAPassDeletesNothing(t *testing.T) {
	tr := newTree(t, "", "d/b", "d/c")
	tr.want("d/b", "d/c")
	tr.write("a1", "")
	tr.write("a2", "")
	tr.Next()
	tr.must(os.Rename(tr.root, tr.root+".away"))
	tr.must(os.Mkdir(tr.root, 0o750))
	tr.wantError("looks unmounted")
}

func TestUnmountBelowTheRootDeletesNothing(t *testing.T) {
	tr := newTree(t, "", "a", "nas/b")
	tr.want("a", "nas/b")
	// Mounting needs privileges, so the checkpoint is made to say that nas was a mount point.
	known, err := parseVolumes(tr.Checkpoint.Cursor)
	tr.must(err)
	known.note("nas", identity{Device: 1}, identity{Device: 2})
	tr.Checkpoint.Cursor = known.cursor()
	tr.must(os.Remove(tr.path("nas/b")))
	tr.wantError("nas looks unmounted")
}

func TestOnlyFileCanBeDeleted(t *testing.T) {
	tr := newTree(t, "", "a")
	tr.want("a")
	tr.must(os.Remove(tr.path("a")))
	tr.want("-a")
}

func TestMirrorFollowsRandomChanges(t *testing.T) {
	tr, random := newTree(t, "", "anchor"), rand.New(rand.NewPCG(8, 8))
	files, mirror := map[string]string{"anchor": "anchor"}, map[string]string{}
	apply := func(documents []traversal.Document) {
		for _, d := range documents {
			mirror[d.ID] = string(d.Body)
			if d.Deleted {
				delete(mirror, d.ID)
			}
		}
	}
	for step := range 200 {
		switch name := fmt.Sprintf("d%d/f%d", random.IntN(3), random.IntN(4)); random.IntN(8) {
		case 0, 1, 2:
			files[name] = fmt.Sprintf("%03d", step)
			tr.write(name, files[name])
		case 3, 4:
			delete(files, name)
			tr.must(os.RemoveAll(tr.path(name)))
		case 5:
			tr.Restart()
		default:
			apply(tr.Next())
		}
	}
	// The first ends the pass that is under way.
	apply(tr.CatchUp())
	apply(tr.CatchUp())
	if !maps.Equal(mirror, files) {
		t.Fatalf("got  %v\nwant %v", mirror, files)
	}
}
