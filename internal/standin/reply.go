package standin

import "cmp"

// The usage of every answer, in the receipt's terms: input leaves out cached tokens, and output includes
// reasoning. Each API spells these in its own way; Messages has no count of reasoning.
const (
	InputTokens     = 100
	OutputTokens    = 20
	ReasoningTokens = 5
	CacheReadTokens = 40
)

// Reply is a script's answer to one request.
type Reply struct {
	Text  string
	Model string    // answer as this model; the default is the request's
	Tool  *ToolCall // follows Text
	// ReroutedTo goes in the header in which OpenAI names the model that really answered.
	ReroutedTo string
	// Headers are further headers of the response, one "Name: value" on each line.
	Headers string
	// Raw, unless empty, is the response's whole body, sent as it is with Status and Headers.
	Raw string

	// A Status other than 0 and 200 makes the reply an error in the provider's shape, with Message.
	Status  int
	Message string
	// RetrySoon adds the headers that cut a client's wait before its next try.
	RetrySoon bool

	// StopReason is in the API's own words, such as "max_tokens" or "refusal" for Messages.
	// For Responses, it makes the response incomplete for that reason.
	StopReason string
	// RefusedAs is the category that Messages gives with the stop reason "refusal".
	RefusedAs string
	// Hang streams Text, then holds the response open until the client goes away or Close is called.
	Hang bool
}

// ToolCall asks the agent to run one of its tools.
type ToolCall struct {
	Name      string
	Namespace string // only Responses has these
	Input     string // a JSON object; empty means {}
}

func (c *ToolCall) input() string { return cmp.Or(c.Input, "{}") }

// stop picks the reply's stop reason, given the API's words for a plain end and for a tool call.
func (r Reply) stop(end, tool string) string {
	if r.Tool != nil {
		return cmp.Or(r.StopReason, tool)
	}
	return cmp.Or(r.StopReason, end)
}
