package agents

import (
	"cmp"
	"net/http"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/modelpin/modelpin/engine"
	"github.com/modelpin/modelpin/internal/gateway"
)

// OpenCode returns the profile of opencode, whose models are named "provider/model".
func OpenCode() Profile {
	return Profile{
		Name:     "opencode",
		Command:  []string{"opencode", "acp"},
		Install:  "npm install -g opencode-ai@1.18.34",
		Evidence: engine.EvidenceBound,
		provider: providerOfOpenCode,
		plan:     planOpenCode,
	}
}

const openCodeOverlay = "OPENCODE_CONFIG_CONTENT"

// openCodeConfig is the part of the user's configuration that bears on models.
type openCodeConfig struct {
	Model     string `json:"model"`
	Providers map[string]struct {
		KeyNames []string `json:"env"`
		Options  struct {
			URL     string            `json:"baseURL"`
			Key     string            `json:"apiKey"`
			Headers map[string]string `json:"headers"`
		} `json:"options"`
		Models map[string]struct {
			ID string `json:"id"`
		} `json:"models"`
	} `json:"provider"`
	Agents       map[string]struct{} `json:"agent"`
	Instructions []string            `json:"instructions"`
}

func openCodeFolder(l *launch) string {
	return filepath.Join(l.folder("XDG_CONFIG_HOME", ".config"), "opencode")
}

func readOpenCodeConfig(l *launch) (openCodeConfig, error) {
	dir := openCodeFolder(l)
	paths := []string{filepath.Join(dir, "config.json"), filepath.Join(dir, "opencode.json"), filepath.Join(dir, "opencode.jsonc"), l.getenv("OPENCODE_CONFIG")}
	if dir := l.getenv("OPENCODE_CONFIG_DIR"); dir != "" {
		paths = append(paths, filepath.Join(dir, "opencode.json"), filepath.Join(dir, "opencode.jsonc"))
	}
	return decode[openCodeConfig](readDocument(paths...).lay(openCodeOverlay, []byte(l.getenv(openCodeOverlay))))
}

// providerID names the provider of the job's model, or else of the user's default.
func (c openCodeConfig) providerID(l *launch) string {
	id, _, _ := strings.Cut(cmp.Or(l.Model, c.Model), "/")
	return id
}

func (c openCodeConfig) wire(model string) engine.Wire {
	provider, name, _ := strings.Cut(model, "/")
	return engine.Wire{ID: cmp.Or(c.Providers[provider].Models[name].ID, name, model)}
}

// expandOpenCode fills in {env:NAME} and {file:PATH}. A file that cannot be read is empty, and opencode reports it.
func expandOpenCode(l *launch, text string) string {
	return regexp.MustCompile(`\{(env|file):[^}]+\}`).ReplaceAllStringFunc(text, func(reference string) string {
		kind, name, _ := strings.Cut(strings.Trim(reference, "{}"), ":")
		if kind == "env" {
			return l.getenv(name)
		}
		if rest, ok := strings.CutPrefix(name, "~/"); ok {
			name = l.folder("", rest)
		} else if !filepath.IsAbs(name) {
			name = filepath.Join(openCodeFolder(l), name)
		}
		value, _ := readUserSettings(name)
		return string(value)
	})
}

func providerOfOpenCode(l *launch) (gateway.Provider, error) {
	config, err := readOpenCodeConfig(l)
	if err != nil {
		return gateway.Provider{}, err
	}
	id := config.providerID(l)
	if id == "" {
		return gateway.Provider{}, unroutable("neither the job nor opencode's configuration names a provider", "name a model as provider/model")
	}
	stored, err := decode[map[string]struct {
		Key string `json:"key"`
	}](readDocument(filepath.Join(l.folder("XDG_DATA_HOME", ".local", "share"), "opencode", "auth.json")))
	builtIn := map[string]struct{ url, keyName string }{
		"anthropic":  {anthropicURL + "/v1", "ANTHROPIC_API_KEY"},
		"openai":     {openAIURL, "OPENAI_API_KEY"},
		"google":     {geminiURL + "/v1beta", "GOOGLE_GENERATIVE_AI_API_KEY"},
		"openrouter": {"https://openrouter.ai/api/v1", "OPENROUTER_API_KEY"},
	}[id]
	options := config.Providers[id].Options
	provider := gateway.Provider{
		URL: cmp.Or(expandOpenCode(l, options.URL), builtIn.url), Key: cmp.Or(expandOpenCode(l, options.Key), stored[id].Key), Header: http.Header{},
	}
	for _, name := range append(config.Providers[id].KeyNames, builtIn.keyName) {
		provider.Key = cmp.Or(provider.Key, l.getenv(name))
	}
	for name, value := range options.Headers {
		provider.Header.Set(name, expandOpenCode(l, value))
	}
	return provider, err
}

func planOpenCode(l *launch) error {
	config, err := readOpenCodeConfig(l)
	if err != nil {
		return err
	}
	l.out.Dialect.Wire = config.wire
	if !l.Harden && !l.enforced() {
		return nil
	}
	if strings.Contains(l.Model, "{") {
		return engine.Errorf(engine.JobInvalid, "opencode would read the braces in model %q as a file or a variable, so it was not started", l.Model)
	}
	overlay := readDocument().lay(openCodeOverlay, []byte(l.getenv(openCodeOverlay)))
	if id := config.providerID(l); l.enforced() {
		set(overlay, []string{id}, "enabled_providers") // any other has a base URL of its own
		set(overlay, l.via.URL(), "provider", id, "options", "baseURL")
		if l.via.Keyed {
			set(overlay, l.via.Token, "provider", id, "options", "apiKey")
			l.setenv("OPENCODE_AUTH_CONTENT", "{}") // a stored sign-in brings its own route
		}
	}
	if l.Harden {
		set(overlay, true, "agent", "title", "disable")
	}
	if l.Harden && l.Model != "" {
		set(overlay, l.Model, "small_model")
		for name := range config.Agents {
			if name != "build" && name != "plan" {
				set(overlay, l.Model, "agent", name, "model")
			}
		}
	}
	if l.distrusts() {
		if err := distrustOpenCode(l, overlay); err != nil {
			return err
		}
	}
	l.setenv(openCodeOverlay, string(overlay.text))
	return overlay.err
}

func distrustOpenCode(l *launch, overlay *document) error {
	l.setenv("OPENCODE_DISABLE_PROJECT_CONFIG", "1")
	instructions, err := l.instructions("AGENTS.md")
	if err == nil && instructions == "" {
		instructions, err = l.instructions("CLAUDE.md")
	}
	if err != nil {
		return err
	}
	path, err := l.writeScratch("AGENTS.md", []byte(instructions))
	own, _ := decode[openCodeConfig](overlay) // the document keeps the error
	set(overlay, append(own.Instructions, path), "instructions")
	return err
}
