package elasticsearch

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// deepestCause bounds the chain of causes that is read.
const deepestCause = 5

// The server answers 400 to faults of the cluster as well as to those of a document. These are the cluster's.
var (
	clusterFaults = []string{
		"index_closed_exception",
		"validation_exception", // The shard limit.
		"index_creation_exception", "invalid_index_template_exception", "invalid_alias_name_exception", "settings_exception",
		"resource_already_exists_exception", "resource_not_found_exception", "index_not_found_exception",
		"routing_missing_exception", // The mapping needs a routing, which the sink never gives.
		"circuit_breaking_exception",
	}
	// These have only a general type. They are anchored, because other reasons quote the document.
	clusterReasons = regexp.MustCompile(`^(` + strings.Join([]string{
		`pipeline with id \[`,
		`Pipeline processor configured for non-existent pipeline`,
		`final pipeline \[.*\] can't change the target index`,
		`no write index is defined for alias`,
		`[Aa]lias \[.*\] has more than one`,
		`Validation Failed: 1: this action would add`,
		`cannot create index with name \[`,
		`unknown setting \[`,
	}, "|") + `)`)
)

// judge reads one item's result. Only a fault of the event itself rejects it; what an
// operator can put right, such as a missing right or a closed index, is retried.
// It reports whether an earlier try had already delivered the event.
func (it *item) judge(result gjson.Result) (repeated bool) {
	var action string
	result.ForEach(func(name, outcome gjson.Result) bool {
		action, result = name.Str, outcome
		return false
	})
	status := result.Get("status").Int()
	if status/100 == 2 || action == "delete" && status == http.StatusNotFound {
		return false
	}
	if status == http.StatusConflict && it.own.known && result.Get("_id").Str == string(it.own.appendID(nil)) {
		return true
	}
	failure := result.Get("error")
	it.err = fmt.Errorf("status %d from index %s: %s", status, result.Get("_index").Str, describe(failure))
	chain := causes(failure)
	switch status {
	case http.StatusBadRequest:
		it.rejected = !slices.ContainsFunc(chain, isClusterFault)
		it.needsTime = it.undated && slices.ContainsFunc(chain, missesTimestamp)
	case http.StatusInternalServerError:
		// The pipeline's fail processor has turned this document down.
		it.rejected = failure.Get("type").Str == "fail_processor_exception"
	case http.StatusConflict:
		// A pipeline or a time series made an id that is taken, and will stay so.
		it.rejected = action == "create"
	case http.StatusRequestEntityTooLarge:
		it.rejected = true
	}
	return false
}

// causes returns an error, its cause, and so on.
func causes(failure gjson.Result) (chain []gjson.Result) {
	for ; failure.IsObject() && len(chain) < deepestCause; failure = failure.Get("caused_by") {
		chain = append(chain, failure)
	}
	return chain
}

func isClusterFault(cause gjson.Result) bool {
	reason := cause.Get("reason").Str
	// This circuit breaker trips on the text of one document.
	if strings.HasPrefix(reason, "[scripting] Regular expression considered too many characters") {
		return false
	}
	return slices.Contains(clusterFaults, cause.Get("type").Str) || clusterReasons.MatchString(reason)
}

// missesTimestamp knows a data stream's refusal, whose words differ by server and version.
func missesTimestamp(cause gjson.Result) bool {
	reason := cause.Get("reason").Str
	return strings.Contains(reason, "timestamp field") && strings.Contains(reason, timestampField)
}

// describe leaves out the server's quotations of the document, since errors reach the status page.
func describe(failure gjson.Result) string {
	if !failure.IsObject() {
		return fmt.Sprintf("%.500s", failure.Str)
	}
	var parts []string
	var value string
	for _, cause := range causes(failure) {
		reason, _, _ := strings.Cut(cause.Get("reason").Str, "\n at [Source:")
		reason, preview, found := strings.Cut(reason, ". Preview of field's value: '")
		if found {
			value = strings.TrimSuffix(preview, "'")
		}
		if value != "" {
			reason = strings.NewReplacer(`"`+value+`"`, `"…"`, "'"+value+"'", "'…'", "["+value+"]", "[…]").Replace(reason)
		}
		parts = append(parts, fmt.Sprintf("%s: %.500s", cause.Get("type").Str, reason))
	}
	return strings.Join(parts, "; caused by ")
}
