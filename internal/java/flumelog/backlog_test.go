package flumelog

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/java/flumelog/flumelogtest"
	"flume-agent/internal/testing/expect"
)

func readAll(t testing.TB, home string) (events []flume.Event, damage []Damage) {
	t.Helper()
	logs, err := List([]string{filepath.Join(home, "data")})
	expect.NoError(t, err)
	backlog, err := Scan(t.Context(), logs, filepath.Join(home, "checkpoint"), func(string, int) {})
	expect.NoError(t, err)
	for batch, err := range backlog.Batches(t.Context()) {
		expect.NoError(t, err)
		events = append(events, flumetest.Clone(batch.Events)...)
		batch.Release()
	}
	expect.Equal(t, []int{backlog.Len()}, len(events))
	return events, backlog.Damage
}

func edit(t testing.TB, path string, change func([]byte) []byte) {
	t.Helper()
	data, err := os.ReadFile(path)
	expect.NoError(t, err)
	expect.NoError(t, os.WriteFile(path, change(data), 0o600))
}

func TestRecordedBacklogNeedsNoCheckpoint(t *testing.T) {
	zeroed := func(p []byte) []byte { return append(p[:8500], make([]byte, len(p)-8500)...) }
	for name, change := range map[string]func(home string){
		"as it was":        func(string) {},
		"no checkpoint":    func(home string) { expect.NoError(t, os.RemoveAll(home+"/checkpoint")) },
		"a zeroed queue":   func(home string) { edit(t, home+"/checkpoint/checkpoint", zeroed) },
		"a broken meta":    func(home string) { edit(t, home+"/checkpoint/checkpoint.meta", func(p []byte) []byte { return p[:9] }) },
		"no meta of a log": func(home string) { expect.NoError(t, os.Remove(home+"/data/log-2.meta")) },
	} {
		t.Run(name, func(t *testing.T) {
			home, pending := flumelogtest.Recorded(t)
			change(home)
			events, damage := readAll(t, home)
			expect.Equal(t, flumetest.Texts(events), flumetest.Texts(pending)...)
			expect.Equal(t, damage)
		})
	}
}

func TestRecordedCheckpointIsTrusted(t *testing.T) {
	home, pending := flumelogtest.Recorded(t)
	logs, err := List([]string{home + "/data"})
	expect.NoError(t, err)
	r, err := replayAll(t.Context(), logs, readCheckpoint(home+"/checkpoint", logs), func(string, int) {})
	expect.NoError(t, err)
	if !r.confirmsCheckpoint() || r.confirmed != len(pending) {
		t.Fatalf("%d of %d events are confirmed", r.confirmed, len(r.checkpoint.queued))
	}
}

func TestADamagedEventCostsOnlyItself(t *testing.T) {
	home, pending := flumelogtest.Recorded(t)
	edit(t, home+"/data/log-1", func(p []byte) []byte { return bytes.Replace(p, pending[5].Body, []byte("queued 9999"), 1) })
	events, damage := readAll(t, home)
	expect.Equal(t, flumetest.Texts(events), flumetest.Texts(slices.Delete(pending, 5, 6))...)
	if len(damage) != 1 || filepath.Base(damage[0].Path) != "log-1" {
		t.Fatalf("the damage is %+v", damage)
	}
}

// script writes log-1 record by record.
type script struct {
	data  []byte
	order uint64
}

func fixed32(m message, number protowire.Number, v uint32) message {
	return protowire.AppendFixed32(protowire.AppendTag(m, number, protowire.Fixed32Type), v)
}

func fixed64(m message, number protowire.Number, v uint64) message {
	return protowire.AppendFixed64(protowire.AppendTag(m, number, protowire.Fixed64Type), v)
}

func nested(m message, number protowire.Number, v []byte) message {
	return protowire.AppendBytes(protowire.AppendTag(m, number, protowire.BytesType), v)
}

func (s *script) add(kind recordKind, transaction uint64, content message) (offset int) {
	offset = len(s.data)
	s.order++
	header := fixed64(fixed64(fixed32(nil, 1, uint32(kind)), 2, transaction), 3, s.order)
	record := append(protowire.AppendBytes(protowire.AppendBytes(nil, header), content), 0)
	s.data = append(binary.BigEndian.AppendUint32(append(s.data, opRecord), uint32(len(record))), record...)
	return offset
}

func (s *script) put(transaction uint64, body string) int {
	return s.add(put, transaction, fixed64(nested(nil, 1, nested(nil, 2, []byte(body))), 2, uint64(crc32.ChecksumIEEE([]byte(body)))))
}

func (s *script) take(transaction uint64, offset int) {
	s.add(take, transaction, fixed32(fixed32(nil, 1, 1), 2, uint32(offset)))
}

func (s *script) commit(transaction uint64) int { return s.add(commit, transaction, nil) }

func homeWith(t testing.TB, log []byte) string {
	home := t.TempDir()
	expect.NoError(t, os.Mkdir(home+"/data", 0o700))
	expect.NoError(t, os.WriteFile(home+"/data/log-1", log, 0o600))
	return home
}

func TestTransactions(t *testing.T) {
	for name, c := range map[string]struct {
		write  func(*script)
		want   string
		damage int
	}{
		"in order of commit":     {func(s *script) { s.put(1, "a"); s.put(2, "b"); s.commit(2); s.commit(1) }, "b a", 0},
		"a put that is open":     {func(s *script) { s.put(1, "a"); s.commit(1); s.put(2, "b") }, "a", 0},
		"a put rolled back":      {func(s *script) { s.put(1, "a"); s.add(rollback, 1, nil) }, "", 0},
		"a take committed":       {func(s *script) { a := s.put(1, "a"); s.put(1, "b"); s.commit(1); s.take(2, a); s.commit(2) }, "b", 0},
		"a take that is open":    {func(s *script) { a := s.put(1, "a"); s.commit(1); s.take(2, a) }, "a", 0},
		"a take rolled back":     {func(s *script) { a := s.put(1, "a"); s.commit(1); s.take(2, a); s.add(rollback, 2, nil) }, "a", 0},
		"a put's commit damaged": {func(s *script) { s.put(1, "a"); at := s.commit(1); s.data[at] = 1; s.put(2, "b"); s.commit(2) }, "a b", 1},
		"a take's commit damaged": {func(s *script) {
			a := s.put(1, "a")
			s.commit(1)
			s.take(2, a)
			s.data = s.data[:s.commit(2)+9]
		}, "a", 1},
		"erased by Flume's tool": {func(s *script) { a := s.put(1, "a"); s.put(1, "b"); s.commit(1); s.data[a] = opErased }, "b", 0},
	} {
		t.Run(name, func(t *testing.T) {
			var s script
			c.write(&s)
			events, damage := readAll(t, homeWith(t, append(s.data, bytes.Repeat([]byte{opFill}, 100)...)))
			expect.Equal(t, flumetest.Bodies(events), strings.Fields(c.want)...)
			expect.Equal(t, []int{len(damage)}, c.damage)
		})
	}
}

func TestRefusesWhatItCannotRead(t *testing.T) {
	encrypted := homeWith(t, []byte("ciphertext"))
	expect.NoError(t, os.WriteFile(encrypted+"/data/log-1.meta", protowire.AppendBytes(nil, nested(nil, 5, nested(nil, 2, []byte("key")))), 0o600))
	for home, want := range map[string]string{encrypted: "is encrypted", homeWith(t, []byte{0, 0, 0, 2, 0}): "Flume 1.2"} {
		if _, err := List([]string{home + "/data"}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// FuzzLog puts anything behind a committed event, which must still be found.
func FuzzLog(f *testing.F) {
	s := script{order: 10}
	s.take(3, s.put(2, "b")+1)
	s.commit(2)
	f.Add(s.data)
	f.Add([]byte("\x7f\xff\xff\xff\xff" + headerStart))
	f.Fuzz(func(t *testing.T, tail []byte) {
		var s script
		s.data = bytes.Repeat([]byte{opFill}, 12345) // No take will guess this offset.
		s.put(1, "a")
		s.commit(1)
		if events, _ := readAll(t, homeWith(t, append(s.data, tail...))); !slices.Contains(flumetest.Bodies(events), "a") {
			t.Fatalf("got %q", flumetest.Bodies(events))
		}
	})
}

// FuzzCheckpoint checks that a checkpoint with other bytes loses no event.
func FuzzCheckpoint(f *testing.F) {
	f.Add(uint8(0), uint16(8232+8*50+3), byte(1))
	f.Add(uint8(0), uint16(8232+8*50+7), byte(1))
	f.Add(uint8(1), uint16(7), byte(1))
	f.Add(uint8(2), uint16(20), byte(1))
	f.Fuzz(func(t *testing.T, which uint8, offset uint16, flipped byte) {
		home, pending := flumelogtest.Recorded(t)
		edit(t, filepath.Join(home, "checkpoint", []string{"checkpoint", "checkpoint.meta", "inflighttakes"}[which%3]), func(p []byte) []byte {
			p[int(offset)%len(p)] ^= flipped
			return p
		})
		events, _ := readAll(t, home)
		expect.Equal(t, flumetest.Texts(events), flumetest.Texts(pending)...)
	})
}
