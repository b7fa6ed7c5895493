package room_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"flume-agent/flume"
	"flume-agent/internal/store/queue"
	"flume-agent/internal/store/room"
)

const keepAlive = 3 * time.Second

var errWaiting = errors.New("still waiting")

func events(n int) queue.Size { return queue.Size{Events: n, Bytes: n} }

func limits(n int) room.Limits {
	return room.Limits{Capacity: queue.Size{Events: n, Bytes: 1000}, KeepAlive: keepAlive}
}

// inRoom runs a test in fake time, on a room for 10 events that holds some already.
func inRoom(t *testing.T, held int, test func(*testing.T, *room.Room)) {
	synctest.Test(t, func(t *testing.T) {
		r := room.New(limits(10))
		r.Occupy(events(held))
		test(t, r)
	})
}

type reservation chan error

func reserve(ctx context.Context, r *room.Room, size queue.Size, wait queue.Wait) reservation {
	answer := make(reservation, 1)
	go func() { answer <- r.Reserve(ctx, size, wait) }()
	synctest.Wait()
	return answer
}

func (answer reservation) expect(t *testing.T, want error) {
	t.Helper()
	synctest.Wait()
	got := errWaiting
	if len(answer) > 0 {
		got = <-answer
	}
	if !errors.Is(got, want) {
		t.Fatalf("the reservation has %v, want %v", got, want)
	}
}

func TestBothEventsAndBytesAreLimited(t *testing.T) {
	inRoom(t, 8, func(t *testing.T, r *room.Room) {
		reserve(t.Context(), r, events(3), queue.NoWait).expect(t, flume.ErrFull)
		reserve(t.Context(), r, queue.Size{Events: 1, Bytes: 993}, queue.NoWait).expect(t, flume.ErrFull)
		reserve(t.Context(), r, queue.Size{Events: 2, Bytes: 992}, queue.NoWait).expect(t, nil)
	})
}

func TestWaitersAreServedInOrderOfArrival(t *testing.T) {
	inRoom(t, 9, func(t *testing.T, r *room.Room) {
		large := reserve(t.Context(), r, events(5), queue.WaitForever)
		small := reserve(t.Context(), r, events(1), queue.WaitForever)
		reserve(t.Context(), r, events(1), queue.NoWait).expect(t, flume.ErrFull)
		r.Free(events(3))
		small.expect(t, errWaiting)
		r.Free(events(1))
		large.expect(t, nil)
		small.expect(t, errWaiting)
		r.Free(events(1))
		small.expect(t, nil)
	})
}

func TestOnlyAKeepAliveWaitRunsOut(t *testing.T) {
	inRoom(t, 10, func(t *testing.T, r *room.Room) {
		brief := reserve(t.Context(), r, events(1), queue.WaitKeepAlive)
		patient := reserve(t.Context(), r, events(1), queue.WaitForever)
		time.Sleep(keepAlive - time.Nanosecond)
		brief.expect(t, errWaiting)
		time.Sleep(time.Nanosecond)
		brief.expect(t, flume.ErrFull)
		time.Sleep(time.Hour)
		patient.expect(t, errWaiting)
	})
}

func TestAWaiterThatLeavesLetsInThoseBehindItAndTakesNoRoom(t *testing.T) {
	inRoom(t, 8, func(t *testing.T, r *room.Room) {
		ctx, cancel := context.WithCancel(t.Context())
		first := reserve(ctx, r, events(5), queue.WaitForever)
		second := reserve(t.Context(), r, events(1), queue.WaitForever)
		cancel()
		first.expect(t, context.Canceled)
		second.expect(t, nil)
		reserve(t.Context(), r, events(1), queue.NoWait).expect(t, nil)
	})
}

func TestRoomIsHeldOnlyByAWaiterThatIsToldSo(t *testing.T) {
	for range 200 {
		inRoom(t, 10, func(t *testing.T, r *room.Room) {
			ctx, cancel := context.WithCancel(t.Context())
			answer := reserve(ctx, r, events(1), queue.WaitForever)
			cancel()
			r.Free(events(1))
			if first, second := <-answer, r.Reserve(t.Context(), events(1), queue.NoWait); (first == nil) == (second == nil) {
				t.Fatalf("with room for one, the waiter got %v and the next caller %v", first, second)
			}
		})
	}
}

func TestMoreThanTheCapacityWaitsForAnEmptyRoom(t *testing.T) {
	inRoom(t, 2, func(t *testing.T, r *room.Room) {
		huge := reserve(t.Context(), r, events(50), queue.WaitForever)
		r.Free(events(1))
		huge.expect(t, errWaiting)
		r.Free(events(1))
		huge.expect(t, nil)
	})
}

func TestWhatIsSetAsideCountsAsEmptyUnlessItFillsTheRoom(t *testing.T) {
	for held, want := range map[int]error{9: nil, 10: errWaiting} {
		inRoom(t, held, func(t *testing.T, r *room.Room) {
			huge := reserve(t.Context(), r, events(50), queue.WaitForever)
			r.SetAside(events(held - 1))
			huge.expect(t, errWaiting)
			r.SetAside(events(held))
			huge.expect(t, want)
		})
	}
}

func TestPastCapacityNeverWaitsAndIsCounted(t *testing.T) {
	inRoom(t, 10, func(t *testing.T, r *room.Room) {
		waiter := reserve(t.Context(), r, events(1), queue.WaitForever)
		reserve(t.Context(), r, events(5), queue.PastCapacity).expect(t, nil)
		r.Free(events(5))
		waiter.expect(t, errWaiting)
		r.Free(events(1))
		waiter.expect(t, nil)
	})
}

func TestNewLimitsApplyToThoseWhoWait(t *testing.T) {
	inRoom(t, 8, func(t *testing.T, r *room.Room) {
		r.SetLimits(limits(5))
		waiter := reserve(t.Context(), r, events(1), queue.WaitForever)
		waiter.expect(t, errWaiting)
		r.SetLimits(limits(9))
		waiter.expect(t, nil)
		if got := r.Limits(); got != limits(9) {
			t.Errorf("the limits are %v", got)
		}
	})
}

func TestCloseRefusesEveryone(t *testing.T) {
	inRoom(t, 10, func(t *testing.T, r *room.Room) {
		waiter := reserve(t.Context(), r, events(1), queue.WaitForever)
		r.Close()
		waiter.expect(t, queue.ErrClosed)
		r.Free(events(10))
		reserve(t.Context(), r, events(1), queue.PastCapacity).expect(t, queue.ErrClosed)
	})
}
