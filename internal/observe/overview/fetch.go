package overview

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"time"
)

const fetchTimeout = 10 * time.Second

// Fetch asks a running agent for its report, at the status route of its socket or its monitoring port.
func Fetch(ctx context.Context, client *http.Client, url string) (report Report, err error) {
	ctx, cancel := context.WithTimeout(ctx, fetchTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return report, err
	}
	response, err := client.Do(request)
	if err != nil {
		return report, fmt.Errorf("the agent does not answer: %w", err)
	}
	defer response.Body.Close()
	if json.NewDecoder(response.Body).Decode(&report) != nil || report.Level.rank() < 0 {
		return report, fmt.Errorf("the answer (%s) is no status report: it is from another program, or from an older agent", response.Status)
	}
	return report, nil
}
