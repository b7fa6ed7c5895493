//go:build torture

package torture

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"flume-agent/test/rig"
)

// files is the folder of a file_roll or hdfs sink. Each run writes files of its own.
type files struct {
	dir, config string
	read        reader

	// committed is by run, and born gives each file's run by its final name.
	committed []int
	born      map[string]int
	followed  map[string]amount
}

func newFiles(dir, config string, read reader) *files {
	return &files{dir: dir, config: config, read: read, born: map[string]int{}, followed: map[string]amount{}}
}

func anyFiles(t *trial, dir string) destination { return pick(t.dice, fileRoll, hdfs)(t, dir) }

func fileRoll(t *trial, dir string) destination {
	keys := fmt.Sprintf("type = file_roll\nsink.directory = %s\nsink.rollInterval = %d\n", dir, t.dice.IntN(2))
	if t.dice.IntN(3) > 0 {
		return newFiles(dir, keys, readText)
	}
	return newFiles(dir, keys+avroEventKeys(t, "sink."), readAvro)
}

func fileRollWithHeaders(_ *trial, dir string) destination {
	return newFiles(dir, rig.FileRoll(dir)+"sink.serializer = header_and_text", readText)
}

func avroEventKeys(t *trial, prefix string) string {
	return fmt.Sprintf("%sserializer = avro_event\n%[1]sserializer.compressionCodec = %s", prefix, pick(t.dice, "null", "deflate", "snappy"))
}

// hdfs writes in any format, into one folder or a new one each second, and may roll several times a run.
func hdfs(t *trial, dir string) destination {
	keys := fmt.Sprintf(`type = hdfs
		hdfs.path = file://%s
		hdfs.journalDir = %s
		hdfs.useLocalTimeStamp = true
		hdfs.rollSize = 0
		hdfs.rollCount = %d
		`, filepath.Join(dir, pick(t.dice, "", "%M/%S")), filepath.Join(filepath.Dir(dir), "journal"), pick(t.dice, 0, 700))
	c := pick(t.dice, codecs...)
	switch t.dice.IntN(7) {
	case 0:
		return newFiles(dir, keys+"hdfs.fileType = DataStream", readText)
	case 1:
		return newFiles(dir, keys+"hdfs.fileType = DataStream\n"+avroEventKeys(t, ""), readAvro)
	case 2:
		return newFiles(dir, keys+"hdfs.fileType = SequenceFile", readSequence(nil))
	case 3:
		return newFiles(dir, keys+"hdfs.fileType = SequenceFile\nhdfs.codeC = "+c.name, readSequence(c.unpack))
	default:
		return newFiles(dir, keys+"hdfs.fileType = CompressedStream\nhdfs.codeC = "+c.name, readPacked(c.unpack))
	}
}

// stagedFiles is files that may be finished in a later run than the one that wrote them. Their names tell which that was.
type stagedFiles struct {
	*files
	ends []int64
}

func parquetFiles(t *trial, dir string) destination {
	return &stagedFiles{files: newFiles(dir, fmt.Sprintf(`type = hdfs
		hdfs.path = file://%s
		hdfs.journalDir = %s
		hdfs.useLocalTimeStamp = true
		hdfs.fileType = Parquet
		hdfs.rollInterval = 1
		hdfs.rollSize = 0
		hdfs.rollCount = %d
		`, filepath.Join(dir, pick(t.dice, "", "%M/%S")), filepath.Join(filepath.Dir(dir), "journal"), pick(t.dice, 100, 700)), readParquet)}
}

func (s *stagedFiles) endRun(committed int) {
	s.committed, s.ends = append(s.committed, committed), append(s.ends, time.Now().UnixMilli())
}

func (s *stagedFiles) deliveries() []delivery {
	for _, path := range rig.Files(s.dir) {
		var started int64
		_, _ = fmt.Sscanf(filepath.Base(path), "FlumeData.%d-", &started)
		s.born[finalName(path)], _ = slices.BinarySearch(s.ends, started)
	}
	return s.files.deliveries()
}

func (f *files) keys() string { return f.config }

func finalName(path string) string { return strings.TrimSuffix(path, ".tmp") }

func (f *files) endRun(committed int) {
	for _, path := range rig.Files(f.dir) {
		if _, known := f.born[finalName(path)]; !known {
			f.born[finalName(path)] = len(f.committed)
		}
	}
	f.committed = append(f.committed, committed)
}

func (f *files) news() (bodies [][]byte) {
	for _, path := range rig.Files(f.dir) {
		before := f.followed[finalName(path)]
		if info, err := os.Stat(path); err != nil || int(info.Size()) == before.bytes {
			continue
		}
		if data, err := os.ReadFile(path); err == nil {
			whole, _ := f.read(data) // A write may be under way.
			f.followed[finalName(path)] = amount{len(whole), len(data)}
			// The last one comes again, since it may have had more lines to come.
			bodies = append(bodies, whole[max(0, min(before.events, len(whole))-1):]...)
		}
	}
	return bodies
}

func (f *files) deliveries() (runs []delivery) {
	for i, committed := range f.committed {
		runs = append(runs, delivery{sink: filepath.Base(f.dir), run: i + 1, committed: committed})
	}
	for _, path := range rig.Files(f.dir) {
		p := part{name: path}
		var data []byte
		if data, p.damage = os.ReadFile(path); len(data) > 0 {
			p.bodies, p.damage = f.read(data)
		}
		run := &runs[f.born[finalName(path)]]
		run.parts = append(run.parts, p)
	}
	return runs
}
