package traversal

import (
	"context"
	"database/sql"
	"os"
	"path/filepath"
	"testing"

	"flume-agent/flume"
	"flume-agent/flume/flumetest"
	"flume-agent/internal/testing/expect"
)

// shop is a table of rows with only an id, read with a look-back of 10.
type shop struct {
	t     *testing.T
	db    *sql.DB
	state string
}

func newShop(t *testing.T) shop {
	t.Chdir(t.TempDir())
	db, err := sql.Open("sqlite", "shop.db")
	expect.NoError(t, err)
	t.Cleanup(func() { _ = db.Close() })
	s := shop{t, db, t.TempDir()}
	s.exec("CREATE TABLE docs (id INTEGER)")
	return s
}

func (s shop) exec(statement string) {
	_, err := s.db.Exec(statement)
	expect.NoError(s.t, err)
}

// catchUp runs a source until it finds nothing new, and returns the bodies that it sent.
func (s shop) catchUp(out *flumetest.Output) []string {
	rig := flumetest.NewRig(s.t, "connector = sql\nconnector.driver = sqlite\nconnector.dsn = shop.db\nconnector.query = SELECT id FROM docs\n"+
		"connector.orderBy = id\nconnector.lookBack = 10\nstateDir = "+s.state)
	source := flumetest.Build(s.t, rig, Spec)
	expect.Equal(s.t, []flume.Guarantee{rig.Guarantee}, flume.Guarantee{ExactlyOnce: true})
	rig.Cursors = &flumetest.Cursors{Keep: true}
	expect.NoError(s.t, source.Open(s.t.Context()))
	stop := flumetest.Run(s.t, source, out)
	expect.Eventually(s.t, "the end of the query", func() bool { return rig.Metrics.Value("CaughtUpTime") > 0 })
	stop()
	expect.NoError(s.t, source.Close(context.Background()))
	return flumetest.Bodies(out.Events())
}

func TestALostPutDoesNotRepeatRowsThatLeftTheLookBack(t *testing.T) {
	s := newShop(t)
	s.exec("INSERT INTO docs VALUES (1), (2)")
	s.catchUp(new(flumetest.Output))
	s.exec("INSERT INTO docs VALUES (100)")
	var lost flumetest.Output
	lost.Hold.Store(true)
	s.catchUp(&lost)
	expect.Equal(t, s.catchUp(new(flumetest.Output)), `{"id":100}`)
}

// That release sent the rows 1 and 2, and was killed with row 3 in a memory channel.
func TestACheckpointOf76eb043(t *testing.T) {
	old, err := os.ReadFile("testdata/76eb043/checkpoint")
	expect.NoError(t, err)
	s := newShop(t)
	expect.NoError(t, os.WriteFile(filepath.Join(s.state, "checkpoint"), old, 0o600))
	s.exec("INSERT INTO docs VALUES (1), (2), (3), (4)")
	expect.Equal(t, s.catchUp(new(flumetest.Output)), `{"id":3}`, `{"id":4}`)
}
