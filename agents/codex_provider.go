package agents

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/modelpin/modelpin/internal/agentfile"
	"github.com/modelpin/modelpin/internal/gateway"
	"github.com/modelpin/modelpin/internal/profilefile"
)

const chatGPTURL = "https://chatgpt.com/backend-api/codex"

// provider returns the user's provider, which may be a built-in one.
func (u codexUser) provider() codexProvider {
	local := func(port string) codexProvider {
		getenv := u.env.l.getenv
		return codexProvider{URL: cmp.Or(getenv("CODEX_OSS_BASE_URL"), "http://localhost:"+cmp.Or(getenv("CODEX_OSS_PORT"), port)+"/v1")}
	}
	switch u.Provider {
	case "openai":
		return codexProvider{URL: cmp.Or(u.OpenAIURL, u.env.get("OPENAI_BASE_URL")), SignIn: true,
			EnvHeaders: map[string]string{"OpenAI-Organization": "OPENAI_ORGANIZATION", "OpenAI-Project": "OPENAI_PROJECT"}}
	case "ollama":
		return local("11434")
	case "lmstudio":
		return local("1234")
	}
	return u.Providers[u.Provider]
}

// signsIn reports whether the provider gets what Codex's user has signed in with.
func (p codexProvider) signsIn() bool { return p.SignIn && p.KeyName == "" && p.Key == "" }

func (u codexUser) usesChatGPT() bool {
	return u.provider().signsIn() && u.stored.Tokens != nil && (strings.HasPrefix(u.stored.Mode, "chatgpt") || u.stored.Mode == "" && u.stored.Key == "")
}

// keyName returns the variable that holds the user's OpenAI key, if one does.
func (u codexUser) keyName() string {
	for _, name := range []string{"CODEX_API_KEY", "OPENAI_API_KEY"} {
		if u.env.get(name) != "" {
			return name
		}
	}
	return ""
}

func providerOfCodex(l *launch) (gateway.Provider, error) {
	user, err := readCodexUser(l)
	if err != nil {
		return gateway.Provider{}, err
	}
	own := user.provider()
	if own.AWS != nil {
		return gateway.Provider{}, unroutable("Codex signs its requests to "+user.Provider+" for that provider's own host", "use a provider that takes an API key")
	}
	provider := gateway.Provider{URL: own.URL, Header: http.Header{}}
	_, defined := user.Providers[user.Provider]
	switch {
	case !own.signsIn():
		provider.Key = cmp.Or(user.variable(own.KeyName), l.cleanKey("Codex's experimental_bearer_token", own.Key))
	case user.usesChatGPT() && (!l.Sandboxed || user.keyName() == ""): // only Codex can renew its token
		provider.URL = cmp.Or(provider.URL, chatGPTURL)
	case user.usesChatGPT():
		l.leaveOut("the ChatGPT sign-in, in place of which the sandbox needs " + user.keyName())
		provider.Key = user.variable(user.keyName())
	default:
		if provider.Key = l.cleanKey(user.path("auth.json"), user.stored.Key); provider.Key == "" {
			provider.Key = user.variable(user.keyName())
		}
	}
	if provider.URL == "" && (defined || own.SignIn) {
		provider.URL = openAIURL
	}
	query := url.Values{}
	for name, value := range own.Query {
		query.Set(name, value)
	}
	if len(query) > 0 {
		provider.URL += "?" + query.Encode()
	}
	for name, value := range own.Headers {
		provider.Header.Set(name, value)
	}
	for name, variable := range own.EnvHeaders {
		if value := user.variable(variable); value != "" {
			provider.Header.Set(name, value)
		}
	}
	if user.Provider == "openai" {
		provider.EditHeader = addCodexVersion
	}
	if own.Command.Name != "" && l.Sandboxed {
		provider.Authorize = own.Command.authorizer(user.path(own.Command.Dir), l.Env)
	}
	return l.holdHeaders(provider), l.err
}

// addCodexVersion adds the header that Codex sends only to its built-in provider, which cannot be given the job's token.
func addCodexVersion(header http.Header) {
	product, _, _ := strings.Cut(header.Get("User-Agent"), " (")
	if i := strings.LastIndexByte(product, '/'); i >= 0 && header.Get("Version") == "" {
		header.Set("Version", product[i+1:])
	}
}

// routeCodex points the user's provider at the gateway. One adapter takes these settings as arguments, so they name
// the token's variable and hold no credential.
func routeCodex(l *launch, user codexUser, overrides profilefile.Tree) {
	name, table := user.Provider, profilefile.Tree{}
	own, defined := profilefile.Get(user.all, "model_providers", name).(profilefile.Tree)
	if slices.Contains([]string{"openai", "ollama", "lmstudio"}, name) || !defined || l.Sandboxed || strings.Contains(name, ".") {
		// Here Codex cannot lay our settings over the user's table, so it gets a new one. It goes by the name
		// to offer web search and compaction, as it does with OpenAI's own.
		name, table["name"] = "modelpin", cmp.Or(map[string]string{"openai": "OpenAI"}[name], name)
		maps.Copy(table, agentfile.Pick(own, "name", "wire_api", "request_max_retries", "stream_max_retries", "stream_idle_timeout_ms",
			"supports_standalone_web_search", "capabilities"))
		if !l.via.Keyed {
			maps.Copy(table, agentfile.Pick(own, "auth", "env_key"))
			table["requires_openai_auth"] = user.provider().SignIn
		}
	}
	if regexp.MustCompile(`(?i)(openai|cognitiveservices|aoai)\.azure\.|azure-api\.|azurefd\.|windows\.net/openai`).MatchString(user.provider().URL) {
		table["name"] = "Azure" // Codex knows Azure by its URL or by this name
	}
	if table["base_url"], table["supports_websockets"] = l.via.Origin, false; l.via.Keyed {
		table["env_key"] = tokenVariable
	} else {
		table["env_http_headers"] = profilefile.Tree{gateway.TokenHeader: tokenVariable}
	}
	overrides["model_provider"] = name
	profilefile.Put(overrides, table, "model_providers", name)
}

// lendCodexKey defines OpenAI as a provider for a user who has only a key in a variable. The adapters would ask
// that user to sign in, and store the key in auth.json. Only Codex can look into a keyring.
func lendCodexKey(l *launch, user codexUser, overrides profilefile.Tree) {
	keyName := user.keyName()
	if keyName == "" || user.Provider != "openai" || user.stored.Key != "" || user.stored.Tokens != nil || user.stored.Mode != "" ||
		user.Store == "keyring" || user.Store == "auto" {
		return
	}
	if key := l.getenv(keyName); key != "" {
		l.setenv(keyName, l.cleanKey(keyName, key))
	}
	own, headers := user.provider(), profilefile.Tree{}
	for name, variable := range own.EnvHeaders {
		headers[name] = variable
	}
	overrides["model_provider"] = "modelpin"
	profilefile.Put(overrides, profilefile.Tree{"name": "OpenAI", "base_url": cmp.Or(own.URL, openAIURL), "env_key": keyName, "env_http_headers": headers},
		"model_providers", "modelpin")
}

// codexCommand is a command of the user's that prints a bearer token.
type codexCommand struct {
	Name    string   `toml:"command" json:"command"`
	Args    []string `toml:"args" json:"args"`
	Dir     string   `toml:"cwd" json:"cwd"`
	Timeout int64    `toml:"timeout_ms" json:"timeout_ms"`
	Refresh int64    `toml:"refresh_interval_ms" json:"refresh_interval_ms"`
}

// authorizer runs the command in Codex's place, outside the sandbox. The times are Codex's defaults.
func (c codexCommand) authorizer(dir string, env []string) func(*http.Request, []byte) error {
	var (
		mu      sync.Mutex
		token   string
		expires time.Time
	)
	return func(out *http.Request, _ []byte) error {
		mu.Lock()
		defer mu.Unlock()
		if !time.Now().Before(expires) {
			ctx, cancel := context.WithTimeout(out.Context(), time.Duration(cmp.Or(c.Timeout, 5000))*time.Millisecond)
			defer cancel()
			cmd := exec.CommandContext(ctx, c.Name, c.Args...)
			cmd.Dir, cmd.Env, cmd.WaitDelay = dir, env, time.Second
			printed, err := cmd.Output()
			if token = strings.TrimSpace(string(printed)); err == nil && (token == "" || strings.ContainsFunc(token, unicode.IsControl)) {
				err = errors.New("it did not print one line")
			}
			if err != nil {
				return fmt.Errorf("the provider's auth.command gave no token: %w", err)
			}
			expires = time.Now().Add(time.Duration(cmp.Or(c.Refresh, 300_000)) * time.Millisecond)
		}
		out.Header.Set("Authorization", "Bearer "+token)
		return nil
	}
}
