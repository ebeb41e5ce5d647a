package proc

import (
	"io"
	"sync"
)

const tailSize = 64 << 10

// tail keeps the end of a stream.
type tail struct {
	mu   sync.Mutex
	kept []byte
}

func (t *tail) drain(r io.Reader) {
	chunk := make([]byte, 1<<10)
	for {
		n, err := r.Read(chunk)
		t.mu.Lock()
		if len(t.kept)+n > 2*tailSize {
			t.kept = t.kept[:copy(t.kept, t.kept[len(t.kept)-tailSize:])]
		}
		t.kept = append(t.kept, chunk[:n]...)
		t.mu.Unlock()
		if err != nil {
			return
		}
		if n == len(chunk) && n < tailSize { // only a talkative agent earns a large buffer
			chunk = make([]byte, 2*n)
		}
	}
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.kept[max(0, len(t.kept)-tailSize):])
}
