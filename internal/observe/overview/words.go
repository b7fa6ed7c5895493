package overview

import (
	"fmt"
	"math"
	"strings"
	"time"

	"github.com/dustin/go-humanize"

	"flume-agent/internal/observe/status"
)

const (
	day = 24 * time.Hour
	// farFuture is as far as a forecast goes.
	farFuture = 365 * day
)

// duration gives a time roughly, in the largest unit of which it has two.
func duration(d time.Duration) string {
	switch {
	case d >= 2*day:
		return fmt.Sprintf("%d days", d/day)
	case d >= 2*time.Hour:
		return fmt.Sprintf("%d h", d/time.Hour)
	case d >= 2*time.Minute:
		return fmt.Sprintf("%d min", d/time.Minute)
	default:
		return fmt.Sprintf("%d s", max(d, 0)/time.Second)
	}
}

func number(n int64) string { return humanize.Comma(n) }
func bytes(n int64) string  { return humanize.Bytes(uint64(max(n, 0))) }
func events(n int64) string { return count(n, "event") }

func count[N int | int64](n N, noun string) string {
	return number(int64(n)) + " " + noun + agree(n, "", "s")
}

// agree returns the word that goes with one thing, or with several.
func agree[N int | int64](n N, one, several string) string {
	if n == 1 {
		return one
	}
	return several
}

func rate(perSecond float64) string {
	if perSecond > 0 && perSecond < 10 {
		return fmt.Sprintf("%.2g events/s", perSecond)
	}
	return number(int64(math.Round(perSecond))) + " events/s"
}

// title names components of one kind at the start of a sentence, as in "Sinks k1 and k2".
func title(kind status.Kind, names ...string) string {
	last := len(names) - 1
	list := names[last]
	if last > 0 {
		list = strings.Join(names[:last], ", ") + " and " + list
	}
	return string(kind[:1]) + strings.ToLower(string(kind[1:])) + agree(len(names), "", "s") + " " + list
}

func heldUp(sources []string) string {
	return fmt.Sprintf("%s %s held up by a full channel.", title(status.Source, sources...), agree(len(sources), "is", "are"))
}

// quote makes a name one word of a shell command.
func quote(name string) string {
	if strings.Trim(name, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./") == "" {
		return name
	}
	return "'" + strings.ReplaceAll(name, "'", `'\''`) + "'"
}
