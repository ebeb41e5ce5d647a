// Package userfile reads the files that users name on a command line.
package userfile

import (
	"bytes"
	"fmt"
	"io"
	"os"
)

// Read returns the file at path, or stdin for "-", without a leading byte-order mark.
// It refuses one of more than limit bytes without reading the rest.
func Read(path string, limit int64) ([]byte, error) {
	file := os.Stdin
	if path != "-" {
		var err error
		if file, err = os.Open(path); err != nil {
			return nil, err
		}
		defer file.Close()
	}
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	switch {
	case err != nil:
		return nil, err
	case int64(len(data)) > limit:
		return nil, &TooLargeError{path, limit}
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}), bytes.HasPrefix(data, []byte{0xfe, 0xff}):
		return nil, fmt.Errorf("%s is saved as UTF-16; save it as UTF-8", path)
	}
	return bytes.TrimPrefix(data, []byte("\ufeff")), nil
}

// TooLargeError is the refusal of a file that is past its limit.
type TooLargeError struct {
	Path  string
	Limit int64
}

func (e *TooLargeError) Error() string {
	if e.Limit < 1<<20 {
		return fmt.Sprintf("%s is larger than the limit of %d bytes", e.Path, e.Limit)
	}
	return fmt.Sprintf("%s is larger than the limit of %d MiB", e.Path, e.Limit>>20)
}
