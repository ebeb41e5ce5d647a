//go:build live && linux

package sandbox

// Machine lends the live tests the folders of the other tests.
var Machine = machine
