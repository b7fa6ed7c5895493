package fields

import (
	"errors"
	"time"

	"flume-agent/internal/format/isotime"
)

var errAccessTime = errors.New("the time is neither like 25/Dec/2026:10:00:00 +0100 nor ISO 8601")

// AccessTime reads the time of an access log, such as 25/Dec/2026:10:00:00 +0100, or else ISO 8601, which nginx can log.
// It is several times as fast as a date pattern.
func AccessTime(text string, zone *time.Location) (time.Time, error) {
	if t, ok := commonLogTime(text); ok {
		return t, nil
	}
	t, err := isotime.Parse(text, zone)
	if err != nil {
		return t, errAccessTime
	}
	return t, nil
}

func commonLogTime(s string) (time.Time, bool) {
	if len(s) != len("25/Dec/2026:10:00:00 +0100") ||
		s[2] != '/' || s[6] != '/' || s[11] != ':' || s[14] != ':' || s[17] != ':' || s[20] != ' ' || s[21] != '+' && s[21] != '-' {
		return time.Time{}, false
	}
	day, month, century, year := twoDigits(s[0], s[1]), monthNamed(s[3:6]), twoDigits(s[7], s[8]), twoDigits(s[9], s[10])
	hour, minute, second := twoDigits(s[12], s[13]), twoDigits(s[15], s[16]), twoDigits(s[18], s[19])
	zoneHours, zoneMinutes := twoDigits(s[22], s[23]), twoDigits(s[24], s[25])
	if century > 99 || year > 99 || hour > 23 || minute > 59 || second > 60 || zoneHours > 23 || zoneMinutes > 59 {
		return time.Time{}, false
	}
	if year += 100 * century; !isotime.DayExists(year, month, day) {
		return time.Time{}, false
	}
	offset := zoneHours*60 + zoneMinutes
	if s[21] == '-' {
		offset = -offset
	}
	midnight := time.Date(year, time.Month(month), day, 0, 0, 0, 0, time.UTC).Unix()
	return time.Unix(midnight+int64((hour*60+minute-offset)*60+second), 0), true
}

// twoDigits returns 100 for what is not two digits.
func twoDigits(tens, ones byte) int {
	if tens-'0' > 9 || ones-'0' > 9 {
		return 100
	}
	return int(tens-'0')*10 + int(ones-'0')
}

// monthNamed returns 0 for an unknown name.
func monthNamed(name string) int {
	const names = "JanFebMarAprMayJunJulAugSepOctNovDec"
	for i := 0; i < len(names); i += 3 {
		if names[i] == name[0] && names[i+1] == name[1] && names[i+2] == name[2] {
			return i/3 + 1
		}
	}
	return 0
}
