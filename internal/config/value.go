package config

import (
	"cmp"
	"encoding"
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"flume-agent/internal/format/option"
)

// parse stores one value's text in v.
func parse(v reflect.Value, text string, o option.Option) error {
	if v.Kind() == reflect.Pointer {
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	if self, ok := reflect.TypeAssert[encoding.TextUnmarshaler](v.Addr()); ok {
		return self.UnmarshalText([]byte(text))
	}
	switch v.Kind() {
	case reflect.String:
		choice, err := choose(text, o.OneOf)
		v.SetString(choice)
		return err
	case reflect.Bool:
		choice, err := choose(text, []string{"true", "false"})
		v.SetBool(choice == "true")
		return err
	case reflect.Int, reflect.Int32, reflect.Int64:
		return parseInteger(v, text, o)
	case reflect.Float64:
		n, err := strconv.ParseFloat(text, 64)
		if err != nil || math.IsNaN(n) {
			return fmt.Errorf("%q is not a number", text)
		}
		v.SetFloat(n)
		return checkRange(n, o)
	case reflect.Slice:
		return parseList(v, text, o)
	default:
		return fmt.Errorf("an option cannot be a %s", v.Type())
	}
}

func choose(text string, choices []string) (string, error) {
	if len(choices) == 0 {
		return text, nil
	}
	if i := slices.IndexFunc(choices, func(c string) bool { return strings.EqualFold(c, text) }); i >= 0 {
		return choices[i], nil
	}
	return "", fmt.Errorf("%q is not one of %s", text, strings.Join(choices, ", "))
}

func parseInteger(v reflect.Value, text string, o option.Option) error {
	n, err := strconv.ParseInt(text, 10, v.Type().Bits())
	if err != nil {
		if o.Unit != "" {
			return fmt.Errorf("%q is not a whole number (the unit is %s)", text, o.Unit)
		}
		return fmt.Errorf("%q is not a whole number", text)
	}
	if err := checkRange(float64(n), o); err != nil {
		return err
	}
	if v.Type() == reflect.TypeFor[time.Duration]() {
		unit := int64(time.Millisecond)
		if o.Unit == "s" {
			unit = int64(time.Second)
		}
		// People write Long.MAX_VALUE for "never". A century means the same and leaves room to add.
		const century = int64(100 * 365 * 24 * time.Hour)
		n = max(min(n, century/unit), -century/unit) * unit
	}
	v.SetInt(n)
	return nil
}

func checkRange(n float64, o option.Option) error {
	lowest := cmp.Or(o.Min, "0")
	if limit, err := strconv.ParseFloat(lowest, 64); err == nil && n < limit {
		return fmt.Errorf("must be at least %s", lowest)
	}
	if limit, err := strconv.ParseFloat(o.Max, 64); err == nil && n > limit {
		return fmt.Errorf("must be at most %s", o.Max)
	}
	return nil
}

func parseList(v reflect.Value, text string, o option.Option) error {
	items := strings.Fields(text)
	if o.Sep != "" {
		items = strings.Split(text, o.Sep)
	}
	v.SetZero()
	for _, item := range items {
		item = strings.TrimSpace(item)
		if item == "" {
			continue
		}
		element := reflect.New(v.Type().Elem()).Elem()
		if err := parse(element, item, o); err != nil {
			return err
		}
		v.Set(reflect.Append(v, element))
	}
	return nil
}
