package job

import (
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/modelpin/modelpin/internal/secret"
)

const (
	maxKept  = 4 << 20  // of a reply, in a receipt
	maxBatch = 64 << 10 // of text that waits for a Flush
)

// Reply gathers a turn's text in flat memory. It hides secrets, even one that is split between
// chunks; the hash, the kept text and what is emitted are all of the text after that.
type Reply struct {
	secrets *secret.Set
	emit    func(text []byte)
	batch   []byte // belongs to the goroutine that adds

	mu        sync.Mutex
	hash      hash.Hash
	kept      strings.Builder
	truncated bool
}

// NewReply hands each batch of text to emit, which may be nil.
func NewReply(secrets *secret.Set, emit func(text []byte)) *Reply {
	return &Reply{secrets: secrets, emit: emit, hash: sha256.New()}
}

// Add takes the next chunk. Add, Flush and End are for one goroutine at a time.
func (r *Reply) Add(text []byte) {
	if r.batch = append(r.batch, text...); len(r.batch) >= maxBatch {
		r.Flush()
	}
}

// Flush passes on the text so far, but for an end that may be the start of a secret.
func (r *Reply) Flush() {
	if len(r.batch) == 0 {
		return
	}
	hidden, held := r.secrets.HidePart(r.batch)
	r.commit(hidden)
	r.batch = append(r.batch[:0], held...)
}

// End passes on all that is left.
func (r *Reply) End() {
	r.commit(r.secrets.Hide(r.batch))
	r.batch = nil
}

func (r *Reply) commit(text []byte) {
	if len(text) == 0 {
		return
	}
	r.mu.Lock()
	r.hash.Write(text)
	if !r.truncated {
		keep := min(len(text), maxKept-r.kept.Len())
		for r.truncated = keep < len(text); r.truncated && keep > 0 && !utf8.RuneStart(text[keep]); {
			keep--
		}
		r.keep(text[:keep])
	}
	r.mu.Unlock()
	if r.emit != nil {
		r.emit(text)
	}
}

// keep grows in steps of four that end at the limit: append's would leave several times that as garbage.
func (r *Reply) keep(text []byte) {
	if before := r.kept.String(); len(before)+len(text) > r.kept.Cap() {
		room := 1 << 10
		for room < len(before)+len(text) {
			room *= 4
		}
		r.kept.Reset()
		r.kept.Grow(room)
		r.kept.WriteString(before)
	}
	r.kept.Write(text)
}

// Text returns the first 4 MiB of what has been passed on, whether there was more, and the hash of it all.
func (r *Reply) Text() (text string, truncated bool, sha256 string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.kept.String(), r.truncated, hex.EncodeToString(r.hash.Sum(nil))
}
