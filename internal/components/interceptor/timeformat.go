package interceptor

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"flume-agent/internal/format/isotime"
	"flume-agent/internal/java/javatime"
)

// timeFormat is an option that says how a time is written: as text, or else as a count of units since 1970.
type timeFormat struct {
	read func(text string, zone *time.Location) (time.Time, error)
	unit time.Duration
}

func (f *timeFormat) UnmarshalText(text []byte) error {
	switch strings.ToLower(string(text)) {
	case "millis":
		f.unit = time.Millisecond
	case "seconds":
		f.unit = time.Second
	case isotime.Name:
		f.read = isotime.Parse
	default:
		layout, err := javatime.CompileLayout(string(text))
		if err != nil {
			return fmt.Errorf("must be millis, seconds, iso8601 or a pattern: %w", err)
		}
		f.read = layout.Parse
	}
	return nil
}

func (f timeFormat) parse(text string, zone *time.Location) (time.Time, error) {
	if f.read != nil {
		return f.read(text, zone)
	}
	count, err := strconv.ParseFloat(text, 64)
	if err != nil || math.IsNaN(count) {
		return time.Time{}, errors.New("the time is not a number")
	}
	const year10000 = 253_402_300_800
	if math.Abs(count*f.unit.Seconds()) >= year10000 {
		return time.Time{}, errors.New("the time is past the year 9999, so its unit must be a smaller one")
	}
	// Rounding to microseconds undoes the error of a binary fraction.
	whole, fraction := math.Modf(count)
	micros := f.unit.Microseconds()
	return time.UnixMicro(int64(whole)*micros + int64(math.Round(fraction*float64(micros)))), nil
}

// looksLikeSeconds reports whether t was read as milliseconds from ten digits, as seconds have had since 2001.
func (f timeFormat) looksLikeSeconds(t time.Time) bool {
	return f.unit == time.Millisecond && t.UnixMilli() >= 1e9 && t.UnixMilli() < 1e10
}
