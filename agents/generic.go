package agents

import (
	"cmp"
	"net/http"
	"strings"

	"github.com/modelpin/modelpin/engine"
	"github.com/modelpin/modelpin/internal/gateway"
)

const (
	anthropicURL = "https://api.anthropic.com"
	openAIURL    = "https://api.openai.com/v1"
	geminiURL    = "https://generativelanguage.googleapis.com"
)

// Generic returns the profile of an agent of which nothing is known but its command. It has no
// hardening and reads no reports. The gateway works if the agent obeys ANTHROPIC_BASE_URL or OPENAI_BASE_URL.
func Generic(command ...string) Profile {
	return Profile{Name: "generic", Command: command, Evidence: engine.EvidenceBound, Grade: Listed}
}

func planGeneric(l *launch) error {
	if !l.enforced() {
		return nil
	}
	l.setenv("ANTHROPIC_BASE_URL", l.via.URL())
	l.setenv("OPENAI_BASE_URL", l.via.URL())
	if l.getenv("OPENAI_API_BASE") != "" { // the older name
		l.setenv("OPENAI_API_BASE", l.via.URL())
	}
	if l.via.Keyed {
		l.setenv("ANTHROPIC_API_KEY", l.via.Token)
		l.setenv("OPENAI_API_KEY", l.via.Token)
		if l.getenv("ANTHROPIC_AUTH_TOKEN") != "" {
			l.setenv("ANTHROPIC_AUTH_TOKEN", l.via.Token)
		}
	}
	return nil
}

// providerOfGeneric takes the provider that has a base URL, else the one that has a key.
// Where both qualify, the model's name decides.
func providerOfGeneric(l *launch) (gateway.Provider, error) {
	env := variables{l: l}
	anthropic := anthropicProvider(env.key)
	openAI := gateway.Provider{URL: cmp.Or(env.get("OPENAI_BASE_URL"), env.get("OPENAI_API_BASE")), Key: env.key("OPENAI_API_KEY")}
	rank := func(u gateway.Provider) int { return 2*min(len(u.URL), 1) + min(len(u.Key), 1) }
	switch order := rank(anthropic) - rank(openAI); {
	case rank(anthropic)+rank(openAI) == 0:
		return gateway.Provider{}, l.err
	case order > 0, order == 0 && strings.HasPrefix(l.Model, "claude"):
		anthropic.URL = cmp.Or(anthropic.URL, anthropicURL)
		return anthropic, l.err
	default:
		openAI.URL = cmp.Or(openAI.URL, openAIURL)
		return openAI, l.err
	}
}

func anthropicProvider(getenv func(string) string) gateway.Provider {
	token, key := getenv("ANTHROPIC_AUTH_TOKEN"), getenv("ANTHROPIC_API_KEY")
	provider := gateway.Provider{URL: getenv("ANTHROPIC_BASE_URL"), Key: cmp.Or(token, key), Bearer: token != ""}
	if token != "" && key != "" { // Anthropic's libraries send both
		provider.Header = http.Header{"X-Api-Key": {key}}
	}
	return provider
}
