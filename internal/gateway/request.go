package gateway

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/go-json-experiment/json/jsontext"
)

const (
	maxName  = 256 // bytes in a model's id
	maxNames = 64  // distinct models in a request, and rows in a report
)

// requestedModels returns the model that a request is for, then every other that it names.
func requestedModels(r *http.Request, route route, body []byte) ([]string, error) {
	for _, encoding := range r.Header.Values("Content-Encoding") {
		if !strings.EqualFold(encoding, "identity") {
			return nil, errors.New("its body is compressed")
		}
	}
	model, others, err := readRequest(body)
	if err != nil {
		return nil, err
	}
	if route.api == gemini {
		if model != "" {
			others = append(others, strings.TrimPrefix(model, "models/"))
		}
		model = route.model
	}
	if model == "" {
		return nil, errors.New("it names none")
	}
	for _, fields := range []map[string][]string{r.URL.Query(), r.Header} {
		for name, values := range fields {
			if namesModels(fold(name)) {
				others = append(others, values...)
			}
		}
	}
	return append([]string{model}, others...), nil
}

// scope says what the strings in a part of a request are.
type scope int

const (
	settings     scope = iota // parameters and tool definitions: a member that is named like a model is one
	conversation              // what was said: only a tool defined along the way is looked into
	naming                    // the value of a member that names models
)

// fold reduces a key to what the most lenient reader would take it for.
func fold(key string) string { return string(appendFolded(nil, []byte(key))) }

func appendFolded(folded, key []byte) []byte {
	for _, r := range string(key) {
		if r < 'a' || r > 'z' {
			r = unicode.ToLower(unicode.ToUpper(r))
		}
		if r >= 'a' && r <= 'z' {
			folded = append(folded, byte(r))
		}
	}
	return folded
}

func namesModels(folded string) bool {
	return slices.ContainsFunc([]string{"model", "models", "modelid", "modelname", "modellist", "fallback", "fallbacks", "deploymentid"},
		func(suffix string) bool { return strings.HasSuffix(folded, suffix) })
}

// isUserData reports whether a member holds schemas, a tool's input or output, or labels. Those may say "model" freely.
func isUserData(folded string) bool {
	switch folded {
	case "input", "args", "arguments", "response", "parameters", "inputexamples", "metadata", "clientmetadata", "labels", "variables", "headers":
		return true
	}
	return strings.HasSuffix(folded, "schema")
}

type requestReader struct {
	*jsontext.Decoder
	model  string
	others []string
}

// readRequest returns a body's own "model", if it has one, and the other models that it names.
// It fails wherever two JSON readers could disagree about them.
func readRequest(body []byte) (model string, others []string, err error) {
	// An agent that shortens a tool's output can split a surrogate pair, so only names must be valid text.
	r := requestReader{Decoder: jsontext.NewDecoder(bytes.NewBuffer(body), jsontext.AllowInvalidUTF8(true))}
	if r.PeekKind() != '{' {
		return "", nil, errors.New("its body is not a JSON object")
	}
	if err := r.value(settings); errors.Is(err, jsontext.ErrDuplicateName) {
		return "", nil, errors.New("its body has a key twice")
	} else if _, syntax := errors.AsType[*jsontext.SyntacticError](err); syntax {
		return "", nil, errors.New("its body is not valid JSON") // the decoder's words would quote it
	} else if err != nil {
		return "", nil, err
	}
	if _, err := r.ReadToken(); !errors.Is(err, io.EOF) {
		return "", nil, errors.New("something follows its body")
	}
	return r.model, r.others, nil
}

func (r *requestReader) value(in scope) error {
	kind := r.PeekKind()
	if kind == '"' && in == naming {
		name, err := r.name()
		if err != nil || slices.Contains(r.others, name) {
			return err
		}
		if r.others = append(r.others, name); len(r.others) > maxNames {
			return fmt.Errorf("it names more than %d", maxNames)
		}
		return nil
	}
	if kind != '{' && kind != '[' {
		return r.SkipValue()
	}
	next := r.value
	if kind == '{' {
		next = r.member
	}
	_, err := r.ReadToken()
	for err == nil && r.PeekKind() != '}' && r.PeekKind() != ']' {
		err = next(in)
	}
	if err == nil {
		_, err = r.ReadToken()
	}
	return err
}

func (r *requestReader) member(in scope) error {
	quoted, err := r.ReadValue()
	if err != nil {
		return err
	}
	var keyBuffer, foldBuffer [32]byte                      // a request has thousands of keys, and these keep them off the heap
	key, _ := jsontext.AppendUnquote(keyBuffer[:0], quoted) // it replaces invalid text
	top := r.StackDepth() == 1
	switch folded := string(appendFolded(foldBuffer[:0], key)); {
	case top && string(key) == "model":
		r.model, err = r.name()
		return err
	case top && folded == "model":
		return fmt.Errorf("it spells the key %q", clip(string(key)))
	case top && (folded == "messages" || folded == "input" || folded == "contents"):
		return r.value(conversation)
	case isUserData(folded):
		return r.SkipValue()
	case in == conversation && folded != "tools" && folded != "tool":
		return r.value(conversation)
	case namesModels(folded):
		return r.value(naming)
	case in == naming && r.PeekKind() != '{' && folded != "speed": // {"id": "b"}, or {"a": ["b"]} for "after a, try b"
		return r.value(naming)
	default:
		return r.value(settings)
	}
}

func (r *requestReader) name() (string, error) {
	token, err := r.ReadToken()
	if err != nil {
		return "", err
	}
	if token.Kind() != '"' {
		return "", errors.New("it is not a string")
	}
	name := token.String()
	if name == "" || len(name) > maxName || strings.ContainsRune(name, utf8.RuneError) {
		return "", fmt.Errorf("it is not valid text of 1 to %d bytes", maxName)
	}
	return name, nil
}
