package agents

import (
	"bytes"
	"cmp"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/pelletier/go-toml/v2"

	"github.com/modelpin/modelpin/internal/frame"
)

// codexSetting is a dotted key with a value that reads the same as JSON and as TOML.
type codexSetting struct{ key, value string }

func codexText(key, value string) codexSetting {
	return codexSetting{key, string(frame.Marshal(value))}
}

// overrideCodex passes settings for one job in both forms. One adapter reads CODEX_CONFIG, the other
// -c arguments, and each ignores the other's.
func overrideCodex(r Request, plan *Plan, settings []codexSetting) error {
	if len(settings) == 0 {
		return nil
	}
	config := []byte(cmp.Or(strings.TrimSpace(r.getenv("CODEX_CONFIG")), "{}"))
	for _, setting := range settings {
		var err error
		if config, err = frame.Set(config, strings.Split(setting.key, "."), []byte(setting.value)); err != nil {
			return unreadable("CODEX_CONFIG", err)
		}
		if setting.key != "agents.enabled" { // the adapter that reads arguments takes it for a role, and exits
			plan.Args = append(plan.Args, "-c", setting.key+"="+setting.value)
		}
	}
	plan.setenv("CODEX_CONFIG", string(config))
	return nil
}

// codexConfig is the part of Codex's configuration that says where requests go.
type codexConfig struct {
	Profile   string                   `toml:"profile" json:"profile"`
	Profiles  map[string]codexProfile  `toml:"profiles" json:"profiles"`
	Provider  string                   `toml:"model_provider" json:"model_provider"`
	Providers map[string]codexProvider `toml:"model_providers" json:"model_providers"`
	OpenAIURL string                   `toml:"openai_base_url" json:"openai_base_url"`
}

type codexProfile struct {
	Provider string `toml:"model_provider" json:"model_provider"`
}

type codexProvider struct {
	URL        string            `toml:"base_url" json:"base_url"`
	KeyName    string            `toml:"env_key" json:"env_key"`
	Key        string            `toml:"experimental_bearer_token" json:"experimental_bearer_token"`
	Query      map[string]string `toml:"query_params" json:"query_params"`
	Headers    map[string]string `toml:"http_headers" json:"http_headers"`
	EnvHeaders map[string]string `toml:"env_http_headers" json:"env_http_headers"`
}

// readCodexConfig layers the user's file, CODEX_CONFIG and the command's own -c arguments.
func readCodexConfig(r Request, home string) (config codexConfig, err error) {
	path := filepath.Join(home, "config.toml")
	text, err := readUserSettings(path)
	if err != nil {
		return config, err
	}
	if err := toml.Unmarshal(text, &config); err != nil {
		return config, unreadable(path, err)
	}
	if overlay := strings.TrimSpace(r.getenv("CODEX_CONFIG")); overlay != "" {
		if err := json.Unmarshal([]byte(overlay), &config); err != nil {
			return config, unreadable("CODEX_CONFIG", err)
		}
	}
	for i, arg := range r.command {
		if i == 0 || r.command[i-1] != "-c" && r.command[i-1] != "--config" {
			continue
		}
		// Codex takes a value that is not TOML as a string. What is neither belongs to another program.
		if key, value, ok := strings.Cut(arg, "="); ok && toml.Unmarshal([]byte(arg), &config) != nil {
			_ = toml.Unmarshal(append([]byte(key+"="), frame.Marshal(value)...), &config)
		}
	}
	return config, nil
}

func upstreamCodex(r Request) (Upstream, error) {
	home := cmp.Or(r.getenv("CODEX_HOME"), filepath.Join(r.home(), ".codex"))
	config, err := readCodexConfig(r, home)
	if err != nil {
		return Upstream{}, err
	}
	name := cmp.Or(r.getenv("MODEL_PROVIDER"), config.Profiles[config.Profile].Provider, config.Provider, "openai")
	if name != "openai" {
		return config.Providers[name].upstream(r), nil
	}
	upstream := Upstream{
		URL: cmp.Or(r.getenv("OPENAI_BASE_URL"), config.OpenAIURL),
		Key: cmp.Or(r.getenv("CODEX_API_KEY"), r.getenv("OPENAI_API_KEY")),
	}
	if upstream.URL == "" && upstream.Key == "" {
		if auth, _ := readUserSettings(filepath.Join(home, "auth.json")); bytes.Contains(auth, []byte(`"access_token"`)) {
			upstream.URL = "https://chatgpt.com/backend-api/codex"
		}
	}
	upstream.URL = cmp.Or(upstream.URL, openAIURL)
	return upstream, nil
}

func (p codexProvider) upstream(r Request) Upstream {
	upstream := Upstream{URL: p.URL, Key: cmp.Or(r.getenv(p.KeyName), p.Key), Header: http.Header{}}
	query := url.Values{}
	for name, value := range p.Query {
		query.Set(name, value)
	}
	if len(query) > 0 && p.URL != "" {
		upstream.URL += "?" + query.Encode()
	}
	for name, value := range p.Headers {
		upstream.Header.Set(name, value)
	}
	for name, variable := range p.EnvHeaders {
		if value := r.getenv(variable); value != "" {
			upstream.Header.Set(name, value)
		}
	}
	return upstream
}
