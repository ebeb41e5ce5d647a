package agents

import (
	"cmp"
	"strings"

	"github.com/modelpin/modelpin/engine"
)

const (
	anthropicURL = "https://api.anthropic.com"
	openAIURL    = "https://api.openai.com/v1"
)

// Generic returns the profile of an agent of which nothing is known but its command. It has no
// hardening and reads no reports. The gateway works if the agent obeys ANTHROPIC_BASE_URL or OPENAI_BASE_URL.
func Generic(command ...string) Profile {
	return Profile{Name: "generic", Command: command, Evidence: engine.EvidenceBound}
}

func planGeneric(r Request, plan *Plan) error {
	if r.GatewayURL == "" {
		return nil
	}
	plan.setenv("ANTHROPIC_BASE_URL", r.GatewayURL)
	plan.setenv("OPENAI_BASE_URL", r.GatewayURL)
	if r.GatewayToken != "" {
		plan.unsetenv("ANTHROPIC_AUTH_TOKEN")
		plan.setenv("ANTHROPIC_API_KEY", r.GatewayToken)
		plan.setenv("OPENAI_API_KEY", r.GatewayToken)
	}
	return nil
}

// upstreamGeneric takes the provider that has a base URL, else the one that has a key.
// Where both qualify, the model's name decides.
func upstreamGeneric(r Request) (Upstream, error) {
	anthropic := anthropicUpstream(r.getenv)
	openAI := Upstream{URL: r.getenv("OPENAI_BASE_URL"), Key: r.getenv("OPENAI_API_KEY")}
	rank := func(u Upstream) int { return 2*min(len(u.URL), 1) + min(len(u.Key), 1) }
	switch order := rank(anthropic) - rank(openAI); {
	case rank(anthropic)+rank(openAI) == 0:
		return Upstream{}, nil
	case order > 0, order == 0 && strings.HasPrefix(r.Model, "claude"):
		anthropic.URL = cmp.Or(anthropic.URL, anthropicURL)
		return anthropic, nil
	default:
		openAI.URL = cmp.Or(openAI.URL, openAIURL)
		return openAI, nil
	}
}

func anthropicUpstream(getenv func(string) string) Upstream {
	token := getenv("ANTHROPIC_AUTH_TOKEN")
	return Upstream{URL: getenv("ANTHROPIC_BASE_URL"), Key: cmp.Or(token, getenv("ANTHROPIC_API_KEY")), Bearer: token != ""}
}
