package gateway

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// answer is what the gateway needs of a whole response or of one event, in any of the APIs.
type answer struct {
	Type         string `json:"type"`
	Model        string `json:"model"`
	ModelVersion string `json:"modelVersion"`
	// An event wraps the response so far in one of these.
	Message  inner `json:"message"`
	Response inner `json:"response"`
	// A Messages block of type "fallback" hands the rest of the response to another model.
	Block   handover                  `json:"content_block"`
	Content handovers                 `json:"content"`
	Headers map[string]jsontext.Value `json:"headers"`

	Usage         jsontext.Value `json:"usage"`
	UsageMetadata jsontext.Value `json:"usageMetadata"`
	Error         jsontext.Value `json:"error"`
	Choices       []ending       `json:"choices"`
	Candidates    []ending       `json:"candidates"`
}

type ending struct {
	Reason string `json:"finish_reason"` // matches finishReason too
}

type handover struct {
	To struct {
		Model string `json:"model"`
	} `json:"to"`
}

// handovers and inner pass over the plain text that some events have under the same keys.
type (
	handovers []handover
	inner     struct{ answer *answer }
)

func (list *handovers) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if dec.PeekKind() != '[' {
		return dec.SkipValue()
	}
	return json.UnmarshalDecode(dec, (*[]handover)(list))
}

func (i *inner) UnmarshalJSONFrom(dec *jsontext.Decoder) error {
	if dec.PeekKind() != '{' {
		return dec.SkipValue()
	}
	return json.UnmarshalDecode(dec, &i.answer)
}

// facts is what a response or an event says.
type facts struct {
	models []string
	usage  []jsontext.Value
	failed bool
	last   bool // the model has finished
}

var (
	answerOptions = json.JoinOptions(jsontext.AllowInvalidUTF8(true), json.MatchCaseInsensitiveNames(true))
	errUnreadable = errors.New("its response is not JSON with one plain reading")
)

// readAnswer reads a JSON object, or the array of them that Gemini sends for a stream without events.
func readAnswer(data []byte) (f facts, err error) {
	answers := make([]answer, 1)
	if bytes.HasPrefix(bytes.TrimSpace(data), []byte("[")) {
		err = json.Unmarshal(data, &answers, answerOptions)
	} else {
		err = json.Unmarshal(data, &answers[0], answerOptions)
	}
	if err != nil {
		return f, errUnreadable
	}
	for i := range answers {
		f.add(&answers[i])
	}
	return f, nil
}

func (f *facts) add(a *answer) {
	if a == nil {
		return
	}
	f.name(a.Model, strings.TrimPrefix(a.ModelVersion, "models/"), a.Block.To.Model)
	for _, block := range a.Content {
		f.name(block.To.Model)
	}
	for header, value := range a.Headers {
		if slices.ContainsFunc(modelHeaders, func(name string) bool { return strings.EqualFold(name, header) }) {
			f.name(strings.Trim(string(value), `[" ]`))
		}
	}
	for _, usage := range []jsontext.Value{a.Usage, a.UsageMetadata} {
		if usage.Kind() == '{' {
			f.usage = append(f.usage, usage)
		}
	}
	f.failed = f.failed || a.Type == "error" || a.Type == "response.failed" || a.Error.Kind() == '{' || a.Error.Kind() == '"' && len(a.Error) > len(`""`)
	f.last = f.last || a.Type == "message_stop" || a.Type == "response.completed" || a.Type == "response.incomplete" ||
		cmp.Or(slices.Concat(a.Choices, a.Candidates)...) != ending{}
	f.add(a.Message.answer)
	f.add(a.Response.answer)
}

func (f *facts) name(models ...string) {
	for _, model := range models {
		if model != "" {
			f.models = append(f.models, model)
		}
	}
}
