package main

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"sync"
)

// outputFile is --output. It is opened before the job, so that a bad path costs nothing, but what it
// held is replaced only once there is a reply. A nil one does nothing.
type outputFile struct {
	file    *os.File
	created bool

	once     sync.Once
	replaced bool
	err      error
}

func openOutput(path string) (*outputFile, error) {
	if path == "" {
		return nil, nil
	}
	_, err := os.Lstat(path)
	o := &outputFile{created: errors.Is(err, fs.ErrNotExist)}
	o.file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o666)
	return o, err
}

// tee returns a writer to both the file and w, which may be nil.
func (o *outputFile) tee(w io.Writer) io.Writer {
	switch {
	case o == nil:
		return w
	case w == nil:
		return o
	}
	return io.MultiWriter(o, w)
}

func (o *outputFile) replace() {
	if o == nil {
		return
	}
	o.once.Do(func() {
		o.replaced = true
		if info, err := o.file.Stat(); err == nil && info.Mode().IsRegular() {
			o.err = o.file.Truncate(0)
		}
	})
}

func (o *outputFile) Write(text []byte) (int, error) {
	o.replace()
	return o.file.Write(text)
}

func (o *outputFile) Close() error {
	if o == nil {
		return nil
	}
	o.once.Do(func() {})
	err := cmp.Or(o.err, o.file.Close())
	if o.created && !o.replaced {
		return os.Remove(o.file.Name())
	}
	return err
}
