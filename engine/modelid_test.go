package engine_test

import (
	"testing"

	"github.com/modelpin/modelpin/engine"
	"github.com/modelpin/modelpin/internal/testing/expect"
)

// The pairs are from the model catalog in Claude Code 2.1.318.
func TestACloudsSpellingGivesTheMakersID(t *testing.T) {
	for id, want := range map[string]string{
		"us.anthropic.claude-haiku-4-5-20251001-v1:0":      "claude-haiku-4-5-20251001",
		"eu.anthropic.claude-3-5-sonnet-20241022-v2:0":     "claude-3-5-sonnet-20241022",
		"us-gov.anthropic.claude-sonnet-4-5-20250929-v1:0": "claude-sonnet-4-5-20250929",
		"global.anthropic.claude-opus-4-6-v1":              "claude-opus-4-6",
		"apac.anthropic.claude-opus-4-8":                   "claude-opus-4-8",
		"anthropic.claude-haiku-4-5":                       "claude-haiku-4-5",
		"claude-haiku-4-5@20251001":                        "claude-haiku-4-5-20251001",
		"claude-3-5-sonnet-v2@20241022":                    "claude-3-5-sonnet-20241022",
	} {
		expect.Equal(t, id, want, engine.MakerID(id))
	}
}

func TestAnyOtherIDStaysAsItIs(t *testing.T) {
	for _, id := range []string{
		"", "claude-opus-5-5", "gpt-5.5", "anthropic/claude-opus-5-5", "cheap.anthropic.claude-opus-4-8",
		"us.anthropic.claude-opus-4-8,haiku", "us.anthropic.claude-opus-4-8\n", "claude-opus-4-8@cheap",
		"arn:aws:bedrock:us-east-1:123456789012:inference-profile/us.anthropic.claude-opus-4-8",
	} {
		expect.Equal(t, id, id, engine.MakerID(id))
	}
}
