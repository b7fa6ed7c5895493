//go:build !race

package flume

func poison([]byte) {}
