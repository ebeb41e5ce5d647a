package agents

import (
	"cmp"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/modelpin/modelpin/acp"
	"github.com/modelpin/modelpin/driver"
	"github.com/modelpin/modelpin/engine"
	"github.com/modelpin/modelpin/internal/frame"
	"github.com/modelpin/modelpin/internal/gateway"
)

// Claude returns the profile of Claude Code's ACP adapter.
func Claude() Profile {
	return Profile{
		Name:     "claude",
		Command:  []string{"claude-agent-acp"},
		Install:  "npm install -g @agentclientprotocol/claude-agent-acp@0.101.0",
		Evidence: engine.EvidenceReported,
		plan:     planClaude,
		provider: providerOfClaude,
	}
}

// claudeSettings is the part of the user's own settings that bears on the model and the provider.
type claudeSettings struct {
	Model frame.Raw            `json:"model"`
	Env   map[string]frame.Raw `json:"env"`
}

func readClaudeSettings(l *launch) (claudeSettings, error) {
	return decode[claudeSettings](readDocument(filepath.Join(l.folder("CLAUDE_CONFIG_DIR", ".claude"), "settings.json")))
}

func providerOfClaude(l *launch) (gateway.Provider, error) {
	settings, err := readClaudeSettings(l)
	getenv := func(name string) string { return cmp.Or(l.getenv(name), settings.Env[name].Loose()) }
	for _, cloud := range []string{"BEDROCK", "VERTEX", "FOUNDRY", "ANTHROPIC_AWS", "ANTHROPIC_GOOGLE_CLOUD"} {
		if name := "CLAUDE_CODE_USE_" + cloud; slices.Contains([]string{"1", "true", "yes", "on"}, strings.ToLower(getenv(name))) {
			return gateway.Provider{}, unroutable(name+" has Claude Code speak a cloud's own API", "unset it, or run without --enforce")
		}
	}
	provider := anthropicProvider(getenv)
	provider.URL = cmp.Or(provider.URL, anthropicURL)
	return provider, err
}

func planClaude(l *launch) error {
	l.out.Dialect = driver.Dialect{
		Wire:       func(model string) engine.Wire { return claudeWire(model, l.getenv) },
		ReadUpdate: readClaudeUpdate,
		ReadResult: readClaudeResult,
	}
	// The selector lists only aliases, and takes a full id for the nearest one. This lists the id
	// without making it current.
	if strings.HasPrefix(l.Model, "claude-") {
		l.setenv("ANTHROPIC_CUSTOM_MODEL_OPTION", l.Model)
		l.out.Dialect.SelfListed = l.Model
	}
	var meta claudeMeta
	if l.enforced() {
		if err := routeClaude(l, &meta); err != nil {
			return err
		}
	}
	if l.Harden {
		if err := hardenClaude(l, &meta); err != nil {
			return err
		}
	}
	if l.Harden || l.enforced() {
		l.out.Dialect.SessionMeta = frame.Marshal(meta)
	}
	return nil
}

// routeClaude points Claude Code at the gateway. The variable alone would not do: any settings file outranks it.
func routeClaude(l *launch, meta *claudeMeta) error {
	const headersVariable = "ANTHROPIC_CUSTOM_HEADERS"
	settings, err := readClaudeSettings(l)
	if err != nil {
		return err
	}
	saved := settings.Env[headersVariable].Loose()
	l.setenv("ANTHROPIC_BASE_URL", l.via.Origin)
	if l.via.Keyed {
		l.setenv("CLAUDE_CODE_PROVIDER_MANAGED_BY_HOST", "1") // settings then have no say in the provider
		l.unsetenv("ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN")
		l.setenv("ANTHROPIC_API_KEY", l.via.Token)
		if saved != "" {
			l.setenv(headersVariable, saved)
		}
		return nil
	}
	// That switch would turn the user's sign-in off too. A session's settings outrank the files as well,
	// but become an argument, so the token goes in a header.
	if saved != "" {
		return unroutable("Claude Code's settings.json sets "+headersVariable+", which the job's token needs", "set it in the environment instead")
	}
	meta.ClaudeCode.Options.Settings.Env.BaseURL = l.via.Origin
	l.setenv(headersVariable, strings.TrimSpace(l.getenv(headersVariable)+"\n"+gateway.TokenHeader+": "+l.via.Token))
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
	Title             string   `json:"title,omitempty"`
	Settings          struct {
		DisableAutoMode string `json:"disableAutoMode,omitempty"`
		Env             struct {
			BaseURL string `json:"ANTHROPIC_BASE_URL"`
		} `json:"env,omitzero"`
	} `json:"settings"`
}

func hardenClaude(l *launch, meta *claudeMeta) error {
	if l.Model != "" {
		l.setenv("CLAUDE_CODE_SUBAGENT_MODEL", l.Model)
		l.setenv("CLAUDE_CODE_SUBAGENT_MODEL_FORCE", "1")
	}
	l.setenv("CLAUDE_CODE_NO_MODEL_FALLBACK", "1")
	l.setenv("CLAUDE_CODE_DISABLE_LEGACY_MODEL_REMAP", "1")

	options := &meta.ClaudeCode.Options
	options.VerbatimPrompts, options.Title = !l.AllowCommands, "job" // with a title, no model is asked for one
	options.Settings.DisableAutoMode = "disable"                     // that mode's classifier is another model
	if l.distrusts() {
		// Leaving out the job's settings leaves out its instructions too, so those go in the system prompt.
		options.SettingSources = []string{"user"}
		instructions, err := l.instructions("CLAUDE.md", ".claude/CLAUDE.md", "CLAUDE.local.md")
		if err != nil {
			return err
		}
		meta.SystemPrompt.Append = instructions
		if err := keepClaudeStart(l); err != nil {
			return err
		}
	}
	l.out.Dialect.Mode = "default"
	return nil
}

// keepClaudeStart holds the start-up model to the user's own. The adapter would take it from the job's
// settings, whatever sources it is told to load, and try it out with a request.
func keepClaudeStart(l *launch) error {
	if l.getenv("ANTHROPIC_MODEL") != "" {
		return nil
	}
	if found, _ := fs.Glob(os.DirFS(l.Dir), ".claude/settings*.json"); len(found) == 0 { // only a malformed pattern fails
		return nil
	}
	settings, err := readClaudeSettings(l)
	l.setenv("ANTHROPIC_MODEL", cmp.Or(settings.Model.Loose(), "default"))
	return err
}
