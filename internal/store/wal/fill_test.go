package wal

import "testing"

func TestFillingHolesFromTheFrontMovesNothingBehindThem(t *testing.T) {
	var set intervals
	for event := 0; event < 2000; event += 2 {
		set.add(interval{event, event + 1})
	}
	last := &set[len(set)-1]
	for event := 3; event < 1000; event += 2 {
		set.add(interval{event, event + 1})
	}
	if last != &set[len(set)-1] || set[0] != (interval{0, 1}) || set[1] != (interval{2, 1001}) || set.lacks(interval{0, 1999}) != 500 {
		t.Fatalf("the set begins with %v, and has %d intervals", set[:3], len(set))
	}
}
