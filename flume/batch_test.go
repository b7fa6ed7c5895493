package flume

import (
	"testing"
)

func TestSetHeaderLeavesSharedHeadersAlone(t *testing.T) {
	shared := Headers{{"file", "a.log"}}
	b := NewBatch(3)
	defer b.Release()
	for range 3 {
		b.Add(shared, nil)
	}
	b.SetHeader(&b.Events[0], "status", "200")
	b.SetHeader(&b.Events[1], "status", "200")
	b.SetHeader(&b.Events[1], "file", "b.log")
	var got []byte
	for _, e := range b.Events {
		got = e.Headers.AppendText(got)
	}
	if string(got) != "{file=a.log, status=200}{file=b.log, status=200}{file=a.log}" {
		t.Fatal(string(got))
	}
}

func TestAViewKeepsItsParentsMemory(t *testing.T) {
	parent := NewBatch(1)
	parent.Add(nil, parent.Copy([]byte("body")))
	view := parent.View(1)
	defer view.Release()
	view.Events = append(view.Events, parent.Events...)
	parent.Release()
	other := NewBatch(1)
	defer other.Release()
	other.Copy([]byte("over"))
	if got := string(view.Events[0].Body); got != "body" {
		t.Fatal(got)
	}
}

func TestABatchAllocatesPerBatchAndNotPerEvent(t *testing.T) {
	line := []byte("192.0.2.1 GET / 200")
	allocations := testing.AllocsPerRun(100, func() {
		b := NewBatch(1000)
		for i := range 1000 {
			b.Add(nil, b.Copy(line))
			b.SetHeader(&b.Events[i], "status", b.Text(line[i%16:][:3]))
		}
		b.Release()
	})
	// The race detector empties pools at random, so the bound is loose.
	if allocations > 30 {
		t.Fatalf("%v allocations for 1000 events", allocations)
	}
}

func TestAnAdoptedBatchLivesAsLongAsItsOwner(t *testing.T) {
	owner, other := NewBatch(1), NewBatch(0)
	owner.Add(nil, other.Copy(make([]byte, 1024)))
	before := owner.Footprint()
	owner.Adopt(other.Retain())
	if grown := owner.Footprint() - before; grown < 1024 {
		t.Fatalf("the footprint grew by %d", grown)
	}
	owner.Release()
	if refs := other.refs.Load(); refs != 1 {
		t.Fatalf("%d references are left", refs)
	}
}
