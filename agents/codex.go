package agents

import (
	"bytes"
	"errors"
	"strings"

	"github.com/modelpin/modelpin/acp"
	"github.com/modelpin/modelpin/driver"
	"github.com/modelpin/modelpin/engine"
	"github.com/modelpin/modelpin/internal/frame"
	"github.com/modelpin/modelpin/internal/gateway"
)

// Codex returns the profile of both Codex adapters, @agentclientprotocol/codex-acp and @zed-industries/codex-acp.
func Codex() Profile {
	return Profile{
		Name:    "codex",
		Command: []string{"codex-acp"},
		Install: "npm install -g @agentclientprotocol/codex-acp@2.13.0",
		// The model in a prompt's result is only the selector's value again, so it is not read as a report.
		Evidence: engine.EvidenceBound,
		plan:     planCodex,
		provider: providerOfCodex,
	}
}

func planCodex(l *launch) error {
	l.out.Dialect = driver.Dialect{EffortInModel: true, ReadUpdate: readCodexUpdate}
	overrides, err := routeCodex(l)
	if err != nil {
		return err
	}
	if l.Harden {
		if l.getenv("INITIAL_AGENT_MODE") == "" {
			l.setenv("INITIAL_AGENT_MODE", "workspace-write") // the default mode has a model review each approval
		}
		l.out.Dialect.Title = "job"
		overrides = append(overrides, codexSetting{"service_tier", `"default"`}, codexSetting{"agents.enabled", "false"},
			codexSetting{"features.multi_agent", "false"}, codexSetting{"features.multi_agent_v2", "false"})
		if model, _, _ := strings.Cut(l.Model, "["); model != "" {
			overrides = append(overrides, codexText("review_model", model))
		}
	}
	return overrideCodex(l, overrides)
}

// routeCodex defines a provider for this job alone: the gateway, or OpenAI for a user who has only a key in
// a variable. The adapters would ask that user to sign in, and store the key in the user's auth.json.
func routeCodex(l *launch) ([]codexSetting, error) {
	keyName := codexKeyName(l)
	if !l.enforced() && keyName == "" {
		return nil, nil
	}
	config, err := readCodexConfig(l)
	if err != nil {
		return nil, err
	}
	const own = "model_providers.modelpin."
	settings := []codexSetting{codexText("model_provider", "modelpin"), codexText(own+"name", "modelpin"), codexText(own+"wire_api", "responses")}
	if !l.enforced() {
		if config.providerName(l) != "openai" || config.signedIn(l) {
			return nil, nil
		}
		return append(settings, codexText(own+"base_url", config.openAI(l).URL), codexText(own+"env_key", keyName)), nil
	}
	// One adapter takes these settings as arguments, so they name the token's variable and never hold it.
	l.setenv(tokenVariable, l.via.Token)
	l.unsetenv("MODEL_PROVIDER")
	settings = append(settings, codexText(own+"base_url", l.via.Origin))
	if l.via.Keyed {
		l.unsetenv("OPENAI_API_KEY", "CODEX_API_KEY")
	} else if name := config.providerName(l); name == "openai" || config.Providers[name].SignIn {
		return append(settings, codexSetting{own + "requires_openai_auth", "true"},
			codexText(own+"env_http_headers."+gateway.TokenHeader, tokenVariable)), nil
	}
	return append(settings, codexText(own+"env_key", tokenVariable)), nil
}

func readCodexUpdate(update *acp.Update) (signals driver.Signals, err error) {
	switch {
	case update.Kind == acp.UpdateNotice && update.Title == "Model rerouted":
		return codexReroute(string(update.Description))
	case update.Kind == acp.UpdateThought && bytes.HasPrefix(update.Text, []byte("Model rerouted from ")):
		return codexReroute(string(update.Text)) // as a guarded client that takes no notices is told
	case update.Kind == acp.UpdateSessionInfo && !frame.Raw(update.Meta).Absent():
		var meta struct {
			Codex struct {
				Status struct {
					Type string `json:"type"`
				} `json:"threadStatus"`
			} `json:"codex"`
		}
		if err = frame.Decode(update.Meta, &meta); meta.Codex.Status.Type == "systemError" {
			signals.ProviderFailure = "Codex reported a system error; its words, if any, are in the reply"
		}
	}
	return signals, err
}

// codexReroute reads "... from OLD to NEW (REASON)."
func codexReroute(text string) (driver.Signals, error) {
	_, rest, _ := strings.Cut(text, " to ")
	model, _, _ := strings.Cut(rest, " (")
	if model == "" {
		return driver.Signals{}, errors.New("a reroute names no model")
	}
	return driver.Signals{Models: []string{model}}, nil
}
