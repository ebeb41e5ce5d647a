package agents

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/modelpin/modelpin/acp"
	"github.com/modelpin/modelpin/driver"
	"github.com/modelpin/modelpin/engine"
	"github.com/modelpin/modelpin/internal/frame"
)

func init() { profiles = append(profiles, Claude) }

// Claude returns the profile of Claude Code's ACP adapter.
func Claude() Profile {
	return Profile{
		Name:     "claude",
		Command:  []string{"claude-agent-acp"},
		Install:  "npm install -g @agentclientprotocol/claude-agent-acp@0.101.0",
		Evidence: engine.EvidenceReported,
		plan:     planClaude,
		upstream: upstreamClaude,
	}
}

func planClaude(r Request, plan *Plan) error {
	plan.Dialect = driver.Dialect{
		Wire:       func(model string) engine.Wire { return claudeWire(model, r.getenv) },
		ReadUpdate: readClaudeUpdate,
		ReadResult: readClaudeResult,
	}
	// The selector lists only aliases, and takes a full id for the nearest one. This lists the id
	// without making it current.
	if strings.HasPrefix(r.Model, "claude-") {
		plan.setenv("ANTHROPIC_CUSTOM_MODEL_OPTION", r.Model)
		plan.Dialect.SelfListed = r.Model
	}
	if r.GatewayURL != "" {
		plan.setenv("ANTHROPIC_BASE_URL", r.GatewayURL)
	}
	if r.GatewayToken != "" {
		plan.unsetenv("ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")
		plan.setenv("ANTHROPIC_API_KEY", r.GatewayToken)
	}
	if r.Harden {
		return hardenClaude(r, plan)
	}
	return nil
}

// claudeWire spells a selector's value as the provider will see it.
func claudeWire(model string, getenv func(string) string) engine.Wire {
	model = withoutContextSize(model)
	switch {
	case model == "default":
		return engine.Wire{}
	case !slices.Contains([]string{"haiku", "sonnet", "opus", "fable"}, model):
		return engine.Wire{ID: model}
	}
	if id := getenv("ANTHROPIC_DEFAULT_" + strings.ToUpper(model) + "_MODEL"); id != "" {
		return engine.Wire{ID: withoutContextSize(id)}
	}
	return engine.Wire{Family: "claude-" + model + "-"}
}

func withoutContextSize(model string) string { return strings.TrimSuffix(model, "[1m]") }

func readClaudeUpdate(update *acp.Update) (driver.Signals, error) {
	if update.Kind != acp.UpdateUsage || frame.Raw(update.Meta).Absent() {
		return driver.Signals{}, nil
	}
	var meta struct {
		Model string `json:"_claude/model"`
	}
	err := frame.Decode(update.Meta, &meta)
	return claudeSignals(meta.Model), err
}

func readClaudeResult(result *acp.PromptResult) (driver.Signals, error) {
	if frame.Raw(result.Meta).Absent() {
		return driver.Signals{}, nil
	}
	var meta struct {
		Quota struct {
			Usage []struct {
				Model string `json:"model"`
			} `json:"model_usage"`
		} `json:"quota"`
	}
	err := frame.Decode(result.Meta, &meta)
	var models []string
	for _, row := range meta.Quota.Usage {
		models = append(models, row.Model)
	}
	return claudeSignals(models...), err
}

func claudeSignals(models ...string) (signals driver.Signals) {
	for _, model := range models {
		if model != "" && model != "<synthetic>" { // the latter marks text that no model wrote
			signals.Models = append(signals.Models, withoutContextSize(model))
		}
	}
	return signals
}

type claudeMeta struct {
	ClaudeCode struct {
		Options claudeOptions `json:"options"`
	} `json:"claudeCode"`
	SystemPrompt struct {
		Append string `json:"append"`
	} `json:"systemPrompt,omitzero"`
}

type claudeOptions struct {
	SettingSources    []string `json:"settingSources,omitzero"`
	VerbatimPrompts   bool     `json:"verbatimPrompts,omitzero"`
	PromptSuggestions bool     `json:"promptSuggestions"`
	Title             string   `json:"title"`
	Settings          struct {
		DisableAutoMode string `json:"disableAutoMode"`
	} `json:"settings"`
}

func hardenClaude(r Request, plan *Plan) error {
	if r.Model != "" {
		plan.setenv("CLAUDE_CODE_SUBAGENT_MODEL", r.Model)
		plan.setenv("CLAUDE_CODE_SUBAGENT_MODEL_FORCE", "1")
	}
	plan.setenv("CLAUDE_CODE_NO_MODEL_FALLBACK", "1")
	plan.setenv("CLAUDE_CODE_DISABLE_LEGACY_MODEL_REMAP", "1")

	var meta claudeMeta
	options := &meta.ClaudeCode.Options
	options.VerbatimPrompts, options.Title = !r.AllowCommands, "job" // with a title, no model is asked for one
	options.Settings.DisableAutoMode = "disable"                     // that mode's classifier is another model
	if !r.TrustJobSettings {
		// Leaving out the job's settings leaves out its instructions too, so those go in the system prompt.
		options.SettingSources = []string{"user"}
		instructions, err := claudeInstructions(r.Dir)
		if err != nil {
			return err
		}
		meta.SystemPrompt.Append = instructions
	}
	plan.Dialect.SessionMeta, plan.Dialect.Mode = frame.Marshal(meta), "default"
	return nil
}

// claudeInstructions reads through an os.Root, so that a link in a job's folder cannot put one of our files in its prompt.
func claudeInstructions(dir string) (string, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", unreadable("the job's folder", err)
	}
	defer func() { _ = root.Close() }()
	var parts []string
	for _, name := range []string{"CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md"} {
		text, err := readSettings(root.Stat, root.Open, name)
		if err != nil {
			return "", err
		}
		if len(text) > 0 {
			parts = append(parts, "The project's instructions, from "+name+":\n\n"+strings.ToValidUTF8(string(text), "\ufffd"))
		}
	}
	return strings.Join(parts, "\n\n"), nil
}

func upstreamClaude(r Request) (Upstream, error) {
	path := filepath.Join(cmp.Or(r.getenv("CLAUDE_CONFIG_DIR"), filepath.Join(r.home(), ".claude")), "settings.json")
	text, err := readUserSettings(path)
	if err != nil {
		return Upstream{}, err
	}
	var settings struct {
		Env map[string]frame.Raw `json:"env"`
	}
	if len(text) > 0 {
		if err := frame.Split(text, &settings); err != nil {
			return Upstream{}, unreadable(path, err)
		}
	}
	upstream := anthropicUpstream(func(name string) string { return cmp.Or(r.getenv(name), settings.Env[name].Loose()) })
	upstream.URL = cmp.Or(upstream.URL, anthropicURL)
	return upstream, nil
}
