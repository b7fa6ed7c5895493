//go:build torture

package torture

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"flume-agent/test/rig"
)

// Each deletion happens while the agent is frozen, wherever in its work that finds it, so that what it takes is known.

// some returns one of paths, or all of them.
func some(paths []string, choice uint) []string {
	if len(paths) == 0 || choice%2 == 0 {
		return paths
	}
	return []string{paths[choice/2%uint(len(paths))]}
}

func (r *round) read(path string) []byte {
	text, err := os.ReadFile(path)
	rig.Must(r, err)
	return text
}

func (r *round) remove(path string) {
	r.note("  deleted %s", strings.TrimPrefix(path, r.home+"/"))
	rig.Must(r, os.RemoveAll(path))
}

// deleteInput deletes only files whose size the agent can know, since it can count no others.
func (r *round) deleteInput() {
	choice := r.dice.Uint()
	if r.log != nil {
		r.log.mu.Lock()
		defer r.log.mu.Unlock()
	}
	defer r.agent.Freeze()()
	known := slices.Concat(r.agent.OpenFiles(), r.rotatedWithPosition())
	inputs := slices.Concat(rig.Files(r.path("logs")), rig.Files(r.path("pod")), rig.Files(r.path("spool")))
	inputs = slices.DeleteFunc(inputs, func(path string) bool {
		return !slices.Contains(known, path) || strings.HasSuffix(path, ".gz") || strings.Contains(path, ".flumespool")
	})
	for _, path := range some(inputs, choice) {
		text := r.read(path)
		numbers := r.numbers(text)
		r.take(deletedInput, amount{len(numbers), len(text)})
		r.update(numbers, func(e *entry) {
			for i := range e.copies {
				e.copies[i].exposed |= deletedInput
			}
		})
		r.remove(path)
		if r.log != nil && path == r.log.path {
			r.log.reopen()
		}
	}
}

// rotatedWithPosition returns the logs that TAILDIR has seen under their rotated names, and so at their full size.
func (r *round) rotatedWithPosition() (paths []string) {
	text, err := os.ReadFile(r.path("position.json"))
	if err != nil || r.log.rotation != byRename {
		return nil
	}
	var positions []struct{ File string }
	rig.Must(r, json.Unmarshal(text, &positions))
	for _, p := range positions {
		if p.File != r.log.path {
			paths = append(paths, p.File)
		}
	}
	return paths
}

// deleteSegments deletes one of the main channel's segments, all of them, its data folder or all its folders.
func (r *round) deleteSegments() {
	choice, folder := r.dice.Uint(), pick(r.dice, "", "", r.path(r.now.folder, "data"), r.path(r.now.folder))
	evidence, err := os.MkdirTemp(r.home, "deleted")
	rig.Must(r, err)
	func() {
		defer r.agent.Freeze()()
		segments, err := filepath.Glob(r.path(r.now.folder, "data", "*.wal"))
		rig.Must(r, err)
		if folder == "" {
			segments = some(segments, choice)
		}
		for _, path := range slices.Concat(segments, rig.Files(r.path(r.now.folder, "checkpoint"))) {
			rig.Must(r, os.WriteFile(filepath.Join(evidence, filepath.Base(path)), r.read(path), 0o600))
		}
		if folder != "" {
			segments = []string{folder}
		}
		for _, path := range segments {
			r.remove(path)
		}
	}()

	dump := rig.Command(r, r.home, "channel", "dump", "--bodies", "--checkpoint-dir", evidence, "--data-dirs", evidence)
	var complaints bytes.Buffer
	dump.Stderr = &complaints
	queued, err := dump.Output()
	if err != nil {
		r.Fatalf("reading what was deleted: %v: %s", err, &complaints)
	}
	r.note("  %d events were queued there", bytes.Count(queued, []byte("\n")))
	r.take(deletedSegment, amount{bytes.Count(queued, []byte("\n")), rig.Size(evidence)})
	// A put that was written and not yet accepted is written again, and may be read from both files.
	r.update(r.numbers(queued), func(e *entry) {
		e.copies[primary].exposed |= deletedSegment
		e.copies[primary].excused++
	})
}

// deleteOutput deletes one output file, all of them, or their folder. What they
// hold by then was delivered, so the deletion is no excuse for a missing event.
func (r *round) deleteOutput() {
	choice, wholeFolder := r.dice.Uint(), r.dice.IntN(2) == 0
	defer r.agent.Freeze()()
	files := rig.Files(r.output.dir)
	if !wholeFolder {
		files = some(files, choice)
	}
	for _, path := range files {
		text := r.read(path)
		r.take(deletedOutput, amount{bytes.Count(text, []byte("\n")), len(text)})
		r.output.collect(path, wholeLines(text), 1)
		r.remove(path)
	}
	if wholeFolder {
		r.remove(r.output.dir)
	}
}
