//go:build !race

package event

func poison([]byte) {}
