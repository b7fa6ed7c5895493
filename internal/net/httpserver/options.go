package httpserver

import (
	"fmt"
	"time"

	"flume-agent/internal/net/tcpserver"
	"flume-agent/internal/net/tlsconf"
)

// Options is the keys that every HTTP source has, to embed in its options.
// The port is the type's own key, since only some protocols have a usual one.
type Options struct {
	Bind string `key:"bind" default:"0.0.0.0" help:"The address to listen on."`
	Login
	Limits
	tcpserver.Options
	tlsconf.Server
}

// Limits is the keys that bound requests.
type Limits struct {
	MaxEventSize   int           `key:"maxEventSize" default:"16777216" min:"1" unit:"bytes" help:"The largest event."`
	MaxRequestSize int           `key:"maxRequestSize" default:"67108864" min:"1" unit:"bytes" help:"The largest request, after decompression."`
	RequestBudget  int           `key:"requestBudget" default:"134217728" min:"1" unit:"bytes" help:"The memory for all requests in progress. Beyond it, one request at a time is read, and those whose senders have stalled are ended."`
	RequestTimeout time.Duration `key:"requestTimeout" default:"60000" min:"1" unit:"ms" help:"How long a client may take to send one request."`
}

// RequestLimit returns maxRequestSize.
func (l Limits) RequestLimit() Limit { return Limit{"maxRequestSize", l.MaxRequestSize} }

// EventLimit returns maxEventSize, which is for the protocol to enforce.
func (l Limits) EventLimit() Limit { return Limit{"maxEventSize", l.MaxEventSize} }

// Limit is a size and the key that sets it. As an error, it says that the size was exceeded, and is answered with 413.
type Limit struct {
	Key   string
	Bytes int
}

func (l Limit) Error() string { return fmt.Sprintf("too large: %s is %d bytes", l.Key, l.Bytes) }
