//go:build !linux && !darwin

package node

func diskSize(string) uint64 { return 0 }
