package agents

import (
	"bytes"
	"errors"
	"strings"

	"github.com/modelpin/modelpin/acp"
	"github.com/modelpin/modelpin/driver"
	"github.com/modelpin/modelpin/engine"
	"github.com/modelpin/modelpin/internal/frame"
)

func init() { profiles = append(profiles, Codex) }

// Codex returns the profile of both Codex adapters, @agentclientprotocol/codex-acp and @zed-industries/codex-acp.
func Codex() Profile {
	return Profile{
		Name:    "codex",
		Command: []string{"codex-acp"},
		Install: "npm install -g @agentclientprotocol/codex-acp@2.13.0",
		// The model in a prompt's result is only the selector's value again, so it is not read as a report.
		Evidence: engine.EvidenceBound,
		plan:     planCodex,
		upstream: upstreamCodex,
	}
}

const codexTokenVariable = "MODELPIN_GATEWAY_TOKEN"

func planCodex(r Request, plan *Plan) error {
	plan.Dialect = driver.Dialect{EffortInModel: true, ReadUpdate: readCodexUpdate}
	if r.getenv("CODEX_API_KEY") != "" {
		plan.Dialect.AuthMethods = []string{"api-key", "codex-api-key"}
	} else if r.getenv("OPENAI_API_KEY") != "" {
		plan.Dialect.AuthMethods = []string{"api-key", "openai-api-key"}
	}
	var overrides []codexSetting
	if r.Harden {
		if r.getenv("INITIAL_AGENT_MODE") == "" {
			plan.setenv("INITIAL_AGENT_MODE", "workspace-write") // the default mode has another model review approvals
		}
		plan.Dialect.Title = "job"
		overrides = append(overrides, codexSetting{"service_tier", `"default"`}, codexSetting{"agents.enabled", "false"},
			codexSetting{"features.multi_agent", "false"}, codexSetting{"features.multi_agent_v2", "false"})
		if model, _, _ := strings.Cut(r.Model, "["); model != "" {
			overrides = append(overrides, codexText("review_model", model))
		}
	}
	if r.GatewayURL != "" {
		overrides = append(overrides, codexText("model_provider", "modelpin"), codexText("model_providers.modelpin.name", "modelpin"),
			codexText("model_providers.modelpin.base_url", r.GatewayURL), codexText("model_providers.modelpin.wire_api", "responses"))
		if r.GatewayToken == "" {
			overrides = append(overrides, codexSetting{"model_providers.modelpin.requires_openai_auth", "true"})
		} else {
			overrides = append(overrides, codexText("model_providers.modelpin.env_key", codexTokenVariable))
			plan.unsetenv("OPENAI_API_KEY", "CODEX_API_KEY")
			plan.setenv(codexTokenVariable, r.GatewayToken)
			plan.Dialect.AuthMethods = nil
		}
	}
	return overrideCodex(r, plan, overrides)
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
