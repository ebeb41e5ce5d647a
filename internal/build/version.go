// Package build knows the version of this build.
package build

import "runtime/debug"

const module = "github.com/modelpin/modelpin"

// release is set by the linker in a release archive.
var release string

// Version returns the release's version, else the module's as the go command recorded it.
func Version() string {
	if release != "" {
		return release
	}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append(info.Deps, &info.Main) {
			if m.Path == module && m.Version != "" {
				return m.Version
			}
		}
	}
	return "(devel)"
}
