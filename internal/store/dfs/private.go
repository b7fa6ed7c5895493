package dfs

import (
	"fmt"
	"reflect"
)

// privateField returns a pointer to an unexported field of a library's struct, following a path of field
// names through pointers, or nil if one of those is nil. It is for the few things that the HDFS and Kerberos
// libraries have no option for. A version of a library that lacks the field gives an error, never a wrong write.
func privateField[Field, Owner any](owner *Owner, path ...string) (*Field, error) {
	value := reflect.ValueOf(owner)
	for _, name := range path {
		if value.Kind() != reflect.Pointer || value.Type().Elem().Kind() != reflect.Struct {
			value = reflect.Value{}
			break
		}
		if value.IsNil() {
			return nil, nil //nolint:nilnil // The field has no value to point to.
		}
		value = value.Elem().FieldByName(name)
	}
	if !value.IsValid() || value.Type() != reflect.TypeFor[Field]() {
		return nil, fmt.Errorf("this build's %T has no field %v of the type that the agent needs", owner, path)
	}
	return (*Field)(value.Addr().UnsafePointer()), nil
}
