package gateway

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	// usualCeiling is the most tokens that the models of OpenAI and Anthropic write in one answer.
	usualCeiling = 128_000
	// leastThinking is the smallest thinking budget that Anthropic takes.
	leastThinking = 1024
)

// outputFields says where an API's requests limit their answer. Each field is a JSON pointer.
type outputFields struct {
	limits   []string // of the whole answer; the first is added to a request that has none
	thinking []string // of the thinking in it, which must stay below the limit
	answers  []string // how many answers are wanted
	ceiling  int64    // the most that a model writes if the request has no limit
}

// numbers holds the values that a request has for an API's outputFields.
type numbers map[string]int64

func (f outputFields) has(pointer string) bool {
	return slices.Contains(f.limits, pointer) || slices.Contains(f.thinking, pointer) || slices.Contains(f.answers, pointer)
}

// largest returns the largest of these fields, or zero if none is above that.
func (n numbers) largest(fields []string) (largest int64) {
	for _, field := range fields {
		largest = max(largest, n[field])
	}
	return largest
}

// asked returns how long a request's answer may be, and how many it asks for.
func (f outputFields) asked(n numbers) (limit, answers int64) {
	return cmp.Or(n.largest(f.limits), f.ceiling), max(n.largest(f.answers), 1)
}

// lower returns body with its output limited to limit, and every other byte as it was. It may write over body.
func (f outputFields) lower(body []byte, n numbers, limit int64) (_ []byte, err error) {
	changes := numbers{}
	for _, field := range f.limits {
		if value, present := n[field]; present && (value <= 0 || value > limit) {
			changes[field] = limit
		}
	}
	if len(changes) == 0 {
		changes[f.limits[0]] = limit
	}
	for _, field := range f.thinking {
		if n[field] >= limit {
			changes[field] = max(limit/2, leastThinking) // the other half is for the answer
		}
	}
	for field, value := range changes {
		if body, err = setNumber(body, strings.Split(field, "/")[1:], value); err != nil {
			return nil, fmt.Errorf("lower %s: %w", field, err)
		}
	}
	return body, nil
}

// setNumber sets the member at path of the JSON object in body, and adds the objects that lead to it.
// It edits in place, since a body may be tens of megabytes.
func setNumber(body []byte, path []string, number int64) ([]byte, error) {
	dec := jsontext.NewDecoder(bytes.NewBuffer(body), jsontext.AllowInvalidUTF8(true))
	nested := func(path []string) string {
		text := strconv.FormatInt(number, 10)
		for _, name := range slices.Backward(path) {
			text = `{"` + name + `":` + text + `}`
		}
		return text
	}
	for {
		if _, err := dec.ReadToken(); err != nil { // the opening brace
			return nil, err
		}
		start, empty := int(dec.InputOffset()), dec.PeekKind() == '}'
		found, err := seekMember(dec, path[0])
		if err != nil {
			return nil, err
		}
		if !found {
			member := nested(path)
			if member = member[1 : len(member)-1]; !empty {
				member += ","
			}
			return slices.Insert(body, start, []byte(member)...), nil
		}
		if path = path[1:]; len(path) == 0 || dec.PeekKind() != '{' {
			old, err := dec.ReadValue()
			if err != nil {
				return nil, err
			}
			end := int(dec.InputOffset())
			return slices.Replace(body, end-len(old), end, []byte(nested(path))...), nil
		}
	}
}

// seekMember reads an object's members up to the value of the one called name.
func seekMember(dec *jsontext.Decoder, name string) (found bool, _ error) {
	for dec.PeekKind() != '}' {
		key, err := dec.ReadToken()
		if err != nil || key.String() == name {
			return err == nil, err
		}
		if err := dec.SkipValue(); err != nil {
			return false, err
		}
	}
	return false, nil
}
