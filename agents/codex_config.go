package agents

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"path/filepath"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/pelletier/go-toml/v2"

	"github.com/modelpin/modelpin/internal/frame"
	"github.com/modelpin/modelpin/internal/gateway"
)

// codexSetting is a dotted key with a value that reads the same as JSON and as TOML.
type codexSetting struct{ key, value string }

func codexText(key, value string) codexSetting {
	return codexSetting{key, string(frame.Marshal(value))}
}

// overrideCodex passes settings for one job in both forms. One adapter reads CODEX_CONFIG, the other
// -c arguments, and each ignores the other's.
func overrideCodex(l *launch, settings []codexSetting) error {
	if len(settings) == 0 {
		return nil
	}
	config := []byte(cmp.Or(strings.TrimSpace(l.getenv("CODEX_CONFIG")), "{}"))
	for _, setting := range settings {
		var err error
		if config, err = frame.Set(config, strings.Split(setting.key, "."), []byte(setting.value)); err != nil {
			return unreadable("CODEX_CONFIG", err)
		}
		if setting.key != "agents.enabled" { // the adapter that reads arguments takes it for a role, and exits
			l.out.Args = append(l.out.Args, "-c", setting.key+"="+setting.value)
		}
	}
	l.setenv("CODEX_CONFIG", string(config))
	return nil
}

// codexConfig is the part of Codex's configuration that says where requests go.
type codexConfig struct {
	Profile   string                   `toml:"profile" json:"profile"`
	Profiles  map[string]codexProfile  `toml:"profiles" json:"profiles"`
	Provider  string                   `toml:"model_provider" json:"model_provider"`
	Providers map[string]codexProvider `toml:"model_providers" json:"model_providers"`
	Store     string                   `toml:"cli_auth_credentials_store" json:"cli_auth_credentials_store"`
	OpenAIURL string                   `toml:"openai_base_url" json:"openai_base_url"`
}

type codexProfile struct {
	Provider string `toml:"model_provider" json:"model_provider"`
}

type codexProvider struct {
	URL        string            `toml:"base_url" json:"base_url"`
	KeyName    string            `toml:"env_key" json:"env_key"`
	Key        string            `toml:"experimental_bearer_token" json:"experimental_bearer_token"`
	SignIn     bool              `toml:"requires_openai_auth" json:"requires_openai_auth"`
	Query      map[string]string `toml:"query_params" json:"query_params"`
	Headers    map[string]string `toml:"http_headers" json:"http_headers"`
	EnvHeaders map[string]string `toml:"env_http_headers" json:"env_http_headers"`
}

// readCodexConfig layers the user's file, CODEX_CONFIG and the command's own -c arguments.
func readCodexConfig(l *launch) (config codexConfig, err error) {
	path := codexFile(l, "config.toml")
	text, err := readUserSettings(path)
	if err != nil {
		return config, err
	}
	if err := toml.Unmarshal(text, &config); err != nil {
		if syntax, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := syntax.Position()
			err = fmt.Errorf("line %d: %w", line, err)
		}
		return config, unreadable(path, err)
	}
	if overlay := strings.TrimSpace(l.getenv("CODEX_CONFIG")); overlay != "" {
		if err := json.Unmarshal([]byte(overlay), &config); err != nil {
			return config, unreadable("CODEX_CONFIG", err)
		}
	}
	for i, arg := range l.out.Args {
		if i == 0 || l.out.Args[i-1] != "-c" && l.out.Args[i-1] != "--config" {
			continue
		}
		// Codex takes a value that is not TOML as a string. What is neither belongs to another program.
		if key, value, ok := strings.Cut(arg, "="); ok && toml.Unmarshal([]byte(arg), &config) != nil {
			_ = toml.Unmarshal(append([]byte(key+"="), frame.Marshal(value)...), &config)
		}
	}
	return config, nil
}

func codexFile(l *launch, name string) string {
	return filepath.Join(l.folder("CODEX_HOME", ".codex"), name)
}

// codexKeyName returns the variable that holds the user's OpenAI key, if one does.
func codexKeyName(l *launch) string {
	for _, name := range []string{"CODEX_API_KEY", "OPENAI_API_KEY"} {
		if l.getenv(name) != "" {
			return name
		}
	}
	return ""
}

func (c codexConfig) providerName(l *launch) string {
	return cmp.Or(l.getenv("MODEL_PROVIDER"), c.Profiles[c.Profile].Provider, c.Provider, "openai")
}

// signedIn reports whether Codex may have credentials of its own. Only it can look into a keyring.
func (c codexConfig) signedIn(l *launch) bool {
	auth, _ := readUserSettings(codexFile(l, "auth.json"))
	return len(auth) > 0 || c.Store == "keyring" || c.Store == "auto"
}

func (c codexConfig) openAI(l *launch) gateway.Provider {
	provider := gateway.Provider{URL: cmp.Or(l.getenv("OPENAI_BASE_URL"), c.OpenAIURL), Key: l.getenv(codexKeyName(l))}
	if provider.URL == "" && provider.Key == "" {
		if auth, _ := readUserSettings(codexFile(l, "auth.json")); bytes.Contains(auth, []byte(`"access_token"`)) {
			provider.URL = "https://chatgpt.com/backend-api/codex"
		}
	}
	provider.URL = cmp.Or(provider.URL, openAIURL)
	return provider
}

func providerOfCodex(l *launch) (gateway.Provider, error) {
	config, err := readCodexConfig(l)
	if name := config.providerName(l); name != "openai" {
		return config.Providers[name].resolve(l), err
	}
	return config.openAI(l), err
}

func (p codexProvider) resolve(l *launch) gateway.Provider {
	upstream := gateway.Provider{URL: p.URL, Key: cmp.Or(l.getenv(p.KeyName), p.Key), Header: http.Header{}}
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
		if value := l.getenv(variable); value != "" {
			upstream.Header.Set(name, value)
		}
	}
	return upstream
}
