package rpc

import (
	"context"
	"errors"
	"time"
)

// longestRun is how long the channels may take over a run, after which the source passes over the rest of it.
// So a sender has all its answers soon, however many calls it has sent to a source that has since become slow.
const longestRun = 2 * time.Second

var errPassedOver = errors.New("the call was passed over")

// run is a source's view of a call and those that follow it on their connection.
type run struct {
	// refused says that the latest call was not accepted.
	refused bool
	spent   time.Duration
	// sendsAhead says that some call on the connection has followed another, so any call may have others behind it.
	sendsAhead bool
	answered   time.Time
}

// admit calls offer, unless the request follows others and must be passed over.
func (r *run) admit(ctx context.Context, request Request, offer func() error) (err error) {
	if request.Order == Follows {
		r.sendsAhead = true
	} else {
		r.spent = 0
	}
	began := time.Now()
	if request.Order == Follows && (r.refused || r.spent > longestRun || ctx.Err() != nil) {
		request.Batch.Release()
		err = errPassedOver
	} else {
		err = offer()
	}
	r.answered = time.Now()
	r.refused, r.spent = err != nil, r.spent+r.answered.Sub(began)
	return err
}

// mayGoOn reports whether further calls are likely to be on their way.
func (r *run) mayGoOn() bool { return r.sendsAhead && time.Since(r.answered) < allowedDelay }
