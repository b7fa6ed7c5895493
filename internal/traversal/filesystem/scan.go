package filesystem

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"slices"
	"syscall"

	"flume-agent/internal/traversal"
)

// scan is one pass over the tree, spread over as many batches as it takes: first the files, then the deletions.
type scan struct {
	*connector
	volumes volumes
	// state identifies the source's own state folder.
	state fs.FileInfo
	// folders are still to be listed. names is what is left of the current one.
	folders []string
	current string
	names   []string
	// unseen is the files of the checkpoint that the pass has not met.
	unseen   map[string]struct{}
	skipping map[string]refusal
	// walked says that only gone, the deletions, is left.
	walked bool
	gone   []string
}

func newScan(c *connector, root *os.Root, from traversal.Checkpoint) (*scan, error) {
	s := &scan{connector: c, folders: []string{"."}, skipping: map[string]refusal{}}
	s.state, _ = os.Stat(c.stateDir)
	s.unseen = make(map[string]struct{}, len(from.Marks))
	for file := range from.Marks {
		s.unseen[file] = struct{}{}
	}
	var err error
	s.volumes, err = parseVolumes(from.Cursor)
	if err != nil {
		return nil, err
	}
	return s, s.checkVolumes(root, from.Marks)
}

// walker is a scan during one batch.
type walker struct {
	*scan
	root *os.Root
	// folder is the open current folder, or nil.
	folder *os.Root
	marks  map[string]string
	batch  *traversal.Batch
}

// fill adds to the batch until it is full or the pass is over.
func (w *walker) fill(ctx context.Context, hint traversal.Hint) (more bool, err error) {
	for {
		switch {
		case len(w.names) > 0:
			name := w.names[0]
			w.names = w.names[1:]
			err = w.visit(ctx, name)
		case len(w.folders) > 0:
			err = w.list()
		case !w.walked:
			err = w.findGone()
		case len(w.gone) > 0:
			w.batch.Add(traversal.Document{ID: w.gone[0], Deleted: true, URL: w.url(w.gone[0])})
			w.batch.Mark(w.gone[0], "")
			w.gone = w.gone[1:]
		default:
			return false, nil
		}
		if err = errors.Join(err, ctx.Err()); err != nil || w.batch.Full(hint) {
			return true, err
		}
	}
}

func (w *walker) list() error {
	w.closeFolder()
	last := len(w.folders) - 1
	w.current, w.folders = w.folders[last], w.folders[:last]
	names, err := readNames(w.root, w.current, -1)
	if err != nil && w.current == "." {
		return fmt.Errorf("cannot list %s: %w", w.Root, err)
	} else if err != nil {
		return w.trouble(w.current, err)
	}
	slices.Sort(names)
	w.names = names
	return nil
}

func readNames(root *os.Root, folder string, n int) ([]string, error) {
	f, err := root.OpenFile(folder, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return f.Readdirnames(n)
}

func (w *walker) closeFolder() {
	if w.folder != nil {
		_ = w.folder.Close()
		w.folder = nil
	}
}

func (w *walker) visit(ctx context.Context, name string) (err error) {
	if w.folder == nil {
		w.folder, err = w.root.OpenRoot(w.current)
		if err != nil {
			w.names = nil
			return w.trouble(w.current, err)
		}
	}
	id := path.Join(w.current, name)
	info, err := w.folder.Lstat(name)
	switch {
	case err != nil:
		return w.trouble(id, err)
	case info.IsDir():
		return w.queueFolder(id, info)
	case !w.wantsFile(id):
		return nil
	case info.Mode().IsRegular():
		return w.visitFile(ctx, file{id, w.folder, name, info})
	case info.Mode()&fs.ModeSymlink != 0:
		return w.visitLink(ctx, id)
	default:
		return nil
	}
}

func (w *walker) queueFolder(id string, info fs.FileInfo) error {
	if w.Exclude.match(id) || os.SameFile(info, w.state) {
		delete(w.volumes, id)
		return nil
	}
	parent, err := w.folder.Stat(".")
	if err != nil {
		return w.trouble(id, err)
	}
	w.volumes.note(id, identify(info), identify(parent))
	w.folders = append(w.folders, id)
	return nil
}

// visitLink follows a link to a file within the root. The files of a linked folder have their own names already.
func (w *walker) visitLink(ctx context.Context, id string) error {
	info, err := w.root.Stat(id)
	_, fromSystem := errors.AsType[syscall.Errno](err)
	switch {
	case err != nil && (!fromSystem || errors.Is(err, syscall.ELOOP)):
		w.refuse(id, refusal{reason: errors.New("it is a link that is absolute, leaves the root or loops")})
	case err != nil:
		return w.trouble(id, err)
	case info.Mode().IsRegular():
		return w.visitFile(ctx, file{id, w.root, id, info})
	}
	return nil
}

// trouble deals with a file or folder that could not be read. It is an error only if the whole root is in trouble.
func (w *walker) trouble(id string, err error) error {
	if errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR) {
		return nil
	}
	if _, rootErr := w.root.Stat("."); rootErr != nil {
		return fmt.Errorf("cannot reach %s: %w", w.Root, rootErr)
	}
	w.refuse(id, refusal{reason: err, unreadable: true})
	return nil
}

// refusal is why a file or folder was left out.
type refusal struct {
	reason error
	// unreadable says that it may be there still, with all below it.
	unreadable bool
	// version is set if the reason holds until the file changes.
	version string
}

func (w *walker) refuse(id string, r refusal) {
	if before, ok := w.skipped[id]; !ok || before.version != r.version {
		w.batch.Skip(id, r.reason)
	}
	w.skipping[id] = r
}

func (w *walker) findGone() error {
	w.walked = true
	maps.DeleteFunc(w.unseen, func(id string, _ struct{}) bool {
		for ; id != "."; id = path.Dir(id) {
			if w.skipping[id].unreadable {
				return true
			}
		}
		return false
	})
	if len(w.unseen) == 0 {
		return nil
	}
	w.gone = slices.Sorted(maps.Keys(w.unseen))
	return w.recheckVolumes(w.marks)
}
