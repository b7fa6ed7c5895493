package http

import (
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"flume-agent/flume"
	"flume-agent/internal/net/httpbatch"
)

// rules says what each status means. The maps are keyed by a code, as in 404, or a class, as in 4XX.
type rules struct {
	Rollback        map[string]bool `key:"rollback.*" help:"Whether to send the event again, for a status (rollback.404) or a class (rollback.4XX). If not, and the status is no success, the event goes to the deadLetterChannel or is dropped."`
	Backoff         map[string]bool `key:"backoff.*" help:"Whether to pause before the next request, for a status or a class. It has no effect with format."`
	Count           map[string]bool `key:"incrementMetrics.*" help:"Whether the reply counts in EventDrainSuccessCount, for a status or a class."`
	DefaultRollback *bool           `key:"defaultRollback" help:"For a status without a rollback rule. Unset, true for all but 2XX."`
	DefaultBackoff  *bool           `key:"defaultBackoff" help:"For a status without a backoff rule. Unset, true for all but 2XX."`
	DefaultCount    *bool           `key:"defaultIncrementMetrics" help:"For a status without an incrementMetrics rule. Unset, true for a 2XX that is not rolled back."`
}

// verdict is what the rules make of one status.
type verdict struct {
	success, rollback, backoff, count bool
	// permanent says that the status blames the event itself, and no rule of the user's asks to retry it.
	permanent bool
}

func (r rules) judge(status int) verdict {
	code := strconv.Itoa(status)
	v := verdict{success: status/100 == 2}
	v.rollback = decide(r.Rollback, code, r.DefaultRollback, !v.success)
	v.backoff = decide(r.Backoff, code, r.DefaultBackoff, !v.success)
	v.count = decide(r.Count, code, r.DefaultCount, v.success && !v.rollback)
	blamesEvent := []int{http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity}
	v.permanent = slices.Contains(blamesEvent, status) && !decide(r.Rollback, code, nil, false)
	return v
}

func decide(byStatus map[string]bool, code string, byDefault *bool, otherwise bool) bool {
	for _, key := range []string{code, code[:1] + "XX", code[:1] + "xx"} {
		if answer, ok := byStatus[key]; ok {
			return answer
		}
	}
	if byDefault != nil {
		return *byDefault
	}
	return otherwise
}

// review warns of rules that cannot be what the user meant.
func (r rules) review(section flume.Config) {
	status := regexp.MustCompile(`^[1-9](\d\d|XX|xx)$`)
	for key := range section.Keys() {
		family, code, _ := strings.Cut(key, ".")
		if slices.Contains([]string{"rollback", "backoff", "incrementMetrics"}, family) && !status.MatchString(code) {
			section.Warnf(key, "matches no reply; name a status, as in %[1]s.404, or a class, as in %[1]s.4XX", family)
		}
	}
	for code := http.StatusOK; code < http.StatusMultipleChoices; code++ {
		if !r.judge(code).rollback {
			return
		}
	}
	section.Warnf("defaultRollback", "every event that the server accepts is sent again for ever; set %s = false", section.FullKey("rollback.2XX"))
}

// reviewForBatches warns of rules that batches do not follow.
func (rules) reviewForBatches(section flume.Config) {
	for key := range section.Keys() {
		family, code, _ := strings.Cut(key, ".")
		status, _ := strconv.Atoi(strings.Replace(strings.ToUpper(code), "XX", "00", 1)) // 0 is no status.
		if family == "backoff" || key == "defaultBackoff" {
			section.Warnf(key, "has no effect with format; a batch that is sent again always waits, and no other does")
		} else if family == "rollback" && httpbatch.Mendable(status) {
			section.Warnf(key, "has no effect with format; this status blames no event, so the batch is always sent again")
		}
	}
}
