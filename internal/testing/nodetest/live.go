//go:build live

package nodetest

const live = true
