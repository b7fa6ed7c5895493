package javatime

import (
	"fmt"
	"strings"
	"sync"
	"time"
	_ "time/tzdata" // Java brings its own zones, and a bare container has none.
)

// Zone is an option that names a time zone. Unset, it is the local zone.
type Zone struct{ location *time.Location }

// UnmarshalText looks the name up with LoadZone.
func (z *Zone) UnmarshalText(name []byte) (err error) {
	z.location, err = LoadZone(string(name))
	return err
}

// Location returns the zone.
func (z Zone) Location() *time.Location {
	if z.location == nil {
		return time.Local
	}
	return z.location
}

// loaded caches zones by name, since a ZZZ field names one in every event.
var loaded sync.Map

// LoadZone takes the names of java.util.TimeZone: Asia/Shanghai, GMT+8,
// GMT-05:30, PST. A name that Java would silently take for GMT is an error.
func LoadZone(name string) (*time.Location, error) {
	if cached, ok := loaded.Load(name); ok {
		zone, _ := cached.(*time.Location)
		return zone, nil
	}
	if zone, ok := customZone(name); ok {
		return zone, nil
	}
	zone, err := time.LoadLocation(regionOf(name))
	if err != nil || name == "" || name == "Local" || strings.Contains(name, "//") {
		return nil, fmt.Errorf("unknown time zone %q; write a name such as UTC, Asia/Shanghai or GMT+8", name)
	}
	loaded.Store(strings.Clone(name), zone)
	return zone, nil
}

// customZone reads GMT+h, GMT+hh, GMT+hmm, GMT+hhmm and GMT+h:mm.
func customZone(name string) (*time.Location, bool) {
	offset, ok := strings.CutPrefix(name, "GMT")
	if !ok || len(offset) < 2 || offset[0] != '+' && offset[0] != '-' {
		return nil, false
	}
	if len(offset) == 4 && !strings.Contains(offset, ":") {
		offset = offset[:1] + "0" + offset[1:]
	}
	r := reading{rest: offset}
	if !r.readOffset() || r.rest != "" {
		return nil, false
	}
	minutes := max(r.offset, -r.offset) / 60
	return time.FixedZone(fmt.Sprintf("GMT%c%02d:%02d", offset[0], minutes/60, minutes%60), r.offset), true
}

// regionOf expands the three-letter names of java.time.ZoneId.SHORT_IDS.
//
//nolint:misspell // One of the names looks like a slip for "etc".
func regionOf(name string) string {
	const shortIDs = `ACT=Australia/Darwin AET=Australia/Sydney AGT=America/Argentina/Buenos_Aires ART=Africa/Cairo
		AST=America/Anchorage BET=America/Sao_Paulo BST=Asia/Dhaka CAT=Africa/Harare CNT=America/St_Johns
		CST=America/Chicago CTT=Asia/Shanghai EAT=Africa/Addis_Ababa ECT=Europe/Paris IET=America/Indiana/Indianapolis
		IST=Asia/Kolkata JST=Asia/Tokyo MIT=Pacific/Apia NET=Asia/Yerevan NST=Pacific/Auckland PLT=Asia/Karachi
		PNT=America/Phoenix PRT=America/Puerto_Rico PST=America/Los_Angeles SST=Pacific/Guadalcanal VST=Asia/Ho_Chi_Minh`
	for pair := range strings.FieldsSeq(shortIDs) {
		if region, ok := strings.CutPrefix(pair, name+"="); ok {
			return region
		}
	}
	return name
}

// abbreviations gives the hours east of UTC for the zone names that a time may hold.
var abbreviations = map[string]int{
	"UT": 0, "UTC": 0, "GMT": 0, "WET": 0, "WEST": 1, "CET": 1, "CEST": 2, "EET": 2, "EEST": 3, "MSK": 3,
	"HKT": 8, "SGT": 8, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13,
	"EDT": -4, "EST": -5, "CDT": -5, "CST": -6, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8, "HST": -10,
}

// jodaRegions holds the abbreviations that Joda takes for a region, whatever the season.
var jodaRegions = map[string]string{
	"EST": "America/New_York", "CST": "America/Chicago", "MST": "America/Denver", "PST": "America/Los_Angeles",
	"EDT": "America/New_York", "CDT": "America/Chicago", "MDT": "America/Denver", "PDT": "America/Los_Angeles",
}
