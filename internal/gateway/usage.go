package gateway

import (
	"cmp"

	"github.com/go-json-experiment/json"
)

// Usage is the tokens that the provider counted. A count that it never gave is nil.
type Usage struct {
	InputTokens      *int64 // without those read from or written to the cache
	OutputTokens     *int64 // with reasoning
	ReasoningTokens  *int64
	CacheReadTokens  *int64
	CacheWriteTokens *int64
}

const usageFields = 5

func (u *Usage) fields() [usageFields]**int64 {
	return [...]**int64{&u.InputTokens, &u.OutputTokens, &u.ReasoningTokens, &u.CacheReadTokens, &u.CacheWriteTokens}
}

func (u Usage) plus(more Usage) Usage {
	for i, field := range u.fields() {
		*field = sum(*field, *more.fields()[i])
	}
	return u
}

// counts is one response's usage in all the APIs' spellings. A later event replaces the counts that it repeats.
type counts struct {
	Input         *int64   `json:"input_tokens"`
	Output        *int64   `json:"output_tokens"`
	CacheRead     *int64   `json:"cache_read_input_tokens"`
	CacheWrite    *int64   `json:"cache_creation_input_tokens"`
	Steps         []counts `json:"iterations"`
	Type          string   `json:"type"` // of a step
	InputDetails  details  `json:"input_tokens_details"`
	OutputDetails details  `json:"output_tokens_details"`

	Prompt            *int64  `json:"prompt_tokens"`
	Completion        *int64  `json:"completion_tokens"`
	PromptDetails     details `json:"prompt_tokens_details"`
	CompletionDetails details `json:"completion_tokens_details"`

	GeminiPrompt     *int64 `json:"promptTokenCount"`
	GeminiToolPrompt *int64 `json:"toolUsePromptTokenCount"`
	GeminiCached     *int64 `json:"cachedContentTokenCount"`
	GeminiOutput     *int64 `json:"candidatesTokenCount"`
	GeminiThoughts   *int64 `json:"thoughtsTokenCount"`
}

type details struct {
	CacheRead  *int64 `json:"cached_tokens"`
	CacheWrite *int64 `json:"cache_write_tokens"`
	Reasoning  *int64 `json:"reasoning_tokens"`
	Thinking   *int64 `json:"thinking_tokens"`
}

// readUsage puts a usage object in the receipt's terms. One that cannot be read counts nothing.
func readUsage(protocol api, data []byte) Usage {
	var c counts
	if json.Unmarshal(data, &c) != nil {
		return Usage{}
	}
	switch protocol {
	case messages:
		for _, step := range c.Steps {
			if step.Type == "compaction" { // the totals leave these out
				c.Input, c.Output = sum(c.Input, step.Input), sum(c.Output, step.Output)
				c.CacheRead, c.CacheWrite = sum(c.CacheRead, step.CacheRead), sum(c.CacheWrite, step.CacheWrite)
			}
		}
		return Usage{c.Input, c.Output, c.OutputDetails.Thinking, c.CacheRead, c.CacheWrite}
	case gemini:
		return Usage{without(sum(c.GeminiPrompt, c.GeminiToolPrompt), c.GeminiCached), sum(c.GeminiOutput, c.GeminiThoughts), c.GeminiThoughts, c.GeminiCached, nil}
	}
	in, out := cmp.Or(c.InputDetails, c.PromptDetails), cmp.Or(c.OutputDetails, c.CompletionDetails)
	return Usage{without(cmp.Or(c.Input, c.Prompt), sum(in.CacheRead, in.CacheWrite)), cmp.Or(c.Output, c.Completion), out.Reasoning, in.CacheRead, in.CacheWrite}
}

func sum(a, b *int64) *int64 {
	if a == nil || b == nil {
		return cmp.Or(a, b)
	}
	return new(*a + *b)
}

func without(whole, part *int64) *int64 {
	if whole == nil || part == nil {
		return whole
	}
	return new(max(*whole-*part, 0))
}
