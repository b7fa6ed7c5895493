package control

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"flume-agent/internal/observe/logging"
	"flume-agent/internal/observe/tap"
)

// Tap is a request for samples.
type Tap struct {
	Socket, Component string
	// Rate is the most samples a second. Count is how many to print, or 0 for no end.
	Rate, Count int
}

// Print writes samples to w, one to a line, until it has enough or ctx ends.
func (t Tap) Print(ctx context.Context, w io.Writer) error {
	query := url.Values{"component": {t.Component}, "rate": {strconv.Itoa(t.Rate)}}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://agent/tap?"+query.Encode(), nil)
	if err != nil {
		return err
	}
	response, err := Client(t.Socket).Do(request)
	if err != nil {
		return fmt.Errorf("%s: %w", t.Socket, err)
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		reason, _ := io.ReadAll(response.Body)
		return errors.New(strings.TrimSpace(string(reason)))
	}
	decoder := json.NewDecoder(response.Body)
	for printed := 0; printed < t.Count || t.Count == 0; printed++ {
		var sample tap.Sample
		if err := decoder.Decode(&sample); err != nil {
			return fmt.Errorf("the agent stopped, or no longer has %s", t.Component)
		}
		line := logging.Printable(append(append(sample.Headers.AppendText(nil), ' '), sample.Body...))
		if sample.Cut > 0 {
			line += fmt.Sprintf("… (%d more bytes)", sample.Cut)
		}
		if _, err := fmt.Fprintln(w, line); err != nil {
			return err
		}
	}
	return nil
}
