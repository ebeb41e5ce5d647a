package offer

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
)

const topic = "maxplayer"

// ErrUnsupportedVersion is the cause, for errors.Is, of refusing a private event or one of a later
// protocol version. Such an offer may name its model where this package cannot see it.
var ErrUnsupportedVersion = errors.New("only version 1 and public version 2 are supported")

// tagReader reads an event's tags by their leading strings. It keeps the first fault that it meets,
// so that a parser reads as a list of fields.
type tagReader struct {
	tags [][]string
	err  error
}

func (r *tagReader) failf(format string, args ...any) {
	if r.err == nil {
		r.err = fmt.Errorf(format, args...)
	}
}

// all returns the rest of each tag that starts with name.
func (r *tagReader) all(name ...string) [][]string {
	var found [][]string
	for _, tag := range r.tags {
		if len(tag) >= len(name) && slices.Equal(tag[:len(name)], name) {
			found = append(found, tag[len(name):])
		}
	}
	return found
}

// values returns the rest of the one tag that starts with name, or nil. A repeat is a fault:
// two readers could each take a different one.
func (r *tagReader) values(name ...string) []string {
	found := r.all(name...)
	if len(found) == 0 {
		return nil
	}
	if len(found) > 1 {
		r.failf("it repeats the tag %q", name)
	}
	return found[0]
}

func (r *tagReader) has(name ...string) bool { return len(r.all(name...)) > 0 }

func (r *tagReader) optional(name ...string) string {
	if !r.has(name...) {
		return ""
	}
	return r.required(name...)
}

func (r *tagReader) required(name ...string) string {
	values := r.values(name...)
	if len(values) == 0 {
		r.failf("it has no value for the tag %q", name)
		return ""
	}
	return values[0]
}

func (r *tagReader) number(name ...string) uint64 {
	text := r.required(name...)
	n, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		r.failf("its tag %q holds %.80q, which is not an unsigned 64-bit number", name, text)
	}
	return n
}

func (r *tagReader) hex32(name string) string {
	text := r.required(name)
	if !isHex(text, 32) {
		r.failf("its tag %q holds %.80q, which is not 64 lower-case hex digits", name, text)
		return ""
	}
	return text
}

// envelope checks what every event of the protocol carries. It returns the job tag of version 2.
func (r *tagReader) envelope() (job string) {
	if !r.has("t", topic) {
		r.failf("it lacks the tag %q", []string{"t", topic})
	}
	switch version, visibility := r.required("v"), r.optional("visibility"); {
	case version != "1" && version != "2":
		r.failf("it is of version %.80q: %w", version, ErrUnsupportedVersion)
	case visibility == "private" || version == "2" && visibility != "public":
		r.failf("it is private: %w", ErrUnsupportedVersion)
	case version == "2":
		return r.hex32("job")
	}
	return ""
}

// references returns the ids in the e tags that are marked as the root, and in those with no marker.
func (r *tagReader) references() (roots, unmarked []string) {
	for _, values := range r.all("e") {
		switch {
		case len(values) == 0:
			r.failf(`it has an empty "e" tag`)
		case len(values) < 3 || values[2] == "":
			unmarked = append(unmarked, values[0])
		case values[2] == "root":
			roots = append(roots, values[0])
		}
	}
	return roots, unmarked
}
