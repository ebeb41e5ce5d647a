//go:build !unix

package main

import "os"

// pipeIsSpent cannot tell here without reading, so any pipe may hold input.
func pipeIsSpent(*os.File) bool { return false }
