package otlp

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"go.uber.org/zap"

	"flume-agent/flume"
	"flume-agent/internal/format/otlp"
	"flume-agent/internal/net/httpserver"
)

const (
	// leastAllowance lets a usual batch of an SDK through, however small maxRequestSize is.
	leastAllowance = 8 << 20
	// usualRecord and largestGuess size a batch, so that it can be a recycled one.
	usualRecord, largestGuess = 128, 8192
)

var (
	errNoRecords = errors.New("a request has no log records, and whatever else it holds is ignored; check that the sender speaks OTLP")
	errPath      = httpserver.StatusError{Status: http.StatusNotFound, Err: errors.New("this port takes only logs, at " + otlp.Path)}
	errType      = httpserver.StatusError{
		Status: http.StatusUnsupportedMediaType,
		Err:    errors.New("the Content-Type is neither " + string(otlp.Protobuf) + " nor " + string(otlp.JSON)),
	}
)

// protocol is the server's side of OTLP over HTTP.
type protocol struct {
	flume.Stateless
	limits httpserver.Limits
	env    *flume.Env
}

func encodingOf(r *http.Request) (otlp.Encoding, bool) {
	return otlp.EncodingOf(r.Header.Get("Content-Type"))
}

func (p protocol) Admit(r *http.Request) (httpserver.BodyRules, error) {
	rules := httpserver.BodyRules{Limit: p.limits.RequestLimit()}
	if err := httpserver.CheckMethod(r, http.MethodPost); err != nil {
		return rules, err
	}
	if r.URL.Path != otlp.Path {
		return rules, errPath
	}
	if _, known := encodingOf(r); !known {
		return rules, errType
	}
	return rules, nil
}

func (p protocol) Decode(r httpserver.Request) (*flume.Batch, httpserver.Reply, error) {
	encoding, _ := encodingOf(r.Request)
	batch := r.Memory.View(min(len(r.Content)/usualRecord, largestGuess))
	response, err := p.addEvents(batch, r.Content, encoding, r.Meter.Charge)
	if err != nil {
		batch.Release()
		return nil, httpserver.Reply{}, err
	}
	// Unknown fields are to be ignored, so any JSON object passes for a request. An empty one is a probe.
	if len(batch.Events) == 0 && len(bytes.Trim(r.Content, "{} \t\r\n")) > 0 {
		p.env.Metrics.Note(fmt.Errorf("request from %s: %w", r.RemoteAddr, errNoRecords))
		p.env.Log.Warn(errNoRecords.Error(), zap.String("peer", r.RemoteAddr))
	}
	return batch, httpserver.Reply{ContentType: string(encoding), Body: response.Encode(encoding)}, nil
}

// addEvents adds even the events that are too large, and which its response therefore rejects.
func (p protocol) addEvents(batch *flume.Batch, request []byte, encoding otlp.Encoding, charge func(int) error) (response otlp.Response, err error) {
	limits := otlp.Limits{Allowance: max(p.limits.MaxRequestSize, leastAllowance), Charge: charge}
	if err := otlp.Decode(batch, request, encoding, limits, time.Now()); errors.Is(err, otlp.ErrTooMuch) {
		return response, fmt.Errorf("%w: %w", p.limits.RequestLimit(), err)
	} else if err != nil {
		return response, err
	}
	for _, e := range batch.Events {
		if p.isTooLarge(e) {
			response.Rejected++
		}
	}
	switch response.Rejected {
	case 0:
	case int64(len(batch.Events)):
		err = p.limits.EventLimit()
	default:
		response.Reason = p.limits.EventLimit().Error()
	}
	return response, err
}

func (p protocol) isTooLarge(e flume.Event) bool { return e.Bytes() > p.limits.MaxEventSize }

// sieve drops the events that a partial success reports, and counts them only once put has taken
// the rest. After a failure the sender still has them, and sends them again.
func (p protocol) sieve(batch *flume.Batch, put func(*flume.Batch) error) error {
	all := len(batch.Events)
	batch.Events = slices.DeleteFunc(batch.Events, p.isTooLarge)
	dropped := all - len(batch.Events)
	err := put(batch)
	if err == nil && dropped > 0 {
		p.env.Lose(flume.Loss{Reason: flume.TooLarge, Events: int64(dropped)}, "rejected log records that are larger than maxEventSize")
	}
	return err
}

func (protocol) Explain(r *http.Request, why error) httpserver.Reply {
	encoding, _ := encodingOf(r)
	return httpserver.Reply{ContentType: string(encoding), Body: otlp.EncodeStatus(why.Error(), encoding)}
}
